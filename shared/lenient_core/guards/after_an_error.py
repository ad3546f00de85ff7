"""A reply that sends a failed call again, or passes over a failed or empty result."""

from lenient_core.guards.conversation import Conversation
from lenient_core.language import speech
from lenient_core.reply.reading import Reply


def after_an_error(reply: Reply, conversation: Conversation) -> str | None:
    return (
        _sent_again(reply, conversation) if reply.calls else _passed_over(reply.text, conversation)
    )


def _sent_again(reply: Reply, conversation: Conversation) -> str | None:
    failed = [result for result in conversation.latest if conversation.failed(result)]
    for call in reply.calls:
        tries = [r for r in conversation.recent if (r.name, r.args) == (call.name, call.args)]
        if len(tries) == 1 and tries[0] in failed and not speech.WILL_PASS.search(tries[0].text):
            return conversation.wording.failed_again.format(name=call.name)
    return None


def _passed_over(text: str, conversation: Conversation) -> str | None:
    wording = conversation.wording
    if not text.strip() or speech.ADMITS.search(text):
        return None
    bad = next(filter(conversation.came_to_nothing, conversation.latest), None)
    if not bad or speech.is_settled(text, conversation.request) or speech.VETOED.search(bad.text):
        return None
    # After a change that failed, another tool might be a way round whatever stopped it.
    advice = wording.ignored_error if conversation.reads(bad) else wording.ignored_failure
    return advice.format(name=bad.name)
