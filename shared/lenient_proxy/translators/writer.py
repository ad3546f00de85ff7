"""What a protocol has to say about the replies that the proxy writes in it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple
from uuid import uuid4

from lenient_proxy.errors import ProxyError
from lenient_proxy.protocols.base import Chunk, Json, encoded

Kind = Literal["reasoning", "text"]
Reason = Literal["stop", "tool_calls", "length", "content_filter"]


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str

    def as_object(self) -> Json | None:
        """Return the arguments, unless they were cut off or are no object."""
        with suppress(ValueError, RecursionError):
            if isinstance(arguments := json.loads(self.arguments), dict):
                return arguments
        return None

    def required_object(self) -> Json:
        """Return the arguments, for a protocol that has no room for any but an object."""
        if (arguments := self.as_object()) is None:
            raise ProxyError(502, "unreadable_call", "The model's arguments are no JSON object.")
        return arguments


@dataclass(frozen=True, slots=True)
class End:
    """What is known of a reply only once it stands."""

    calls: Sequence[ToolCall]
    reason: Reason
    input_tokens: int  # with the cached ones
    output_tokens: int
    cached_tokens: int
    reasoning_tokens: int
    fields: Json  # for the body: the report of a repair


class Writer(ABC):
    """Writes one reply. It gets the same calls whether or not the client wants a stream."""

    keep_alive: bytes
    stream_type = "text/event-stream"
    end_of_stream = b""

    def __init__(self, asked: Json) -> None:
        self.asked = asked

    def opening(self) -> Iterator[Json]:
        yield from ()

    @abstractmethod
    def saying(self, chunk: Chunk) -> Iterator[Json]:
        """Yield the events for a chunk's reasoning and text."""

    @abstractmethod
    def closing(self, end: End) -> Iterator[Json]: ...

    @abstractmethod
    def whole(self, end: End) -> Json:
        """Return all that has been written, as one body."""

    @abstractmethod
    def error(self, fault: ProxyError) -> tuple[int, Json]:
        """Return the status and the body of an error."""

    def failing(self, fault: ProxyError) -> Json:
        """Return the event that ends a stream with an error."""
        return self.error(fault)[1]

    def fails_in_stream(self, fault: ProxyError) -> bool:
        """Whether clients know this error only as an event, even if nothing came before it."""
        return False

    def frame(self, event: Json) -> bytes:
        return b"event: %s\ndata: %s\n\n" % (event["type"].encode(), encoded(event))


class BlockWriter(Writer):
    """For a protocol in which reasoning and text come in blocks, one open at a time."""

    def __init__(self, asked: Json) -> None:
        super().__init__(asked)
        self.blocks: list[Json] = []  # those that are complete
        self._open: Kind | None = None
        self._said: list[str] = []

    def saying(self, chunk: Chunk) -> Iterator[Json]:
        yield from self._say("reasoning", chunk.reasoning)
        yield from self._say("text", chunk.text + chunk.refusal)

    def closing(self, end: End) -> Iterator[Json]:
        yield from self._close()
        for call in end.calls:
            yield from self.call(call)
        yield from self.ending(end)

    @abstractmethod
    def start(self, kind: Kind) -> Iterator[Json]: ...

    @abstractmethod
    def delta(self, kind: Kind, text: str) -> Json: ...

    @abstractmethod
    def stop(self, kind: Kind, text: str) -> Iterator[Json]:
        """Yield the end of the open block, whose whole text is given, and add it to `blocks`."""

    @abstractmethod
    def call(self, call: ToolCall) -> Iterator[Json]:
        """Yield a call from start to end, and add it to `blocks`."""

    @abstractmethod
    def ending(self, end: End) -> Iterator[Json]: ...

    def _say(self, kind: Kind, text: str) -> Iterator[Json]:
        if text and kind != self._open:
            yield from self._close()
            self._open = kind
            yield from self.start(kind)
        if text:
            self._said.append(text)
            yield self.delta(kind, text)

    def _close(self) -> Iterator[Json]:
        if self._open:
            yield from self.stop(self._open, "".join(self._said))
        self._open, self._said = None, []


def new_id(prefix: str) -> str:
    return f"{prefix}{uuid4().hex}"
