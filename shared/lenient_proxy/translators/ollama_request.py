"""A request to Ollama's /api/chat as a chat completion, for an upstream that is no Ollama."""

from typing import Any

from lenient_proxy import history
from lenient_proxy.protocols import OLLAMA
from lenient_proxy.protocols.base import Json
from lenient_proxy.translators.chat_body import Conversation, chat_body, response_format, text_part
from lenient_proxy.translators.to_ollama import SAMPLING

_IMAGE_TYPES = {"iVBO": "png", "R0lG": "gif", "UklG": "webp"}  # by their start in base64


def to_chat(asked: Json) -> Json:
    conversation, options = Conversation(), asked.get("options") or {}
    for message in history.to_core(asked["messages"], OLLAMA):  # It gives the calls their ids.
        parts = [text_part(message.text), *map(_image, message.media)]
        if message.role == "tool":
            conversation.add_result(message.call_id or "", parts)
            continue
        conversation.add(message.role, parts)
        if message.role == "assistant":
            conversation.add_reasoning(message.reasoning)
        for call in message.calls:
            conversation.add_call(call.id or "", call.name, call.args)
    limit = options.get("num_predict") or 0  # A negative one means none.
    return chat_body(
        asked | {"stream": asked.get("stream") is not False},
        conversation,
        asked.get("tools") or [],
        **{key: options.get(key) for key in SAMPLING},
        **{key: asked.get(key) for key in ("tool_choice", "parallel_tool_calls")},
        max_tokens=limit if limit > 0 else None,
        response_format=_format(asked.get("format")),
        reasoning_effort=think if isinstance(think := asked.get("think"), str) else None,
    )


def _image(data: str) -> Json:
    kind = _IMAGE_TYPES.get(data[:4], "jpeg")
    return {"type": "image_url", "image_url": {"url": f"data:image/{kind};base64,{data}"}}


def _format(given: Any) -> Json | None:
    if isinstance(given, dict):
        return response_format({"type": "json_schema", "schema": given})
    return {"type": "json_object"} if given else None
