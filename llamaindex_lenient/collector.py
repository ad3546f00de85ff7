"""Turns the wrapped model's responses into the core's pieces."""

from typing import Any

from llama_index.core.base.llms.types import ChatResponse, ThinkingBlock

from lenient_clients import wire
from lenient_core.api import Ending, Piece, Reasoning
from llamaindex_lenient.messages import USAGE, calls_in, fields_of, media_of, text_of


class Collector:
    """Calls are taken from the wire where we know it.

    The Ollama client keeps only one of two equal calls, and OpenAI's mixes up interleaved ones.
    """

    def __init__(self) -> None:
        self.latest: ChatResponse | None = None
        self._calls_seen = self._refused = False
        self._finish_reason: str | None = None
        self._usage: dict[str, int] = {}

    def add(self, response: ChatResponse) -> tuple[Piece, ...]:
        self.latest, fields = response, vars(response)  # Per token, attributes are too slow.
        thinking, text = fields["additional_kwargs"].get("thinking_delta"), fields["delta"] or ""
        heard, calls = ("", []) if fields["raw"] is None else self._read(fields["raw"])
        if thinking := thinking or heard:
            return (Reasoning(thinking), text, *calls)
        return (text, *calls)

    def add_whole(self, response: ChatResponse) -> tuple[Piece, ...]:
        self.latest = response
        thoughts = [b.content for b in response.message.blocks if isinstance(b, ThinkingBlock)]
        heard, calls = self._read(response.raw)
        thinking = "".join(filter(None, thoughts)) or heard
        return (*([Reasoning(thinking)] if thinking else ()), text_of(response.message), *calls)

    def rest(self) -> tuple[Piece, ...]:
        calls = calls_in(self.latest.message) if self.latest and not self._calls_seen else ()
        settled = self._refused or bool(self.latest and media_of(self.latest.message))
        return (*calls, Ending(self._finish_reason, self._usage, self.latest, settled))

    def _read(self, raw: Any) -> tuple[str, list[Any]]:
        """Return the reasoning, which not every client passes on, and the calls."""
        fields, reasoning = fields_of(raw), ""
        calls: list[Any] = []
        if choices := fields.get("choices"):
            reason, delta = wire.part(choices[0], "finish_reason"), wire.part(choices[0], "delta")
            if listed := wire.part(delta, "tool_calls"):
                calls = wire.listed_fragments(listed)
            message = delta or wire.part(choices[0], "message")
            reasoning = wire.reasoning_in(message)
            self._refused |= bool(wire.part(message, "refusal"))
        else:
            if response := fields.get("response"):  # An event of the Responses API.
                fields = fields_of(response) or fields
            reason = fields.get("done_reason") or fields.get("stop_reason") or fields.get("status")
            if listed := wire.part(fields.get("message"), "tool_calls"):
                calls = wire.listed_calls(listed)
        self._finish_reason = reason or self._finish_reason
        self._calls_seen |= bool(calls)
        if usage := fields.get("usage"):
            self._usage = _counts(usage)
        return reasoning, calls


def _counts(usage: Any) -> dict[str, int]:
    counts = {key: wire.part(usage, key) or wire.part(usage, also) for key, also in USAGE.items()}
    return {USAGE[key]: count for key, count in counts.items() if count is not None}
