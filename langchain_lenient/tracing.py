"""Tells LangChain's callbacks, and LangGraph's custom stream, what a turn is doing."""

import sys
from contextlib import suppress

from langchain_core.callbacks import dispatch_custom_event

from lenient_core.face import KEY, Event, traced


def trace(event: Event) -> None:
    """Each channel raises RuntimeError outside a run of its kind, where nobody is listening."""
    if not (data := traced(event)):
        return
    with suppress(RuntimeError):
        dispatch_custom_event(KEY, data)
    if graph := sys.modules.get("langgraph.config"):
        with suppress(RuntimeError, KeyError):
            graph.get_stream_writer()(data)
