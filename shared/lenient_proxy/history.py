"""A client's messages as the core's, with each result tied to its call."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from lenient_clients import wire
from lenient_clients.wire import without
from lenient_core.api import Message, NativeCall
from lenient_proxy.protocols.base import ChatProtocol, Json

_ROLES: dict[str, Literal["system", "user", "assistant", "tool"]] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "tool": "tool",
}
# A message that the core has changed gets these anew, and keeps its other fields.
_WRITTEN = ("role", "content", "images", "tool_calls", "tool_call_id", "tool_name")


def to_core(messages: Sequence[Json], protocol: ChatProtocol) -> list[Message]:
    """Ollama's client drops the ids of calls, and Home Assistant also the names of results.

    So a call that has no id of its own gets one from its place, and a result that names no call
    answers the first that is still open.
    """
    converted = []
    unanswered: list[NativeCall] = []
    for position, given in enumerate(messages):
        message = _read(given, protocol)
        if message.role == "assistant" and message.calls:
            unanswered = _with_ids(message.calls, position)
            message = replace(message, calls=tuple(unanswered))
        elif message.role == "tool" and (call := _answered(message, unanswered)):
            unanswered.remove(call)
            message = replace(message, call_id=call.id, name=call.name)
        if message.calls or message.call_id:
            message = replace(message, source=protocol.with_ids(given, message))
        converted.append(message)
    return converted


def from_core(message: Message, protocol: ChatProtocol) -> Json:
    written: Json = message.source or (message.extra or {}) | protocol.write_message(message)
    written = written | {key: text for key, text in message.fields.items() if not written.get(key)}
    if not message.note:
        return written
    content = written.get("content") or ""
    if isinstance(content, str):
        return written | {"content": f"{content}\n\n{message.note}"}
    return written | {"content": [*content, {"type": "text", "text": message.note}]}


def _read(given: Json, protocol: ChatProtocol) -> Message:
    role = _ROLES.get(given["role"].lower(), "user")
    text, media = protocol.content_of(given)
    calls = wire.listed_calls(given.get("tool_calls")) if role == "assistant" else []
    # Clients write the arguments of a call that takes none as "", as null, or not at all.
    calls = [replace(call, args=call.args or {}) for call in calls]
    name = given.get("tool_name") or given.get("name")
    return Message(
        role,
        text,
        media,
        calls,
        given.get("tool_call_id"),
        name,
        source=given,
        reasoning=protocol.reasoning_of(given),
        as_developer=given["role"].lower() == "developer",
        extra=without(given, *_WRITTEN),
    )


def _with_ids(calls: Sequence[NativeCall], position: int) -> list[NativeCall]:
    ids = [call.id for call in calls]
    if all(ids) and len(set(ids)) == len(ids):
        return list(calls)
    return [replace(call, id=f"call_{position}_{index}") for index, call in enumerate(calls)]


def _answered(result: Message, calls: Sequence[NativeCall]) -> NativeCall | None:
    by_id = (call for call in calls if call.id == result.call_id)
    by_name = (call for call in calls if call.name == result.name)
    return next(by_id, None) or next(by_name, None) or next(iter(calls), None)
