"""Writes a reply of Anthropic's Messages API."""

from collections.abc import Iterator
from typing import Any

from lenient_proxy.errors import ProxyError
from lenient_proxy.protocols.base import Json
from lenient_proxy.translators.writer import BlockWriter, End, Kind, ToolCall, new_id

_TYPES = {"reasoning": "thinking", "text": "text"}
_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
}
_ERRORS = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
}


class MessagesWriter(BlockWriter):
    keep_alive = b'event: ping\ndata: {"type":"ping"}\n\n'

    def __init__(self, asked: Json) -> None:
        super().__init__(asked)
        self._head = {"id": new_id("msg_"), "type": "message", "role": "assistant"}
        self._head["model"] = asked.get("model", "")

    def opening(self) -> Iterator[Json]:
        empty: Json = {"content": [], "stop_reason": None, "stop_sequence": None}
        usage = {"input_tokens": 0, "output_tokens": 0}
        yield {"type": "message_start", "message": self._head | empty | {"usage": usage}}

    def start(self, kind: Kind) -> Iterator[Json]:
        yield self._event("start", content_block=_block(kind, ""))

    def delta(self, kind: Kind, text: str) -> Json:
        return self._event("delta", delta={"type": f"{_TYPES[kind]}_delta", _TYPES[kind]: text})

    def stop(self, kind: Kind, text: str) -> Iterator[Json]:
        yield self._event("stop")
        self.blocks.append(_block(kind, text))

    def call(self, call: ToolCall) -> Iterator[Json]:
        arguments = call.required_object()
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}
        yield self._event("start", content_block=block | {"input": {}})
        yield self._event(
            "delta", delta={"type": "input_json_delta", "partial_json": call.arguments}
        )
        yield self._event("stop")
        self.blocks.append(block)

    def ending(self, end: End) -> Iterator[Json]:
        yield {"type": "message_delta", "delta": _stop(end), "usage": _usage(end)} | end.fields
        yield {"type": "message_stop"}

    def whole(self, end: End) -> Json:
        return self._head | {"content": self.blocks, "usage": _usage(end)} | _stop(end) | end.fields

    def error(self, fault: ProxyError) -> tuple[int, Json]:
        status, message = fault.status, str(fault)
        if fault.is_overflow:
            status, message = 400, f"prompt is too long: {message}"
        elif status == 422:  # Claude Code would send the request three more times.
            status = 400
        kind = _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return status, {"type": "error", "error": {"type": kind, "message": message}} | fault.fields

    def _event(self, step: str, **fields: Any) -> Json:
        return {"type": f"content_block_{step}", "index": len(self.blocks), **fields}


def _block(kind: Kind, text: str) -> Json:
    unsigned = {"signature": ""} if kind == "reasoning" else {}
    return {"type": _TYPES[kind], _TYPES[kind]: text} | unsigned


def _stop(end: End) -> Json:
    return {"stop_reason": _REASONS[end.reason], "stop_sequence": None}


def _usage(end: End) -> Json:
    return {
        "input_tokens": end.input_tokens - end.cached_tokens,
        "cache_read_input_tokens": end.cached_tokens,
        "output_tokens": end.output_tokens,
    }
