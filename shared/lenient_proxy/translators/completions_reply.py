"""Writes a chat completion, for a request that has gone to an Ollama as /api/chat."""

import time
from collections.abc import Iterator

from lenient_clients import wire
from lenient_proxy.errors import ProxyError
from lenient_proxy.protocols import OPENAI
from lenient_proxy.protocols.base import Chunk, Json
from lenient_proxy.translators.chat_body import function_call
from lenient_proxy.translators.writer import End, Writer, new_id


class CompletionsWriter(Writer):
    keep_alive = OPENAI.keep_alive({})
    end_of_stream = OPENAI.end_of_stream

    def __init__(self, asked: Json) -> None:
        super().__init__(asked)
        self._head = {"id": new_id("chatcmpl-"), "created": int(time.time())}
        self._head |= {"object": "chat.completion.chunk", "model": asked.get("model")}
        self._last = Chunk({})

    def opening(self) -> Iterator[Json]:
        yield self._chunk({"role": "assistant", "content": ""})

    def saying(self, chunk: Chunk) -> Iterator[Json]:
        self._last = chunk
        if chunk.text or chunk.reasoning or chunk.data.get("logprobs"):
            yield self._chunk(_message(chunk), **_logprobs(chunk))

    def closing(self, end: End) -> Iterator[Json]:
        for index, call in enumerate(end.calls):
            yield self._chunk({"tool_calls": [function_call(*call) | {"index": index}]})
        yield self._chunk({}, finish_reason=end.reason) | end.fields
        if wire.part(self.asked.get("stream_options"), "include_usage"):
            yield self._head | {"choices": [], "usage": _usage(end)}

    def whole(self, end: End) -> Json:
        message = {"role": "assistant"} | _message(self._last)  # It came as one chunk.
        message |= {"tool_calls": [function_call(*call) for call in end.calls]} if end.calls else {}
        choice = {"index": 0, "message": message, "finish_reason": end.reason}
        reply = {"object": "chat.completion", "choices": [choice | _logprobs(self._last)]}
        return self._head | reply | {"usage": _usage(end)} | end.fields

    def error(self, fault: ProxyError) -> tuple[int, Json]:
        return fault.status, OPENAI.error(fault.status, fault.code, str(fault)) | fault.fields

    def frame(self, event: Json) -> bytes:
        return OPENAI.frame(event)

    def _chunk(self, delta: Json, **more: object) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": None} | more
        return self._head | {"choices": [choice]}


def _message(chunk: Chunk) -> Json:
    """Ollama's own /v1 says `reasoning`, and most other servers `reasoning_content`."""
    fields = ("reasoning", "reasoning_content") if chunk.reasoning else ()
    return {"content": chunk.text} | dict.fromkeys(fields, chunk.reasoning)


def _logprobs(chunk: Chunk) -> Json:
    return {"logprobs": {"content": given}} if (given := chunk.data.get("logprobs")) else {}


def _usage(end: End) -> Json:
    counts = {"prompt_tokens": end.input_tokens, "completion_tokens": end.output_tokens}
    return counts | {"total_tokens": end.input_tokens + end.output_tokens}
