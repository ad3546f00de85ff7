"""A reply that is empty, or holds nothing but reasoning."""

from lenient_core.guards.conversation import Conversation
from lenient_core.guards.traits import Traits
from lenient_core.reply.reading import Reply


@Traits()
def silent(reply: Reply, conversation: Conversation) -> str | None:
    return None if reply.calls or reply.text.strip() else conversation.wording.silent.format()
