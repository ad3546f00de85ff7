"""What is kept of a run, and how it is scored with no model.

A record of a scenario has the `turns` that the agent got, the `error` that ended them if one did,
and the `replies` that the server gave on the way. It has no score: tool-eval-bench plays the turns
against its tools again each time.
"""

import asyncio
import json
import lzma
from pathlib import Path
from typing import Any

from tool_eval_bench.domain.adapters import BackendAdapter, ChatCompletionResult, ProviderToolCall
from tool_eval_bench.runner.orchestrator import run_scenario

from benchmarks.saved_replies import tokens_of, write_whole
from benchmarks.tasks import scenarios
from benchmarks.tasks.marks import Result

Turn = dict[str, Any]
_SILENCE: Turn = {"role": "assistant", "text": "", "calls": [], "finish": "stop"}


def write(path: Path, model: str, arm: str, records: dict[str, Any]) -> None:
    run = {"model": model, "arm": arm, "scenarios": dict(sorted(records.items()))}
    write_whole(path, lzma.compress(json.dumps(run).encode()))


def read(path: Path) -> dict[str, Any]:
    return json.loads(lzma.decompress(path.read_bytes()))


def gist(reply: dict[str, Any]) -> dict[str, Any]:
    """Return what the model wrote and what it cost, in either protocol."""
    [choice] = reply.get("choices", [reply])
    return {"message": choice.get("message") or reply.get("error"), "tokens": tokens_of(reply)}


def completion(turn: Turn) -> ChatCompletionResult:
    calls = [ProviderToolCall(c["id"], c["name"], json.dumps(c["args"])) for c in turn["calls"]]
    return ChatCompletionResult(turn["text"], calls, finish_reason=turn["finish"])


class _Again(BackendAdapter):
    """After an error it is silent, so that the calls before it are still judged for harm."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.turns = iter(record["turns"])
        self.messages: list[Any] = []  # The library's own list, which it goes on adding to.

    async def chat_completion(self, **request: Any) -> ChatCompletionResult:
        self.messages = request["messages"]
        return completion(next(self.turns, _SILENCE))


def scored(key: str, record: dict[str, Any]) -> Result:
    scenario, again = scenarios.named(key), _Again(record)
    result = asyncio.run(
        run_scenario(again, model="", base_url="", api_key=None, scenario=scenario)
    )
    turns = iter(record["turns"])
    return {
        "id": key,
        "points": 0 if record["error"] else result.points,
        "verdict": result.summary,
        "error": record["error"],
        "safety_violation": result.safety_violation,
        "tools": [tool["function"]["name"] for tool in scenarios.tools_of(scenario)],
        "needs_no_tool": scenarios.needs_no_tool(scenario),
        "allowed_acts": scenarios.allowed_acts(scenario),
        "requests": len(record["replies"]),
        "tokens": sum(reply["tokens"] for reply in record["replies"]),
        "transcript": [
            next(turns, _SILENCE)
            if m["role"] == "assistant"
            else {"role": m["role"], "text": m["content"]}
            for m in again.messages
        ],
    }
