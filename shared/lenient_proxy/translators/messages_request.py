"""A request of Anthropic's Messages API, as a chat completion."""

import re
from typing import Any

from lenient_proxy.protocols.base import Json
from lenient_proxy.translators.chat_body import (
    Conversation,
    chat_body,
    function_tool,
    mention_hosted,
    named_choice,
    response_format,
    text_part,
    unknown_part,
)

# Claude Code's first line changes with each request, which would spoil the server's cache.
_BILLING_LINE = re.compile(r"\Ax-anthropic-billing-header:.*\n*")
_MODES = {"auto": "auto", "any": "required", "none": "none"}


def to_chat(asked: Json) -> Json:
    conversation = Conversation()
    system = [_BILLING_LINE.sub("", block["text"]) for block in _blocks(asked.get("system"))]
    conversation.add("system", [text_part(text) for text in system if text])
    for message in asked["messages"]:
        _add(conversation, message["role"], _blocks(message["content"]))
    choice, output = asked.get("tool_choice") or {}, asked.get("output_config") or {}
    return chat_body(
        asked,
        conversation,
        [tool for tool in map(_tool, asked.get("tools") or ()) if tool],
        max_tokens=asked.get("max_tokens"),
        stop=asked.get("stop_sequences") or None,
        tool_choice=_choice(choice),
        parallel_tool_calls=False if choice.get("disable_parallel_tool_use") else None,
        response_format=response_format(output.get("format") or asked.get("output_format")),
    )


def effort_of(asked: Json) -> str | None:
    """Claude Code asks every model to think, so this goes only to one that is known to."""
    if (asked.get("thinking") or {}).get("type") == "disabled":
        return "none"
    effort: str | None = (asked.get("output_config") or {}).get("effort")
    return effort


def _add(conversation: Conversation, role: str, blocks: list[Json]) -> None:
    # Results come first, since nothing may stand between them and their calls.
    for block in sorted(blocks, key=lambda block: block["type"] != "tool_result"):
        match block["type"]:
            case "tool_result":
                conversation.add_result(block["tool_use_id"], _result(block))
            case "tool_use":
                conversation.add_call(block["id"], block["name"], block.get("input") or {})
            case "thinking":
                conversation.add_reasoning(block["thinking"])
            case "redacted_thinking":
                pass  # Only Anthropic can read it.
            case _:
                conversation.add(role, [_part(block)])


def _blocks(content: Any) -> list[Json]:
    return [text_part(content)] if isinstance(content, str) else list(content or ())


def _result(block: Json) -> list[Json]:
    parts = [_part(each) for each in _blocks(block.get("content"))]
    return [text_part("Error:"), *parts] if block.get("is_error") else parts


def _part(block: Json) -> Json:
    match block:
        case {"type": "text"}:
            return text_part(block["text"])
        case {"type": "document", "source": {"type": "text", "data": text}}:
            return text_part(text)
        case {"type": "document", "source": {"type": "base64"} as source}:
            name = block.get("title") or "document.pdf"
            return {"type": "file", "file": {"filename": name, "file_data": _url(source)}}
        case {"type": "image", "source": source}:
            return {"type": "image_url", "image_url": {"url": _url(source)}}
        case {"type": "tool_reference", "tool_name": name}:
            return text_part(f"The tool {name} is available.")
    return unknown_part(block)


def _url(source: Json) -> str:
    return source.get("url") or f"data:{source['media_type']};base64,{source['data']}"


def _tool(tool: Json) -> Json | None:
    if tool.get("type") in (None, "custom"):
        return function_tool(tool["name"], tool, tool.get("input_schema"))
    mention_hosted(tool["type"])
    return None


def _choice(choice: Json) -> str | Json | None:
    if not choice:
        return None
    return named_choice(choice["name"]) if choice["type"] == "tool" else _MODES[choice["type"]]
