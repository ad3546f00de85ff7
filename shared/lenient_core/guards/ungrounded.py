"""A required id, address or long number that stands nowhere in the conversation."""

from lenient_core.conversation import Conversation
from lenient_core.guards.values import calls_before, unfounded_key
from lenient_core.reading import Reply


def ungrounded(reply: Reply, conversation: Conversation) -> str | None:
    for position, call in enumerate(reply.calls):
        if calls_before(reply.calls, position):
            continue  # There, `depends` has the better advice.
        coerced = any(repair.kind == "coercer" for repair in call.repairs)  # The user's own doing.
        if not coerced and (key := unfounded_key(call, conversation)):
            return conversation.wording.ungrounded.format(key=key, name=call.name)
    return None
