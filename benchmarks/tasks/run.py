"""Plays scenarios on one arm, and writes down what happened."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_openai import ChatOpenAI
from tool_eval_bench.domain.adapters import BackendAdapter, ChatCompletionResult
from tool_eval_bench.domain.scenarios import ScenarioDefinition
from tool_eval_bench.runner.orchestrator import run_scenario

from benchmarks.saved_replies import SavedReplies
from benchmarks.tasks import kept, scenarios
from benchmarks.tasks.arms import Arm, Served


class Conversation(BackendAdapter):
    """Answers the library's requests as an agent would: each reply goes back as it was given."""

    def __init__(self, llm: BaseChatModel) -> None:
        self.llm = llm
        self.messages: list[Any] = []  # The library's own list, which it goes on adding to.
        self.replies: list[AIMessage] = []
        self.error: str | None = None

    async def chat_completion(self, **request: Any) -> ChatCompletionResult:
        self.messages = request["messages"]
        try:
            reply = self._bound(request).invoke(self._history())
        except Exception as error:
            self.error = f"{type(error).__name__}: {error}"
            raise
        self.replies.append(reply)
        return kept.completion(_turn(reply))

    def _bound(self, request: dict[str, Any]) -> Any:
        settings = {}
        if schema := request["response_format"]:
            settings = {"response_format": schema}
            if isinstance(self.llm, ChatOpenAI):
                # As a keyword, the SDK would refuse the scenario's tools for not being strict.
                settings = {"extra_body": {**(self.llm.extra_body or {}), **settings}}
        if not request["tools"]:
            return self.llm.bind(**settings)
        choice = None if request["tool_choice"] == "auto" else request["tool_choice"]
        return self.llm.bind_tools(request["tools"], tool_choice=choice, **settings)

    def _history(self) -> list[BaseMessage]:
        replies = iter(self.replies)
        return convert_to_messages(
            next(replies) if message["role"] == "assistant" else message
            for message in self.messages
        )


def play(scenario: ScenarioDefinition, llm: BaseChatModel) -> dict[str, Any]:
    conversation = Conversation(llm)
    asyncio.run(run_scenario(conversation, model="", base_url="", api_key=None, scenario=scenario))
    return {"turns": [*map(_turn, conversation.replies)], "error": conversation.error}


def _turn(reply: AIMessage) -> kept.Turn:
    calls = [{key: call[key] for key in ("id", "name", "args")} for call in reply.tool_calls]
    metadata = reply.response_metadata
    finish = metadata.get("finish_reason") or metadata.get("done_reason")
    report = metadata.get("lenient", {})
    told = {k: report[k] for k in ("mode", "attempts", "rejected", "doubts") if report.get(k)}
    return {"role": "assistant", "text": str(reply.text), "calls": calls, "finish": finish, **told}


def run_arm(arm: Arm, served: Served, ids: list[str], path: Path) -> None:
    """Play every scenario again, since the wrapper may have changed; saved replies cost nothing."""
    folder = arm.replies(path.parent)
    records: dict[str, Any] = {}

    def play_alone(key: str) -> dict[str, Any]:
        with arm.model(served, saved := SavedReplies(folder)) as llm:
            return play(scenarios.named(key), llm) | {"replies": [*map(kept.gist, saved.used)]}

    started = time.monotonic()
    pool = ThreadPoolExecutor(served.jobs)
    try:
        playing = {pool.submit(play_alone, key): key for key in ids}
        for done in as_completed(playing):
            key = playing[done]
            records[key] = done.result()
            kept.write(path, served.model, arm.name, records)
            result = kept.scored(key, records[key])
            print(
                f"{time.monotonic() - started:5.0f} s  {arm.name} {len(records)}/{len(ids)} "
                f"{key}: {result['points']} of 2 points, {result['requests']} requests",
                (result["error"] or "")[:120],
                flush=True,
            )
    finally:
        pool.shutdown(cancel_futures=True)
