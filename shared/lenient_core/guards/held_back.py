"""A call that does what the user has just said not to do: "Draft it, but don't send it yet"."""

from lenient_core.conversation import Conversation
from lenient_core.guards.speech import phrases
from lenient_core.language import words
from lenient_core.language.words import stem
from lenient_core.reading import Reply

# "Don't send it to Bob" forbids only one way of sending.
_NOT_NOW = phrases(
    r"""\b(?:don't|do not|without|hold off(?: on)?) (?:actually |yet )?(?P<verb>\w+)
    (?:(?: it| them| this| that| anything)?\s*(?:[.!,;]|$)
    |[^.!?,;\n]{0,40}?\b(?:yet|for now|(?:until|before|unless) I)\b)"""
)


def held_back(reply: Reply, conversation: Conversation) -> str | None:
    acts = [call.name for call in reply.calls if not conversation.tools[call.name].read_only]
    for verb in _NOT_NOW.findall(conversation.request) if acts else ():
        for name in acts:
            if stem(verb.lower()) in map(stem, words.split(name)):
                return conversation.wording.held_back.format(name=name)
    return None
