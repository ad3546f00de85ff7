"""A chat completion as a request to Ollama's /api/chat, which alone can set the context's size."""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from lenient_clients import wire
from lenient_clients.wire import without
from lenient_proxy.protocols import OPENAI
from lenient_proxy.protocols.base import Json

# These have the same name among Ollama's options.
SAMPLING = (
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "seed",
    "stop",
    "frequency_penalty",
    "presence_penalty",
)
_OPTIONS = {key: key for key in SAMPLING}
_OPTIONS |= dict.fromkeys(("max_tokens", "max_completion_tokens"), "num_predict")
_REWRITTEN = (*_OPTIONS, "response_format", "reasoning", "reasoning_effort", "stream_options")
_LEVELS = {"minimal": "low", "xhigh": "high", "max": "high"}


def translate(body: Json, effort: str | None, capabilities: Collection[str]) -> Json:
    """Fields that are not known here, such as `keep_alive` and `options`, stay as they are."""
    effort = effort or wire.part(body.get("reasoning"), "effort") or body.get("reasoning_effort")
    options = {name: body[key] for key, name in _OPTIONS.items() if body.get(key) is not None}
    if isinstance(options.get("stop"), str):
        options["stop"] = [options["stop"]]
    names: dict[str, str] = {}
    messages = [_message(message, names) for message in body["messages"]]
    written = {
        "messages": messages,
        "stream": bool(body.get("stream")),
        "options": options | (body.get("options") or {}),
        "format": _format(body.get("response_format") or {}),
        "think": _think(effort) if effort and "thinking" in capabilities else None,
    }
    return without(body, *_REWRITTEN) | {k: v for k, v in written.items() if v not in (None, {})}


def _message(given: Json, names: dict[str, str]) -> Json:
    """`names` gathers the tool of each call so far, since templates show it beside a result."""
    text, media = OPENAI.content_of(given)
    calls = [_call(call) for call in given.get("tool_calls") or ()]
    names |= {call["id"]: call["function"]["name"] for call in calls if call.get("id")}
    optional = {
        "images": [_image(part) for part in media],
        "thinking": wire.reasoning_in(given),
        "tool_calls": calls,
        "tool_name": names.get(given.get("tool_call_id", "")),
    }
    role = "system" if given["role"] == "developer" else given["role"]  # Templates would skip it.
    kept = without(given, "reasoning", "reasoning_content", "tool_calls")
    return kept | {"role": role, "content": text} | {k: v for k, v in optional.items() if v}


def _call(call: Json) -> Json:
    arguments: Any = call["function"].get("arguments") or {}
    with suppress(TypeError, ValueError):
        arguments = json.loads(arguments)
    return call | {"function": call["function"] | {"arguments": arguments}}


def _image(part: Json) -> str:
    url = wire.part(part["image_url"], "url") or part["image_url"]
    _, data = url.split(";base64,")
    return str(data)


def _format(given: Json) -> Any:
    if given.get("type") == "json_object":
        return "json"
    return wire.part(given.get("json_schema"), "schema")


def _think(effort: str) -> bool | str:
    return effort != "none" and _LEVELS.get(effort, effort)
