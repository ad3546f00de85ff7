"""Writes a reply of OpenAI's Responses API. Each shortcut in its events breaks some client."""

import itertools
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from lenient_proxy.errors import ProxyError
from lenient_proxy.protocols import OPENAI
from lenient_proxy.protocols.base import Json
from lenient_proxy.translators.responses_tools import declared_in, flat_name
from lenient_proxy.translators.writer import BlockWriter, End, Kind, ToolCall, new_id

_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}
# A response repeats these fields of its request. Here are their defaults.
_REPEATED: Json = {
    "model": "",
    "tools": [],
    "tool_choice": "auto",
    "parallel_tool_calls": True,
    **dict.fromkeys(("instructions", "temperature", "top_p", "max_output_tokens", "metadata")),
}


class _Layout(NamedTuple):
    """An item of reasoning and a message differ only in their names."""

    id_prefix: str
    item: Json
    parts: str  # the item's field, which also names the index of a part
    part: Json
    part_event: str
    text_event: str


_LAYOUTS = {
    "reasoning": _Layout(
        "rs_",
        {"type": "reasoning"},
        "summary",
        {"type": "summary_text"},
        "reasoning_summary_part",
        "reasoning_summary_text",
    ),
    "text": _Layout(
        "msg_",
        {"type": "message", "role": "assistant"},
        "content",
        {"type": "output_text", "annotations": []},
        "content_part",
        "output_text",
    ),
}


class ResponsesWriter(BlockWriter):
    keep_alive = b'event: keepalive\ndata: {"type":"keepalive"}\n\n'  # Codex ignores a comment.

    def __init__(self, asked: Json) -> None:
        super().__init__(asked)
        self._tools = {flat_name(d.tool["name"], d.namespace): d for d in declared_in(asked)}
        self._head = {"id": new_id("resp_"), "object": "response", "created_at": int(time.time())}
        self._head |= {
            k: usual if asked.get(k) is None else asked[k] for k, usual in _REPEATED.items()
        }
        self._numbers = itertools.count()
        self._item: Json = {}  # the open one

    def opening(self) -> Iterator[Json]:
        yield self._event("created", response=self._response("in_progress"))
        yield self._event("in_progress", response=self._response("in_progress"))

    def start(self, kind: Kind) -> Iterator[Json]:
        layout = _LAYOUTS[kind]
        yield self._added(layout.id_prefix, layout.item | {layout.parts: []})
        yield self._of_part(kind, f"{layout.part_event}.added", part=layout.part | {"text": ""})

    def delta(self, kind: Kind, text: str) -> Json:
        return self._of_part(kind, f"{_LAYOUTS[kind].text_event}.delta", delta=text, logprobs=[])

    def stop(self, kind: Kind, text: str) -> Iterator[Json]:
        layout = _LAYOUTS[kind]
        part = layout.part | {"text": text}
        yield self._of_part(kind, f"{layout.text_event}.done", text=text, logprobs=[])
        yield self._of_part(kind, f"{layout.part_event}.done", part=part)
        yield self._done({layout.parts: [part]})

    def call(self, call: ToolCall) -> Iterator[Json]:
        item = {"type": "function_call", "call_id": call.id, "name": call.name}
        prefix, field, value = "fc_", "arguments", call.arguments
        if declared := self._tools.get(call.name):
            item["name"] = declared.tool["name"]
            item |= {"namespace": declared.namespace} if declared.namespace else {}
            if declared.is_custom:
                item["type"] = "custom_tool_call"
                prefix, field, value = "ctc_", "input", _free_text(call)
        yield self._added(prefix, item | {field: ""})
        yield self._of_item(f"{item['type']}_{field}.delta", delta=value)
        yield self._of_item(f"{item['type']}_{field}.done", name=item["name"], **{field: value})
        yield self._done({field: value})

    def ending(self, end: End) -> Iterator[Json]:
        response = self.whole(end)
        yield self._event(response["status"], response=response)

    def whole(self, end: End) -> Json:
        usage = {
            "input_tokens": end.input_tokens,
            "input_tokens_details": {"cached_tokens": end.cached_tokens},
            "output_tokens": end.output_tokens,
            "output_tokens_details": {"reasoning_tokens": end.reasoning_tokens},
            "total_tokens": end.input_tokens + end.output_tokens,
        }
        reason = _INCOMPLETE.get(end.reason)
        details = {"incomplete_details": reason and {"reason": reason}, "usage": usage}
        return self._response("incomplete" if reason else "completed") | details | end.fields

    def error(self, fault: ProxyError) -> tuple[int, Json]:
        status, code = fault.status, fault.code
        if fault.is_overflow:
            status, code = 400, "context_length_exceeded"
        elif status == 422:  # Codex would send the request five more times.
            status, code = 400, "invalid_prompt"
        return status, OPENAI.error(status, code, str(fault)) | fault.fields

    def failing(self, fault: ProxyError) -> Json:
        """Codex reads the error in the response, and OpenAI's libraries the one beside it."""
        body = self.error(fault)[1]
        return self._event("failed", response=self._response("failed") | body, error=body["error"])

    def fails_in_stream(self, fault: ProxyError) -> bool:
        return fault.is_overflow

    def _response(self, status: str) -> Json:
        return self._head | {"status": status, "error": None, "output": [*self.blocks]}

    def _event(self, name: str, /, **fields: Any) -> Json:
        return {"type": f"response.{name}", "sequence_number": next(self._numbers), **fields}

    def _of_item(self, name: str, /, **fields: Any) -> Json:
        return self._event(name, item_id=self._item["id"], output_index=len(self.blocks), **fields)

    def _of_part(self, kind: Kind, name: str, **fields: Any) -> Json:
        return self._of_item(name, **fields) | {f"{_LAYOUTS[kind].parts}_index": 0}

    def _added(self, id_prefix: str, item: Json) -> Json:
        self._item = {"id": new_id(id_prefix), "status": "in_progress"} | item
        return self._event("output_item.added", output_index=len(self.blocks), item=self._item)

    def _done(self, content: Json) -> Json:
        self.blocks.append(item := self._item | content | {"status": "completed"})
        return self._event("output_item.done", output_index=len(self.blocks) - 1, item=item)


def _free_text(call: ToolCall) -> str:
    """Return a custom tool's input. Arguments of another shape are the client's to refuse."""
    text = (call.as_object() or {}).get("input")
    return text if isinstance(text, str) else call.arguments
