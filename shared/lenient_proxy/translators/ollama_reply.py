"""Writes a reply of Ollama's /api/chat, from an upstream that is no Ollama."""

from collections.abc import Iterator

from lenient_proxy.errors import ProxyError
from lenient_proxy.protocols import OLLAMA
from lenient_proxy.protocols.base import Chunk, Json
from lenient_proxy.translators.writer import End, ToolCall, Writer


class OllamaWriter(Writer):
    stream_type = OLLAMA.stream_type

    def __init__(self, asked: Json) -> None:
        super().__init__(asked)
        self._last = self._blank = OLLAMA.blank(asked["model"], {})
        self.keep_alive = OLLAMA.keep_alive(self._blank)

    def saying(self, chunk: Chunk) -> Iterator[Json]:
        if (text := chunk.text + chunk.refusal) or chunk.reasoning:
            self._last = OLLAMA.saying(self._blank, text, chunk.reasoning)
            yield self._last

    def closing(self, end: End) -> Iterator[Json]:
        yield from (_calling(self._blank, [call]) for call in end.calls)
        yield self._blank | _done(end)

    def whole(self, end: End) -> Json:
        said = self._last  # It came as one chunk.
        return (_calling(said, [*end.calls]) if end.calls else said) | _done(end)

    def error(self, fault: ProxyError) -> tuple[int, Json]:
        return fault.status, OLLAMA.error(fault.status, fault.code, str(fault)) | fault.fields

    def frame(self, event: Json) -> bytes:
        return OLLAMA.frame(event)


def _calling(line: Json, calls: list[ToolCall]) -> Json:
    written = [{"function": {"name": c.name, "arguments": c.required_object()}} for c in calls]
    return line | {"message": line["message"] | {"tool_calls": written}}


def _done(end: End) -> Json:
    reason = "stop" if end.reason == "tool_calls" else end.reason
    counts = {"prompt_eval_count": end.input_tokens, "eval_count": end.output_tokens}
    return {"done": True, "done_reason": reason} | counts | end.fields
