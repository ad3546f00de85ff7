"""Builds the body of a chat completion, in a shape that every chat template takes."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from lenient_clients import wire
from lenient_proxy.log import log
from lenient_proxy.protocols.base import Json


class Conversation:
    """Many templates want one system message, at the start, and roles that take turns."""

    def __init__(self) -> None:
        self._messages: list[Json] = []
        self._media: list[Json] = []  # of the latest results, whose own messages hold only text

    def add(self, role: str, parts: Sequence[Json]) -> None:
        """A system message in mid-conversation keeps its place, as part of the user's turn."""
        if role in ("system", "developer"):
            has_begun = any(message["role"] != "system" for message in self._messages[-1:])
            role = "user" if has_begun else "system"
        if parts:
            self._turn(role)["content"] += parts

    def add_reasoning(self, text: str) -> None:
        if text:
            turn = self._turn("assistant")
            turn["reasoning_content"] = turn.get("reasoning_content", "") + text

    def add_call(self, call_id: str, name: str, arguments: Any) -> None:
        call = function_call(call_id, name, wire.as_text(arguments))
        self._turn("assistant").setdefault("tool_calls", []).append(call)

    def add_result(self, call_id: str, parts: Sequence[Json]) -> None:
        texts = [part for part in parts if part["type"] == "text"]
        self._messages.append({"role": "tool", "tool_call_id": call_id, "content": texts})
        self._media += [part for part in parts if part["type"] != "text"]

    def messages(self) -> list[Json]:
        self._show_media()
        return [message | {"content": _content(message["content"])} for message in self._messages]

    def _turn(self, role: str) -> Json:
        self._show_media()
        if not self._messages or self._messages[-1]["role"] != role:
            self._messages.append({"role": role, "content": []})
        return self._messages[-1]

    def _show_media(self) -> None:
        if self._media:
            self._messages.append({"role": "user", "content": self._media})
            self._media = []


def chat_body(asked: Json, conversation: Conversation, tools: list[Json], **fields: Any) -> Json:
    """Return the body, without the `fields` that are None."""
    given = {key: asked.get(key) for key in ("model", "temperature", "top_p", "top_k")} | fields
    if not tools:  # Servers refuse a choice among no tools.
        given |= {"tool_choice": None, "parallel_tool_calls": None}
    given |= {"messages": conversation.messages(), "tools": tools or None}
    given["stream"] = bool(asked.get("stream"))
    given["stream_options"] = {"include_usage": True} if given["stream"] else None
    return {key: value for key, value in given.items() if value is not None}


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def unknown_part(part: Json) -> Json:
    """A model can still read what chat completions has no part for, such as a search's result."""
    return text_part(json.dumps(part, ensure_ascii=False))


def function_tool(name: str, tool: Json, parameters: Any) -> Json:
    about = {key: tool[key] for key in ("description", "strict") if tool.get(key)}
    parameters = parameters or {"type": "object", "properties": {}}
    return {"type": "function", "function": {"name": name} | about | {"parameters": parameters}}


def function_call(call_id: str, name: str, arguments: str) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def named_choice(name: str) -> Json:
    return {"type": "function", "function": {"name": name}}


def response_format(given: Json | None) -> Json | None:
    if not given or given["type"] != "json_schema":
        return given
    named = {"name": "Answer"} | {key: value for key, value in given.items() if key != "type"}
    return {"type": "json_schema", "json_schema": named}


@lru_cache(maxsize=64)  # Agents offer the same tools in every request.
def mention_hosted(kind: str) -> None:
    log.warning("Tools of the type %r are left out: only their maker's API can run them.", kind)


def _content(parts: list[Json]) -> str | list[Json]:
    if any(part["type"] != "text" for part in parts):
        return parts
    return "\n\n".join(part["text"] for part in parts)
