"""A call that does what the user has just said not to do: "Draft it, but don't send it yet"."""

from lenient_core.guards.conversation import Conversation
from lenient_core.language import speech
from lenient_core.language.words import split, stem
from lenient_core.reply.reading import Reply


def held_back(reply: Reply, conversation: Conversation) -> str | None:
    forbidden = {stem(verb.lower()) for verb in speech.HOLDS_BACK.findall(conversation.request)}
    for call in reply.calls:
        acts = not conversation.tools[call.name].read_only
        if acts and forbidden.intersection(map(stem, split(call.name))):
            return conversation.wording.held_back.format(name=call.name)
    return None
