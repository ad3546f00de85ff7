"""What a protocol has to say about its requests and replies."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lenient_core import api
from lenient_core.api import Fragment, Message, NativeCall

Json = dict[str, Any]


@dataclass(slots=True)
class Chunk:
    """One event of the upstream's stream, or the whole of a reply that is not streamed."""

    data: Json
    text: str = ""
    reasoning: str = ""
    calls: Sequence[tuple[NativeCall | Fragment, Json]] = ()  # each as read, and as it came
    finish_reason: str | None = None
    usage: Json = field(default_factory=dict)  # the protocol's own counts
    finishes: bool = False
    settled: bool = False  # it holds a refusal or media in place of text
    refusal: str = ""
    raw: bytes = b""  # as it came, with its framing


@dataclass(frozen=True, slots=True)
class RepairedReply:
    """What a client is to get in place of the upstream's reply. In a stream, the rest of it."""

    text: str
    reasoning: str
    calls: Sequence[tuple[api.Call, Json]]  # each with the upstream's own, if there is one
    finish_reason: str | None
    usage: Json
    report: Json


class ChatProtocol(ABC):
    core: api.Protocol
    paths: tuple[str, ...]
    base_path: str  # what a client's base URL ends in
    streams_by_default: bool
    stream_type: str
    end_of_frame: re.Pattern[bytes]
    end_of_stream: bytes = b""
    format_field: str  # holds the caller's response format
    reply_field: str  # JSON that lacks it is no reply
    token_counts: tuple[str, str]  # the keys of the tokens read and written

    # Requests.

    @abstractmethod
    def content_of(self, message: Json) -> tuple[str, list[Any]]:
        """Return a message's text, and its images and other media."""

    @abstractmethod
    def reasoning_of(self, message: Json) -> str: ...

    @abstractmethod
    def write_message(self, message: Message) -> Json:
        """Write a message that the core has made or changed."""

    @abstractmethod
    def answer_schema(self, body: Json) -> tuple[str | None, Any]:
        """Return the name and the JSON schema of the caller's response format, if it has them."""

    def with_ids(self, source: Json, message: Message) -> Json:
        """Return the client's message with the ids that `message` has, if servers need them."""
        return source

    def options(self, body: Json) -> Json:
        """Return the request's options, in Ollama's words."""
        return {}

    # Replies.

    def cut_frames(self, received: bytearray, searched: int = 0) -> list[bytes]:
        """Take the whole frames out of `received`, of which none ends before `searched`."""
        frames, start = [], 0
        for end in [each.end() for each in self.end_of_frame.finditer(received, searched - 2)]:
            frames.append(bytes(received[start:end]))
            start = end
        del received[:start]
        return [frame for frame in frames if not frame.isspace()]  # A blank line kills clients.

    @abstractmethod
    def is_over(self, tail: bytes) -> bool:
        """Whether a stream whose last bytes these are has said that it is complete."""

    @abstractmethod
    def payload(self, frame: bytes) -> bytes:
        """Return the JSON in a frame. It is empty for a comment or the like."""

    @abstractmethod
    def frame(self, data: Json) -> bytes: ...

    @abstractmethod
    def read(self, data: Json) -> Chunk: ...

    @abstractmethod
    def saying(self, data: Json, text: str, reasoning: str) -> Json:
        """Return a chunk with other text and reasoning, and all else as it is."""

    @abstractmethod
    def beside_calls(self, data: Json) -> Json | None:
        """Return a chunk without its calls, text and reasoning, if its message holds more."""

    @abstractmethod
    def blank(self, model: str, like: Json) -> Json:
        """Return a chunk that says nothing, and fits into the stream that `like` is from."""

    def opening(self, blank: Json) -> Json:
        """Return a chunk that can be the first of a stream."""
        return blank

    def continuing(self, data: Json, blank: Json) -> Json:
        """Return a chunk of a later reply as part of the stream that `blank` fits into."""
        return data

    def keep_alive(self, blank: Json) -> bytes:
        return self.frame(blank)

    def is_usable(self, chunks: Sequence[Chunk], calls: Sequence[api.Call]) -> bool:
        """Whether clients would find these calls in the chunks, as the upstream wrote them."""
        return True

    @abstractmethod
    def whole(self, data: Json, repaired: RepairedReply) -> Json:
        """Return the body of a reply that is not streamed. `data` is the upstream's."""

    @abstractmethod
    def closing(self, blank: Json, ends: Sequence[Json], repaired: RepairedReply) -> list[Json]:
        """Return a stream's calls and its end. `ends` are the chunks that ended the upstream's."""

    def can_follow(self, headers: Mapping[str, str], tail: bytes) -> bool:
        """Whether a frame of ours can be added to a response that so far ends with `tail`."""
        is_stream = headers.get("content-type", "").startswith(self.stream_type)
        is_open = not {"content-length", "content-encoding"} & set(headers)
        self.cut_frames(rest := bytearray(tail))
        return is_stream and is_open and not rest

    @abstractmethod
    def error(self, status: int, code: str, message: str) -> Json: ...


def encoded(data: Mapping[str, Any]) -> bytes:
    """Write ASCII: some clients split lines at U+2028 and U+0085 too."""
    return json.dumps(data, separators=(",", ":")).encode()
