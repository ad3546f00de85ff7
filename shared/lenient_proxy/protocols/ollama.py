"""Ollama's /api/chat, streamed as lines of JSON."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from lenient_clients import wire
from lenient_clients.wire import without
from lenient_core.api import KEY, Call, Message, protocols
from lenient_proxy.protocols.base import ChatProtocol, Chunk, Json, RepairedReply, encoded

_COUNTS = ("_count", "_duration")
_DONE = re.compile(rb'"done": ?true[^\n]*\n\s*\Z')


class Ollama(ChatProtocol):
    core = protocols.OLLAMA
    paths = ("/api/chat",)
    base_path = ""
    streams_by_default = True
    stream_type = "application/x-ndjson"
    end_of_frame = re.compile(rb"\n")
    format_field = "format"
    reply_field = "message"
    token_counts = ("prompt_eval_count", "eval_count")

    def content_of(self, message: Json) -> tuple[str, list[Any]]:
        content = message.get("content") or ""
        if not isinstance(content, str):
            raise TypeError("A message's content has to be a string on /api/chat.")
        return content, message.get("images") or []

    def reasoning_of(self, message: Json) -> str:
        return str(message.get("thinking") or "")

    def write_message(self, message: Message) -> Json:
        calls = [{"function": {"name": c.name, "arguments": c.args}} for c in message.calls]
        optional = {
            "thinking": message.reasoning,
            "images": list(message.media),
            "tool_calls": calls,
            "tool_name": message.name if message.role == "tool" else None,
        }
        given = {key: value for key, value in optional.items() if value}
        return {"role": message.role, "content": message.text} | given

    def answer_schema(self, body: Json) -> tuple[str | None, Any]:
        return None, body.get("format")

    def options(self, body: Json) -> Json:
        return body.get("options") or {}

    def is_over(self, tail: bytes) -> bool:
        return bool(_DONE.search(tail))

    def payload(self, frame: bytes) -> bytes:
        return frame

    def frame(self, data: Json) -> bytes:
        return encoded(data) + b"\n"

    def read(self, data: Json) -> Chunk:
        message, done = data.get("message") or {}, data.get("done")
        calls = message.get("tool_calls") or ()
        return Chunk(
            data,
            self.content_of(message)[0],
            self.reasoning_of(message),
            list(zip(wire.listed_calls(calls), calls, strict=True)),
            data.get("done_reason") if done else None,
            {key: count for key, count in data.items() if key.endswith(_COUNTS)} if done else {},
            finishes=bool(done),
        )

    def saying(self, data: Json, text: str, reasoning: str) -> Json:
        message = {"role": "assistant"} | without(data.get("message") or {}, "thinking")
        thought = {"thinking": reasoning} if reasoning else {}
        return data | {"message": message | {"content": text} | thought}

    def beside_calls(self, data: Json) -> Json | None:
        more = without(data.get("message") or {}, "role", "content", "thinking", "tool_calls")
        return self.saying(data | {"message": more}, "", "") if any(more.values()) else None

    def blank(self, model: str, like: Json) -> Json:
        return {
            "model": like.get("model", model),
            "created_at": datetime.now(UTC).isoformat().replace("+00:00", "Z"),
            "message": {"role": "assistant", "content": ""},
            "done": False,
        }

    def whole(self, data: Json, repaired: RepairedReply) -> Json:
        calls = [_call(call, own, index) for index, (call, own) in enumerate(repaired.calls)]
        return _done(self.saying(data, repaired.text, repaired.reasoning), calls, repaired)

    def closing(self, blank: Json, ends: Sequence[Json], repaired: RepairedReply) -> list[Json]:
        """Each call has a line of its own, with no text: Zed reads only that much of a line."""
        lines = [
            blank | {"message": blank["message"] | {"tool_calls": [_call(call, own, index)]}}
            for index, (call, own) in enumerate(repaired.calls)
        ]
        last = self.saying(blank | ends[-1] if ends else blank, "", "")
        return [*lines, _done(last, [], repaired)]

    def error(self, status: int, code: str, message: str) -> Json:
        return {"error": message}


def _call(call: Call, original: Json, index: int) -> Json:
    """A call gets no id unless the upstream gave it one, since some clients refuse the field."""
    function = {"index": index, "name": call.name, "arguments": call.args}
    written = original | {"function": (original.get("function") or {}) | function}
    return written | {"id": call.id} if original.get("id") else written


def _done(data: Json, calls: list[Json], repaired: RepairedReply) -> Json:
    message = without(data["message"], "tool_calls") | ({"tool_calls": calls} if calls else {})
    ending = {"done": True, "done_reason": repaired.finish_reason or "stop"}
    return data | {"message": message} | ending | repaired.usage | {KEY: repaired.report}
