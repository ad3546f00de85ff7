"""A request of OpenAI's Responses API, as a chat completion."""

from typing import Any

from lenient_proxy.errors import ProxyError
from lenient_proxy.protocols.base import Json
from lenient_proxy.translators.chat_body import (
    Conversation,
    chat_body,
    named_choice,
    response_format,
    text_part,
    unknown_part,
)
from lenient_proxy.translators.responses_tools import declared_in, flat_name

_STORED = ("previous_response_id", "conversation", "background", "prompt")


def to_chat(asked: Json) -> Json:
    for field in filter(asked.get, _STORED):
        raise _needs_state(field)
    conversation, given = Conversation(), asked["input"]
    conversation.add("system", _parts(asked.get("instructions")))
    for item in [{"role": "user", "content": given}] if isinstance(given, str) else given:
        _add(conversation, item)
    return chat_body(
        asked,
        conversation,
        [each.as_function() for each in declared_in(asked)],
        max_tokens=asked.get("max_output_tokens"),
        tool_choice=_choice(asked.get("tool_choice")),
        parallel_tool_calls=asked.get("parallel_tool_calls"),
        response_format=response_format((asked.get("text") or {}).get("format")),
        reasoning_effort=(asked.get("reasoning") or {}).get("effort"),
    )


def _add(conversation: Conversation, item: Json) -> None:
    match item.get("type") or "message":
        case "message":
            conversation.add(item["role"], _parts(item["content"]))
        case "reasoning":
            parts = item.get("content") or item.get("summary") or ()
            conversation.add_reasoning("\n\n".join(part["text"] for part in parts))
        case "function_call":
            conversation.add_call(item["call_id"], _name(item), item.get("arguments") or "{}")
        case "custom_tool_call":
            conversation.add_call(item["call_id"], _name(item), {"input": item["input"]})
        case "function_call_output" | "custom_tool_call_output":
            conversation.add_result(item["call_id"], _parts(item["output"]))
        case "item_reference":
            raise _needs_state("item_reference")
        case _:
            conversation.add("user", [unknown_part(item)])


def _parts(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [text_part(content)] if content else []
    return [_part(part) for part in content or ()]


def _part(part: Json) -> Json:
    match part:
        case {"text": str(text)} | {"refusal": str(text)}:
            return text_part(text)
        case {"type": "input_image", "image_url": str(url)}:
            return {"type": "image_url", "image_url": {"url": url}}
        case {"type": "input_file", "file_data": str(data)}:
            return {"type": "file", "file": {"filename": part.get("filename"), "file_data": data}}
        case {"file_id": str()}:
            raise _needs_state("file_id")
    return unknown_part(part)


def _name(named: Json) -> str:
    return flat_name(named["name"], named.get("namespace"))


def _choice(choice: Any) -> Any:
    if not isinstance(choice, dict):
        return choice
    if choice["type"] == "allowed_tools":
        tools = [named_choice(_name(tool)) for tool in choice["tools"] if "name" in tool]
        allowed = {"mode": choice.get("mode", "auto"), "tools": tools}
        return {"type": "allowed_tools", "allowed_tools": allowed}
    if choice["type"] not in ("function", "custom"):
        message = f"tool_choice asks for {choice['type']}, which only OpenAI's API can run."
        raise ProxyError(400, "unsupported_parameter", message)
    return named_choice(_name(choice))


def _needs_state(field: str) -> ProxyError:
    message = f"The proxy stores nothing, so {field} cannot be used. Send the whole conversation."
    return ProxyError(400, "unsupported_parameter", message)
