"""A reply that ends by announcing its next step, and does not take it."""

from lenient_core.guards.conversation import Conversation
from lenient_core.guards.traits import Traits
from lenient_core.language import roles, speech, words
from lenient_core.reply.reading import Reply


@Traits(wants_a_call=True)
def stops_early(reply: Reply, conversation: Conversation) -> str | None:
    """The question names no tool, since a model calls whatever it is pointed at."""
    if reply.calls or not announces_a_step(reply.text) or _is_recap(reply.text, conversation):
        return None
    return conversation.wording.nothing_under_way.format()


def _is_recap(text: str, conversation: Conversation) -> bool:
    """A reply such as "I'll send her the details" may follow the email, and must not repeat it."""
    said = words.split(speech.sentences(text[-1000:])[-1])
    done = (
        r for r in conversation.latest if not conversation.reads(r) and not conversation.failed(r)
    )
    return any(
        roles.sends_creates_or_pays(r.name) and {*words.split(r.name)} & {*said} for r in done
    )


def announces_a_step(text: str) -> bool:
    """It ends on a colon or on "I will ...", with no condition, and asks nothing of the user."""
    *before, last = speech.sentences(text[-1000:])[-2:] or [""]
    both, last = " ".join([*before, last]), last.strip()
    if last.endswith(("?", "？", "؟")) or speech.ASKS_THE_USER.search(both):
        return False
    if speech.ONE_MOMENT.search(last):
        return bool(speech.FIRST_PERSON.search(both)) and not speech.NOT_NOW.search(both)
    if speech.NOT_NOW.search(last):
        return False
    step = speech.NEXT_STEP.search(last)
    return not speech.NO_STEP.search(last[step.end() :]) if step else last.endswith((":", "："))
