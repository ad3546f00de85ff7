"""Puts one trial to a model, and marks what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, ToolCall, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ValidationError

from langchain_lenient import ToolCallError
from lenient_cli.connection import REQUEST_ERRORS, Connection
from lenient_cli.doctor.trials import TOOLS, Trial
from lenient_core import Catalog
from lenient_core.report.record import KEY
from lenient_core.tools.catalog import tools_of

_MOST_STEPS = 5


@dataclass
class Result:
    mark: Literal["pass", "fail", "error"] = "fail"
    reports: list[dict[str, Any]] = field(default_factory=list)
    error: str = ""


class Asker:
    """Offers the user's tools, which it has only as schemas, or else the doctor's own."""

    def __init__(self, connection: Connection, catalog: Catalog | None) -> None:
        self._connection = connection
        self._tools = tools_of(catalog or Catalog(map(convert_to_openai_tool, TOOLS)))
        self._offered: Sequence[Any] = TOOLS
        if catalog:
            self._offered = [
                {"name": name, "description": tool.description, "parameters": tool.schema.node}
                for name, tool in self._tools.items()
            ]

    def ask(self, llm: BaseChatModel, trial: Trial) -> Result:
        result = Result()
        try:
            result.mark = "pass" if self._passes(llm, trial, result.reports) else "fail"
        except ToolCallError as error:
            result.reports.append(error.report)
        except REQUEST_ERRORS as error:
            result.mark, result.error = "error", self._connection.said(error)
        return result

    def _passes(self, llm: BaseChatModel, trial: Trial, reports: list[dict[str, Any]]) -> bool:
        bound = llm.bind_tools(self._offered, tool_choice=trial.tool_choice)
        messages, calls = trial.messages, list[ToolCall]()
        for _ in range(_MOST_STEPS):
            reply = bound.invoke(messages)
            if report := reply.response_metadata.get(KEY):
                reports.append(report)
            if reply.invalid_tool_calls or (report and report["outcome"] == "failed"):
                return False
            valid = [call for call in reply.tool_calls if self._fits(call)]
            calls += valid
            if not (trial.is_task and reply.tool_calls):
                return valid == reply.tool_calls and trial.is_passed_by(calls, reply.text)
            messages += [reply, *map(_result_of, reply.tool_calls)]
        return False

    def _fits(self, call: ToolCall) -> bool:
        return call["name"] in self._tools and self._tools[call["name"]].schema.fits(call["args"])


def _result_of(call: ToolCall) -> BaseMessage:
    """Run one of the doctor's own tools. As in an agent, the model is told of its mistakes."""
    tool = next((each for each in TOOLS if each.name == call["name"]), None)
    try:
        text = str(tool.invoke(call["args"])) if tool else f"Error: no tool {call['name']}."
    except ValidationError as error:
        text = f"Error: {error}"
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"])
