"""What has happened before a reply: what the user asked, and what real tools have answered."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

from pydantic_core import to_jsonable_python

from lenient_core.coercers import ToolResult
from lenient_core.messages import Message, NativeCall
from lenient_core.prompting.wording import Wording
from lenient_core.repair.catalog import Tool

_TOKEN = re.compile(r"[^\W_]+")
_RUN = re.compile(r"[\w@.+-]+", re.ASCII)
_ERROR = re.compile(r"\W{0,3}(?:\w*error|\w*exception|traceback|failed)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Conversation:
    messages: Sequence[Message]
    tools: Mapping[str, Tool]  # those that may be called
    wording: Wording

    @cached_property
    def request(self) -> str:
        """What the user last said."""
        return next((m.text for m in reversed(self.messages) if m.role == "user"), "")

    @cached_property
    def results(self) -> list[ToolResult]:
        """What real tools have answered. Nothing counts that the model or the user wrote."""
        calls: dict[str | None, NativeCall] = {}
        results = []
        for message in self.messages:
            calls |= {call.id: call for call in message.calls}
            if message.role == "tool":
                call = calls.get(message.call_id) or NativeCall(None, message.name or "", {})
                results.append(
                    ToolResult(call.name, _as_json(call.args), message.text, message.call_id or "")
                )
        return results

    @cached_property
    def recent(self) -> list[ToolResult]:
        """The results since the user last spoke."""
        return self._results_since("user")

    @cached_property
    def latest(self) -> list[ToolResult]:
        """The results that the reply follows at once."""
        return self._results_since("user", "assistant")

    def doubted(self, *guards: str) -> set[str]:
        """The tools whose calls one of these guards has doubted since the user last spoke."""
        turn = takewhile(lambda message: message.role != "user", reversed(self.messages))
        doubts = [doubt for each in turn for doubt in (each.report or {}).get("doubts", ())]
        return {name for doubt in doubts if doubt["guard"] in guards for name in doubt["tools"]}

    @cached_property
    def given(self) -> str:
        """All that the model has been given, in lower case."""
        told = [message.text for message in self.messages if message.role != "assistant"]
        described = [f"{tool.description} {tool.schema.node}" for tool in self.tools.values()]
        return "\n".join([*told, *described]).casefold()

    def holds(self, value: str) -> bool:
        """Whether the model was given this value whole, however it was spaced or dashed."""
        whole = "".join(_TOKEN.findall(value.casefold()))
        is_number = len(whole) > 6 and sum(map(str.isdigit, whole)) > 3 and "@" not in value
        return whole in self._tokens or (is_number and whole in self._run_on)

    @cached_property
    def _tokens(self) -> set[str]:
        """Each word of what was given, and each run of words with no space in it."""
        runs = [_TOKEN.findall(run) for run in _RUN.findall(self.given)]
        tails = {"".join(run[-2:]) for run in runs}  # An id may end a path or a longer name.
        return {*map("".join, runs), *tails, *(token for run in runs for token in run)}

    @cached_property
    def _run_on(self) -> str:
        return "".join(_TOKEN.findall(self.given))

    def came_to_nothing(self, result: ToolResult) -> bool:
        """Whether it failed or found nothing. From a tool that acts, silence is success."""
        empty = self.reads(result) and _is_empty(result.data or result.text.strip())
        return empty or self.failed(result)

    def reads(self, result: ToolResult) -> bool:
        """Whether it comes from a tool that only reads."""
        return result.name in self.tools and self.tools[result.name].read_only

    def failed(self, result: ToolResult) -> bool:
        if any(m.failed and m.text is result.text for m in self.messages):
            return True
        data = result.data if result.text.lstrip().startswith("{") else None
        if isinstance(data, dict):
            status = str(data.get("status")).lower()
            return bool(data.get("error")) or status in ("error", "failed")
        return bool(_ERROR.match(result.text))

    def succeeded(self, name: str) -> bool:
        """Whether the tool has given a result that is no error, at any time."""
        return any(result.name == name and not self.failed(result) for result in self.results)

    def _results_since(self, *roles: str) -> list[ToolResult]:
        count = 0
        for message in reversed(self.messages):
            if message.role in roles:
                break
            count += message.role == "tool"
        return self.results[len(self.results) - count :]


def _is_empty(data: Any) -> bool:
    if isinstance(data, dict):
        return all(map(_is_empty, data.values()))
    return data in ("", "[]", "{}", "null", "None", None, [])


def _as_json(args: Any) -> Any:
    return to_jsonable_python(args, fallback=str, bytes_mode="base64")
