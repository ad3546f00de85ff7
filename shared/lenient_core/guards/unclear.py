"""A reply that may or may not have made its call. This guard cannot be switched off."""

from lenient_core.guards.conversation import Conversation
from lenient_core.guards.traits import Traits
from lenient_core.reply.reading import Reply


@Traits(wants_a_call=True)
def unclear(reply: Reply, conversation: Conversation) -> str | None:
    names = [each.name for each in reply.suspects if each.reason == "unclear"]
    return conversation.wording.unclear.format(name=names[0]) if names else None
