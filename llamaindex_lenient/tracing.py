"""Tells LlamaIndex's instrumentation what a turn is doing."""

from typing import Any

from llama_index_instrumentation import get_dispatcher
from llama_index_instrumentation.base import BaseEvent

from lenient_core.api import Event, traced

_dispatcher = get_dispatcher(__name__)


class LenientEvent(BaseEvent):
    data: dict[str, Any]

    @classmethod
    def class_name(cls) -> str:
        return "LenientEvent"


def trace(event: Event) -> None:
    if data := traced(event):
        _dispatcher.event(LenientEvent(data=data))
