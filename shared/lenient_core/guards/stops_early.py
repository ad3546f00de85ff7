"""A reply whose last sentence announces a step of its own, with no condition, offer or question."""

from lenient_core.guards.conversation import Conversation
from lenient_core.guards.traits import Traits
from lenient_core.language import speech, words
from lenient_core.reply.reading import Reply


@Traits(wants_a_call=True)
def stops_early(reply: Reply, conversation: Conversation) -> str | None:
    ending = speech.sentences(reply.text[-1000:])[-3:]
    if reply.calls or not ending or speech.NOT_NOW.search(" ".join(ending[-2:])):
        return None
    waits = speech.ONE_MOMENT.search(ending[-1])
    announced = speech.ANNOUNCES.search(" ".join(ending[-2:] if waits else ending[-1:]))
    if not announced:
        return None
    verbs = {verb.lower() for verb in announced.groups() if verb}
    named = [name for name in conversation.tools if verbs & {name.lower(), *words.split(name)}]
    if not (named or waits or any(map(speech.LOOKS.fullmatch, verbs))):
        return None
    return _question(announced.string, named, conversation)


def _question(sentence: str, named: list[str], conversation: Conversation) -> str | None:
    """`named` are the tools whose names hold the announced verb."""
    ran = {result.name: conversation.reads(result) for result in conversation.recent}
    if not all(ran.get(name, True) for name in named):
        return None  # "I'll email her the details" may well follow the email.
    # "I'll send you the answer" is not about `send_certificate`, so that tool is not named.
    said = set(map(words.stem, words.split(sentence)))
    for name in named:
        if name not in ran and words.stem(words.split(name)[-1]) in said:
            return conversation.wording.stops_early.format(name=name)
    return conversation.wording.nothing_under_way.format()
