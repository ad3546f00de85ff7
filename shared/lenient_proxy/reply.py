"""One reply of the upstream: read into the core's pieces, and kept in case it stands unchanged."""

import json
from collections.abc import AsyncGenerator
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import Any

import httpx

from lenient_core.api import (
    NATIVE,
    Ending,
    Fragment,
    Fragments,
    NativeCall,
    Outcome,
    Piece,
    Reasoning,
)
from lenient_proxy.errors import MALFORMED, ProxyError, UpstreamError
from lenient_proxy.protocols.base import ChatProtocol, Chunk, Json, RepairedReply

_MB = 2**20
_LONGEST_REPLY = 17 * _MB  # of text, reasoning and arguments: the core's largest call, and prose
_MOST_KEPT = 64 * _MB  # as it comes over the wire, of a body, an event, or the chunks that are held


class UpstreamReply:
    def __init__(self, protocol: ChatProtocol, response: httpx.Response, *, streamed: bool) -> None:
        self.response = response
        # Some servers ignore `stream`, and say so by the type. Ollama's lines read either way.
        whole_anyway = response.headers.get("content-type", "").startswith("application/json")
        self.streamed = streamed and not (whole_anyway and protocol.end_of_stream)
        self.finish_reason: str | None = None
        self.ended = not self.streamed  # the upstream has said that nothing more will come
        self.held: list[Chunk] = []  # what no client may see before the core has judged it
        self.length = 0  # of its text, reasoning and arguments
        self._held_bytes = 0
        self._protocol = protocol
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._usage: Json = {}
        self._settled = False
        self._whole_calls: list[NativeCall] = []
        self._fragments = Fragments()
        self._originals: dict[int, Json] = {}

    async def batches(self) -> AsyncGenerator[list[bytes], None]:
        """Yield the frames that each read brings. A reply that is not streamed is one frame."""
        in_frames, rest = self.response.is_success and self.streamed, bytearray()
        try:
            async for received in self.response.aiter_bytes():
                searched = len(rest)
                rest += received
                _check_size(len(rest) + self._held_bytes, _MOST_KEPT)
                if in_frames and (frames := self._protocol.cut_frames(rest, searched)):
                    yield frames
        except httpx.RequestError:
            if not (in_frames and self.ended):  # After the reply's end, nothing is lost.
                raise
        if not self.response.is_success:
            raise UpstreamError(self.response, bytes(rest))
        if not in_frames:
            yield [bytes(rest)]
        elif rest.strip() and self._is_whole(last := bytes(rest) + b"\n\n"):
            yield self._protocol.cut_frames(bytearray(last))  # The last frame may lack its end.

    def chunk_of(self, frame: bytes) -> Chunk:
        if not self.streamed:
            chunk = self._chunk(frame, frame)
            if not chunk.data.get(self._protocol.reply_field):
                raise UpstreamError(self.response, frame)
            return chunk
        payload = self._protocol.payload(frame)
        if payload.startswith(b"{"):
            return self._chunk(payload, frame)
        self.ended |= self._ends_stream(payload)
        return Chunk({}, raw=frame)

    def holds(self, chunk: Chunk) -> bool:
        return bool(chunk.calls) or self.ended

    @property
    def is_void(self) -> bool:
        return not (self.ended or self.held or any(self._text) or any(self._reasoning))

    @property
    def before_the_end(self) -> list[Json]:
        """The chunks of a stream that were held for their calls."""
        held = takewhile(lambda chunk: self.streamed and not chunk.finishes, self.held)
        return [chunk.data for chunk in held if chunk.data]

    @property
    def ends(self) -> list[Json]:
        """The chunk that finished the reply, and any that followed it."""
        ending = dropwhile(lambda chunk: self.streamed and not chunk.finishes, self.held)
        return [chunk.data for chunk in ending if chunk.data]

    def take(self, chunk: Chunk) -> list[Piece]:
        """Keep a chunk, and return what the core is to read of it."""
        self._text.append(chunk.text)
        self._reasoning.append(chunk.reasoning)
        if chunk.usage and isinstance(chunk.usage, dict):
            self._usage = chunk.usage
        self.finish_reason = chunk.finish_reason or self.finish_reason
        self.ended |= chunk.finishes
        self._settled |= chunk.settled
        if self.holds(chunk):
            self.held.append(chunk)
            self._held_bytes += len(chunk.raw)
        pieces: list[Piece] = [Reasoning(chunk.reasoning)] if chunk.reasoning else []
        pieces += [chunk.text] if chunk.text else []
        for call, original in chunk.calls:
            self._keep_call(call, original)
            pieces.append(call)
            self.length += len(str(call.args))
        self.length += len(chunk.text) + len(chunk.reasoning)
        if self.streamed:
            _check_size(self.length, _LONGEST_REPLY)
        return pieces

    def ending(self) -> Ending:
        counts = map(self._usage.get, self._protocol.token_counts)
        read, written = (count if isinstance(count, int) else 0 for count in counts)
        usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        return Ending(self.finish_reason, usage if self._usage else {}, self, self._settled)

    def says(self, outcome: Outcome) -> bool:
        """Whether a client that got this reply as it came would have the outcome."""
        calls = [*self._whole_calls, *self._fragments.calls()]
        return (
            outcome.text == "".join(self._text)
            and outcome.reasoning == "".join(self._reasoning)
            and [_spelled(c.name, c.args) for c in outcome.calls]
            == [_spelled(c.name, c.args) for c in calls]
            and self._protocol.is_usable(self.held, outcome.calls)
        )

    def repaired(self, outcome: Outcome) -> RepairedReply:
        originals = iter(self._as_sent())
        calls = [(c, next(originals, {}) if c.dialect == NATIVE else {}) for c in outcome.calls]
        names = (*self._protocol.token_counts, "total_tokens")
        counts = map(outcome.usage.get, ("input_tokens", "output_tokens", "total_tokens"))
        usage = self._usage | {k: n for k, n in zip(names, counts, strict=True) if k in self._usage}
        text, reasoning = outcome.text, outcome.reasoning
        return RepairedReply(text, reasoning, calls, self.finish_reason, usage, outcome.report)

    def _as_sent(self) -> list[Json]:
        """Return each native call in the upstream's own shape, with all of its arguments."""
        joined = {at: call.args for at, call in enumerate(self._fragments.calls())}
        return [
            call | {"function": {**(call.get("function") or {}), "arguments": joined[at]}}
            if at in joined
            else call
            for at, call in self._originals.items()
        ]

    def _keep_call(self, call: NativeCall | Fragment, original: Json) -> None:
        if isinstance(call, NativeCall):
            self._originals[len(self._whole_calls)] = original
            self._whole_calls.append(call)
        else:
            position, _ = self._fragments.add(call)
            self._originals[position] = original | self._originals.get(position, {})

    def _is_whole(self, frame: bytes) -> bool:
        payload = self._protocol.payload(frame)
        with suppress(ValueError):
            return self._ends_stream(payload) or bool(json.loads(payload))
        return False

    def _ends_stream(self, payload: bytes) -> bool:
        marker = self._protocol.end_of_stream
        return bool(marker) and payload == self._protocol.payload(marker)

    def _chunk(self, payload: bytes, raw: bytes) -> Chunk:
        try:
            data = json.loads(payload)
            failed = data.get("error") or data.get("object") == "error" or raw.startswith(b"error:")
            chunk = self._protocol.read(data)
        except MALFORMED:
            raise UpstreamError(self.response, raw) from None  # It is not this protocol.
        if failed or not all(_is_readable(*each) for each in chunk.calls):
            raise UpstreamError(self.response, raw, data)
        chunk.raw = raw
        return chunk


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        message = f"The upstream's reply is over {limit // _MB} MB, so the proxy has ended it."
        raise ProxyError(502, "reply_too_large", message)


def _is_readable(call: NativeCall | Fragment, original: Any) -> bool:
    return (
        isinstance(original, dict)
        and isinstance(original.get("index"), int | None)
        and isinstance(call.id, str | int | None)
        and isinstance(call.name, str | None)
    )


def _spelled(name: str, args: Any) -> str | None:
    """As text, since Python finds 1 equal to 1.0 and to True. None if the arguments are broken."""
    try:
        return json.dumps([name, json.loads(args) if isinstance(args, str) else args])
    except (ValueError, RecursionError):
        return None
