"""Bends a conversation to the rules of a strict chat template, on its way out."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from lenient_core.messages import Message


def without_system_role(messages: Sequence[Message]) -> list[Message]:
    """Put what the system messages say at the start of the first user message."""
    said = [part for m in messages if m.role == "system" for part in (m.text, m.note) if part]
    rest = [message for message in messages if message.role != "system"]
    if not said:
        return rest
    first = rest.pop(0) if rest and rest[0].role == "user" else Message("user")
    return [replace(first, text="\n\n".join([*said, first.text]).strip(), source=None), *rest]


def with_ids_of(length: int, messages: Sequence[Message]) -> list[Message]:
    """Give every call an id of `length` letters and digits; always the same one."""

    def mapped(call_id: str | None) -> str:
        if call_id and len(call_id) == length and call_id.isascii() and call_id.isalnum():
            return call_id
        return hashlib.shake_128(ascii(call_id).encode()).hexdigest(length)[:length]

    def changed(message: Message) -> Message:
        if message.role == "tool":
            return replace(message, call_id=mapped(message.call_id), source=None)
        calls = [replace(call, id=mapped(call.id)) for call in message.calls]
        return replace(message, calls=calls, source=None) if calls else message

    return [*map(changed, messages)]


def without_text_beside_calls(messages: Sequence[Message]) -> list[Message]:
    return [replace(m, text="", source=None) if m.calls and m.text else m for m in messages]


def one_call_at_a_time(messages: Sequence[Message]) -> list[Message]:
    """Tell a batch as if each call had been made after the result of the one before."""
    told: list[Message] = []
    waiting: list[Message] = []
    for message in messages:
        if len(message.calls) > 1:
            waiting = [Message("assistant", calls=[call]) for call in message.calls]
            waiting[0] = replace(waiting[0], text=message.text)
            continue
        if message.role == "tool":
            asking = [each for each in waiting if each.calls[0].id == message.call_id][:1]
            waiting = [each for each in waiting if not asking or each is not asking[0]]
            told += asking
        told.append(message)
    return told
