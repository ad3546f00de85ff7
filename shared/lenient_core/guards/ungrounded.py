"""A required id with a digit in it, or an email address, that is nowhere in the conversation."""

import re

from lenient_core.events import Call
from lenient_core.guards.conversation import Conversation
from lenient_core.guards.traits import Traits
from lenient_core.guards.values import advice, is_given, short_values
from lenient_core.language import roles
from lenient_core.reply.reading import Reply

_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
# It has a digit, is neither a position such as 12 nor a date, and can be told after decoding.
_ID = re.compile(r"(?!\d\d?$|\d{4}-\d\d-\d\d\b)(?=.*\d)[ -\[\]-~¡-\uffff]+", re.ASCII)
_NUMBER = re.compile(r"\d\d+|(?<![a-z])\d", re.ASCII | re.IGNORECASE)


@Traits(puts_off=True)
def ungrounded(reply: Reply, conversation: Conversation) -> str | None:
    for position, call in enumerate(reply.calls):
        if key := _made_up_key(call, conversation):
            return advice(reply.calls, position, key, conversation, conversation.wording.ungrounded)
    return None


def _made_up_key(call: Call, conversation: Conversation) -> str | None:
    coerced = any(repair.kind == "coercer" for repair in call.repairs)
    if coerced or conversation.has_media:
        return None  # The value may come from the user's own code, or from an image.
    required = conversation.tools[call.name].schema.required
    for key, text in short_values(call):
        is_judged = key in required and not roles.chooses(call.name, key)
        if is_judged and _is_made_up(key, text, conversation):
            return key
    return None


def _is_made_up(key: str, text: str, conversation: Conversation) -> bool:
    if (emails := _EMAIL.findall(text)) and (roles.is_address(key) or roles.is_id(key)):
        return not all(is_given(each, conversation, before="(?<![a-z0-9])") for each in emails)
    return bool(roles.is_id(key) and _ID.fullmatch(text)) and not _is_known(text, conversation)


def _is_known(text: str, conversation: Conversation) -> bool:
    """An id whose numbers were given is only reformatted: ORD-0042 for "order 42"."""
    if is_given(text, conversation):
        return True
    numbers = [number.lstrip("0") or "0" for number in _NUMBER.findall(text)]
    return bool(numbers) and all(
        _is_in_range(number, conversation.request) or _stands_in(number, conversation.seen)
        for number in numbers
    )


def _is_in_range(number: str, request: str) -> bool:
    """103 is for "tickets 101 to 105", and so is 106: the next one."""
    asked = [int(each) for each in re.findall(r"\d+", request) if len(each) == len(number)]
    return bool(asked) and min(asked) - 1 <= int(number) <= max(asked) + 1


def _stands_in(number: str, text: str) -> bool:
    rest = "".join(f"[ .,()-]{{0,2}}{digit}" for digit in number[1:])
    return bool(re.search(rf"{number[0]}(?<![1-9].){rest}(?!\d)", text))
