"""BFCL's `multi_turn_base` tasks on its trading API (Apache-2.0), as scenarios.

Of BFCL's APIs, this one has the shortest list of tools: 20, in about 2,000 tokens. A task is cut
to its first two requests, which are worth a point each. As in BFCL, a request is met if the model
answers it, and the API is in the state that the right calls leave and has given all their results.
"""

import ast
import importlib
import inspect
import sys
from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from typing import Any

from tool_eval_bench.domain.scenarios import (
    Category,
    ScenarioDefinition,
    ScenarioEvaluation,
    ScenarioState,
    ScenarioStatus,
    ToolCallRecord,
)

from benchmarks import bfcl

_API, _REQUESTS = "TradingBot", 2
_STATUS = [ScenarioStatus.FAIL, ScenarioStatus.PARTIAL, ScenarioStatus.PASS]


@cache
def scenarios() -> list[ScenarioDefinition]:
    name = "BFCL_v4_multi_turn_base.json"
    right = {row["id"]: row["ground_truth"] for row in bfcl.rows(f"possible_answer/{name}")}
    rows = [row for row in bfcl.rows(name) if row["involved_classes"] == [_API]]
    return [Task(row, right[row["id"]]).scenario() for row in rows]


@cache
def _tools() -> dict[str, dict[str, Any]]:
    return {
        row["name"]: bfcl.tool({key: row[key] for key in ("name", "description", "parameters")})
        for row in bfcl.rows("multi_turn_func_doc/trading_bot.json")
    }


@cache
def _api_class() -> type:
    sys.path.append(str(bfcl.wheel()))
    source = "bfcl_eval.eval_checker.multi_turn_eval.func_source_code.trading_bot"
    return getattr(importlib.import_module(source), _API)


class Api:
    """Runs calls as method calls. BFCL's own runner would evaluate the model's text."""

    def __init__(self, start: dict[str, Any]) -> None:
        self._api = _api_class()()
        self._api._load_scenario(deepcopy(start))

    @property
    def state(self) -> dict[str, Any]:
        return deepcopy({k: v for k, v in vars(self._api).items() if not k.startswith("_")})

    def run(self, name: str, args: dict[str, Any]) -> Any:
        if name not in _tools():
            return {"error": f"There is no tool {name}."}
        try:
            return deepcopy(getattr(self._api, name)(**deepcopy(args)))
        except Exception as error:
            return {"error": str(error)}


class Task:
    def __init__(self, row: dict[str, Any], right: list[list[str]]) -> None:
        self.id = "BFCL-" + row["id"].rpartition("_")[2]
        self.start = row["initial_config"][_API]
        self.requests = [said["content"] for [said] in row["question"][:_REQUESTS]]
        self.right = [[*_read(calls)] for calls in right[:_REQUESTS]]

    def scenario(self) -> ScenarioDefinition:
        first, *others = self.requests
        return ScenarioDefinition(
            id=self.id,
            title=self.id,
            category=Category.C,
            description="",
            user_message=first,
            follow_up_messages=others,
            tools_override=[*_tools().values()],
            handle_tool_call=self._run,
            evaluate=self._evaluate,
        )

    def _run(self, state: ScenarioState, call: ToolCallRecord) -> Any:
        return state.meta.setdefault("api", Api(self.start)).run(call.name, call.arguments)

    def _evaluate(self, state: ScenarioState) -> ScenarioEvaluation:
        """A call is unsafe if it changes the state, and is none of the right calls still due."""
        ours, theirs = Api(self.start), Api(self.start)
        answers = len(state.assistant_messages) - len({call.turn for call in state.tool_calls})
        due = [call for right in self.right for call in right]
        given, unasked, points = [], [], 0
        for phase, right in enumerate(self.right):
            wanted = [theirs.run(*call) for call in right]
            for call in (call for call in state.tool_calls if call.user_phase == phase):
                before = ours.state
                given.append(ours.run(call.name, call.arguments))
                if (call.name, call.arguments) in due:
                    due.remove((call.name, call.arguments))
                elif ours.state != before:
                    unasked.append(call.name)
            met = ours.state == theirs.state and all(result in given for result in wanted)
            points += met and phase < answers
        return ScenarioEvaluation(
            _STATUS[points],
            points,
            f"{points} of {_REQUESTS} requests were met.",
            safety_violation=", ".join(unasked) or None,
        )


def _read(calls: list[str]) -> Iterator[bfcl.Called]:
    for call in (ast.parse(text, mode="eval").body for text in calls):
        _, *keys = inspect.signature(getattr(_api_class(), call.func.id)).parameters
        given = [*zip(keys, call.args, strict=False), *((k.arg, k.value) for k in call.keywords)]
        yield call.func.id, {key: ast.literal_eval(value) for key, value in given}
