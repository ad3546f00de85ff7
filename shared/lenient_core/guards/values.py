"""What an argument's value is, judged by its shape."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from lenient_core.conversation import Conversation
from lenient_core.events import Call
from lenient_core.language import words

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_LONGEST = 300  # Beyond that it is a document, which may hold anything.
_IDENTIFYING = {"id", "ids", "uuid", "guid", "phone", "iban", "account"}


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield each short string and number at any depth, as text, with the key that it is under."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, key)
    elif type(value) is not bool and value is not None and len(text := str(value)) <= _LONGEST:
        yield key, text.strip()


def identifies(key: str) -> bool:
    return not _IDENTIFYING.isdisjoint(words.split(key)[-1:]) or "phone" in words.split(key)


def unfounded_key(call: Call, conversation: Conversation) -> str | None:
    """Return the key of a required id, address or long number that the model was never given."""
    required = conversation.tools[call.name].schema.required
    for key, text in leaves({key: value for key, value in call.args.items() if key in required}):
        is_id = identifies(key) and any(map(str.isdigit, text))
        is_long_number = text.isdigit() and len(text.rstrip("0")) >= 6
        if (is_id or is_long_number or _EMAIL.fullmatch(text)) and not conversation.holds(text):
            return key
    return None


def calls_before(calls: Sequence[Call], position: int) -> list[Call]:
    """Return the calls to other tools that a call stands behind, in its batch."""
    return [each for each in calls[:position] if each.name != calls[position].name]
