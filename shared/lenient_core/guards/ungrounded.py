"""A required id with a digit in it, or an email address, that is nowhere in the conversation."""

import re

from lenient_core.conversation import Conversation
from lenient_core.events import Call
from lenient_core.guards.values import is_given, look_up_for, short_values
from lenient_core.language import roles
from lenient_core.reading import Reply

_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
# It has a digit, is more than a position such as 12, and has no character that cannot be decoded.
_ID = re.compile(r"(?!\d\d?$)(?=.*\d)[ -\[\]-~¡-\uffff]+", re.ASCII)
_NUMBER = re.compile(r"\d\d+|(?<![a-z])\d", re.ASCII | re.IGNORECASE)


def ungrounded(reply: Reply, conversation: Conversation) -> str | None:
    wording = conversation.wording
    for position, call in enumerate(reply.calls):
        if not (key := _made_up_key(call, conversation)):
            continue
        earlier = [each.name for each in reply.calls[:position] if each.name != call.name]
        if earlier:
            return wording.depends.format(key=key, name=call.name, first=earlier[0])
        first = look_up_for(call, key, conversation)
        advice = wording.look_up if first else wording.ungrounded
        return advice.format(key=key, name=call.name, first=first)
    return None


def _made_up_key(call: Call, conversation: Conversation) -> str | None:
    coerced = any(repair.kind == "coercer" for repair in call.repairs)
    if coerced or any(message.media for message in conversation.messages):
        return None  # The value may come from the user's own code, or from an image.
    required = conversation.tools[call.name].schema.required
    for key, text in short_values(call):
        if key not in required or roles.chooses(call.name, key):
            continue
        if _EMAIL.fullmatch(text) and (roles.is_address(key) or roles.is_id(key)):
            if not is_given(text, conversation, before="(?<![a-z0-9])"):
                return key
        elif roles.is_id(key) and _ID.fullmatch(text) and not _is_known(text, conversation):
            return key
    return None


def _is_known(text: str, conversation: Conversation) -> bool:
    """An id whose numbers were given is only reformatted: ORD-0042 for "order 42"."""
    if is_given(text, conversation):
        return True
    numbers = [number.lstrip("0") or "0" for number in _NUMBER.findall(text)]
    patterns = [rf"{n[0]}(?<![1-9].){''.join(f'[ .-]?{d}' for d in n[1:])}(?!\d)" for n in numbers]
    return bool(patterns) and all(
        any(re.search(pattern, each) for each in conversation.seen) for pattern in patterns
    )
