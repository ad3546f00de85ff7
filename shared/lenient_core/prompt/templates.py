"""Bends a conversation to the rules of a strict chat template, on its way out."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

from lenient_core.messages import Message, NativeCall


def system_text(messages: Sequence[Message]) -> tuple[list[str], list[Message]]:
    """Return what the system messages say, and the other messages."""
    said = [message.text for message in messages if message.role == "system" and message.text]
    return said, [message for message in messages if message.role != "system"]


def with_ids_of(length: int, messages: Sequence[Message]) -> list[Message]:
    """Give every call an id of `length` letters and digits; always the same one."""

    def mapped(call: NativeCall) -> str:
        if call.id and len(call.id) == length and call.id.isascii() and call.id.isalnum():
            return call.id
        return hashlib.shake_128(ascii(call.id).encode()).hexdigest(length)[:length]

    return _with_ids(mapped, messages)


def with_ids_like(form: str, messages: Sequence[Message]) -> list[Message]:
    numbers = count()
    return _with_ids(lambda call: form.format(name=call.name, number=next(numbers)), messages)


def _with_ids(id_of: Callable[[NativeCall], str], messages: Sequence[Message]) -> list[Message]:
    changed = []
    unanswered: dict[str | None, deque[str | None]] = defaultdict(deque)  # Ids may be shared.
    for message in messages:
        calls = [replace(call, id=id_of(call)) for call in message.calls]
        for old, new in zip(message.calls, calls, strict=True):
            unanswered[old.id].append(new.id)
        waiting = unanswered[message.call_id] if message.role == "tool" else None
        call_id = waiting.popleft() if waiting else message.call_id
        if calls != list(message.calls) or call_id != message.call_id:
            message = replace(message, calls=calls, call_id=call_id, source=None)
        changed.append(message)
    return changed


def with_tool_names(messages: Sequence[Message]) -> list[Message]:
    """Ollama's client drops the ids, so a result is tied to its call by name alone."""
    names: dict[str | None, str] = {}
    named = []
    for message in messages:
        for call in message.calls:
            names[call.id] = call.name
        name = message.role == "tool" and names.get(message.call_id, message.name)
        named.append(message.with_fields(tool_name=name) if name else message)
    return named


def with_reasoning(messages: Sequence[Message], field: str) -> list[Message]:
    """Send back the reasoning behind the calls since the user last spoke.

    With no `field` for it, what the model wrote in its text goes back there, as it does unwrapped.
    """

    def restored(m: Message) -> Message:
        if field:
            return m.with_fields(**{field: m.reasoning}) if m.calls else m
        tagged = replace(m, text=f"<think>{m.reasoning}</think>{m.text}", reasoning="", source=None)
        return tagged if (m.report or {}).get("think_tags") else m

    loop = [restored(message) if message.reasoning else message for message in tool_loop(messages)]
    return [*messages[: len(messages) - len(loop)], *loop]


def tool_loop(messages: Sequence[Message]) -> Sequence[Message]:
    """Return the messages since the user last spoke."""
    start = max((n + 1 for n, message in enumerate(messages) if message.role == "user"), default=0)
    return messages[start:]


def without_text_beside_calls(messages: Sequence[Message]) -> list[Message]:
    return [replace(m, text="", source=None) if m.calls and m.text else m for m in messages]


def one_call_at_a_time(messages: Sequence[Message]) -> list[Message]:
    """Tell a batch as if each call had been made after the result of the one before."""
    told: list[Message] = []
    waiting: list[Message] = []
    for message in messages:
        if message.role != "tool":
            told += waiting  # These have no result.
            waiting = []
        elif asking := next((m for m in waiting if m.calls[0].id == message.call_id), None):
            waiting.remove(asking)
            told.append(asking)
        if len(message.calls) > 1:
            waiting = [Message("assistant", calls=[call]) for call in message.calls]
            waiting[0] = replace(message, calls=message.calls[:1], source=None)
        else:
            told.append(message)
    return told + waiting
