"""Tells LangChain's callbacks and tracers, and LangGraph's custom stream, what a turn is doing."""

import sys
from contextlib import suppress
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun, CallbackManager
from tenacity import RetryCallState, Retrying

from lenient_core.api import KEY, Event, traced


def trace(run: Any, event: Event) -> None:
    """`run` is the manager of the model's run, if there is one."""
    if not (data := traced(event)):
        return
    if run and run.handlers:
        run = run.get_sync() if isinstance(run, AsyncCallbackManagerForLLMRun) else run
        listeners = CallbackManager(run.handlers, tags=run.tags, metadata=run.metadata)
        listeners.on_custom_event(KEY, data, run_id=run.parent_run_id or run.run_id)
        if data["type"] == "retry":  # Tracers keep retries, and ignore custom events.
            run.on_retry(_failed_attempt(data["attempt"], data["reason"]))
    if graph := sys.modules.get("langgraph.config"):
        with suppress(RuntimeError, KeyError):  # Outside a graph, nobody is listening.
            graph.get_stream_writer()(data)


def _failed_attempt(number: int, reason: str) -> RetryCallState:
    state = RetryCallState(Retrying(), None, (), {})
    state.attempt_number = number
    state.set_exception((RuntimeError, RuntimeError(reason), None))
    return state
