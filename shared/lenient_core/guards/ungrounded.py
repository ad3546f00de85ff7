"""A required id, address or long number that stands nowhere in the conversation."""

from lenient_core.conversation import Conversation
from lenient_core.guards.values import unfounded_key
from lenient_core.reading import Reply


def ungrounded(reply: Reply, conversation: Conversation) -> str | None:
    for call in reply.calls:
        coerced = any(repair.kind == "coercer" for repair in call.repairs)  # The user's own doing.
        if not coerced and (key := unfounded_key(call, conversation)):
            return conversation.wording.ungrounded.format(key=key, name=call.name)
    return None
