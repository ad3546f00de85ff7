"""OpenAI's chat completions, streamed as server-sent events."""

import json
import re
import time
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from lenient_clients import wire
from lenient_clients.wire import without
from lenient_core.api import KEY, Call, Message, NativeCall, protocols, spells
from lenient_proxy.protocols.base import ChatProtocol, Chunk, Json, RepairedReply, encoded

_DATA = re.compile(rb"^(?:data|error): ?(.*)", re.MULTILINE)  # Old llama.cpp sends `error:`.
_REASONING = ("reasoning_content", "reasoning")


class OpenAI(ChatProtocol):
    core = protocols.OPENAI
    paths = ("/v1/chat/completions", "/chat/completions")
    base_path = "/v1"
    streams_by_default = False
    stream_type = "text/event-stream"
    end_of_frame = re.compile(rb"\n\r?\n")
    end_of_stream = b"data: [DONE]\n\n"
    format_field = "response_format"
    reply_field = "choices"
    token_counts = ("prompt_tokens", "completion_tokens")

    def content_of(self, message: Json) -> tuple[str, list[Any]]:
        content = message.get("content") or ""
        if isinstance(content, str):
            return content, []
        parts = [{"type": "text", "text": p} if isinstance(p, str) else p for p in content]
        text = "\n".join(part.get("text") or "" for part in parts if part.get("type") == "text")
        return text, [part for part in parts if part.get("type") != "text"]

    def reasoning_of(self, message: Json) -> str:
        return wire.reasoning_in(message)

    def write_message(self, message: Message) -> Json:
        text = [{"type": "text", "text": message.text}] if message.text else []
        content = [*text, *message.media] if message.media else message.text
        written: Json = {"role": message.role, "content": content}
        if message.calls:
            written["tool_calls"] = [_call(call, {}) for call in message.calls]
        if message.role == "tool":
            written["tool_call_id"] = message.call_id
        return written

    def with_ids(self, source: Json, message: Message) -> Json:
        if message.role == "tool":
            return source | {"tool_call_id": message.call_id}
        pairs = zip(source.get("tool_calls") or (), message.calls, strict=False)
        calls = [given | {"id": call.id} for given, call in pairs]
        return source | {"tool_calls": calls} if calls else source

    def answer_schema(self, body: Json) -> tuple[str | None, Any]:
        named = wire.part(body.get("response_format"), "json_schema")
        return wire.part(named, "name"), wire.part(named, "schema")

    def is_over(self, tail: bytes) -> bool:
        return tail.rstrip().endswith((b"\ndata: [DONE]", b"\ndata:[DONE]"))

    def payload(self, frame: bytes) -> bytes:
        return b"\n".join(_DATA.findall(frame)).strip()

    def frame(self, data: Json) -> bytes:
        return b"data: %s\n\n" % encoded(data)

    def keep_alive(self, blank: Json) -> bytes:
        return b": keep-alive\n\n"  # Continue stops reading at ": ping".

    def read(self, data: Json) -> Chunk:
        choice = _choice(data)
        message = _message(choice)
        calls = message.get("tool_calls") or ()
        read: Any = wire.listed_fragments(calls) if "delta" in choice else wire.listed_calls(calls)
        text, media = self.content_of(message)
        return Chunk(
            data,
            text,
            self.reasoning_of(message),
            list(zip(read, calls, strict=True)),
            choice.get("finish_reason"),
            data.get("usage") or {},
            finishes=bool(choice.get("finish_reason")),
            settled=bool(media) or any(map(message.get, ("refusal", "audio", "images"))),
            refusal=str(message.get("refusal") or ""),
        )

    def saying(self, data: Json, text: str, reasoning: str) -> Json:
        choice = _choice(data)
        delta = _saying(_message(choice), text, reasoning)
        return data | {"choices": [{"index": 0} | choice | {"delta": delta}]}

    def beside_calls(self, data: Json) -> Json | None:
        choice = _choice(data)
        delta = _saying(without(_message(choice), "role", "tool_calls"), "", "")
        return data | {"choices": [choice | {"delta": delta}]} if any(delta.values()) else None

    def blank(self, model: str, like: Json) -> Json:
        own = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time()), "model": model}
        given = {key: value for key, value in like.items() if value and key != "usage"}
        choices = [{"index": 0, "delta": {}, "finish_reason": None}]
        return own | given | {"object": "chat.completion.chunk", "choices": choices}

    def opening(self, blank: Json) -> Json:
        return blank | {"choices": [_choice(blank) | {"delta": {"role": "assistant"}}]}

    def continuing(self, data: Json, blank: Json) -> Json:
        """Clients join the strings of all deltas, so the role is not said again."""
        choices = [
            choice | {"delta": without(_message(choice), "role")}
            for choice in data.get("choices") or ()
        ]
        return data | {"id": blank["id"], "choices": choices}

    def is_usable(self, chunks: Sequence[Chunk], calls: Sequence[Call]) -> bool:
        """Clients tell calls apart by id, in a stream also by index, and run them on the reason."""
        given = [original for chunk in chunks for _, original in chunk.calls]
        indexes = {original.get("index") for original in given}
        streamed = any("delta" in _choice(chunk.data) for chunk in chunks)
        has_ids = {call.id for call in calls} <= {original.get("id") for original in given}
        has_indexes = not streamed or (None not in indexes and len(indexes) == len(calls))
        as_text = all(isinstance(each["function"].get("arguments") or "", str) for each in given)
        stops = any(chunk.finish_reason == "stop" for chunk in chunks)
        return not calls or all((has_ids, has_indexes, as_text, not stops))

    def whole(self, data: Json, repaired: RepairedReply) -> Json:
        choice = _choice(data)
        message = _saying(_message(choice), repaired.text, repaired.reasoning)
        message = {"role": "assistant"} | without(message, "tool_calls")
        if repaired.calls:
            message["tool_calls"] = [_call(call, own) for call, own in repaired.calls]
        choice = without(choice, "delta") | {"message": message, "finish_reason": _finish(repaired)}
        usage = {"usage": repaired.usage} if repaired.usage else {}
        written = {"object": "chat.completion", "choices": [choice], KEY: repaired.report}
        return data | written | usage

    def closing(self, blank: Json, ends: Sequence[Json], repaired: RepairedReply) -> list[Json]:
        chunks = []
        for index, (call, own) in enumerate(repaired.calls):
            written = _call(call, own) | {"index": index}
            choice = _choice(blank) | {"delta": {"tool_calls": [written]}}
            chunks.append(blank | {"choices": [choice]})
        last, *after = ends or [blank]
        delta = _saying(without(_message(_choice(last)), "tool_calls", "role"), "", "")
        choice = {"index": 0} | without(_choice(last), "message") | {"delta": delta}
        choice |= {"finish_reason": _finish(repaired)}
        last = last | {"id": blank["id"], "object": blank["object"], "choices": [choice]}
        ending: list[Json] = [last | {KEY: repaired.report}]
        ending += [{**each, "id": blank["id"], "choices": []} for each in after]
        if repaired.usage:
            counted = [each for each in ending if each.get("usage")] or ending[-1:]
            for each in counted:
                each["usage"] = repaired.usage
        return chunks + ending

    def error(self, status: int, code: str, message: str) -> Json:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def _choice(data: Json) -> Json:
    choices: list[Json] = data.get("choices") or [{}]
    return choices[0]


def _message(choice: Json) -> Json:
    return choice.get("delta") or choice.get("message") or {}


def _saying(message: Json, text: str, reasoning: str) -> Json:
    """The reasoning goes into the fields that the upstream has put its own in."""
    keys = [key for key in _REASONING if isinstance(message.get(key), str)]
    thought = dict.fromkeys(keys or _REASONING[:1], reasoning) if reasoning else {}
    return without(message, *keys) | {"content": _content(message.get("content"), text)} | thought


def _content(given: Any, text: str) -> Any:
    """In a list of parts, `text` takes the place of the first text, and other kinds stay."""
    if not isinstance(given, list):
        return text
    is_text = [isinstance(part, str) or part.get("type") == "text" for part in given]
    parts = [part for part, skipped in zip(given, is_text, strict=True) if not skipped]
    if parts and text:
        parts.insert([*is_text, True].index(True), {"type": "text", "text": text})
    return parts or text


def _call(call: Call | NativeCall, original: Json) -> Json:
    function = original.get("function") or {}
    written = function.get("arguments")
    if not spells(written, call.args):  # The server's own text may have more digits.
        written = json.dumps(call.args, ensure_ascii=False)
    function = function | {"name": call.name, "arguments": written}
    return original | {"id": call.id, "type": "function", "function": function}


def _finish(repaired: RepairedReply) -> str:
    if repaired.calls:
        return "tool_calls"
    return "stop" if repaired.finish_reason in (None, "tool_calls") else str(repaired.finish_reason)
