"""A reply that sends a failed call again, or passes over a failed or empty result."""

from lenient_core.conversation import Conversation
from lenient_core.guards.speech import UNABLE, is_settled, phrases
from lenient_core.reading import Reply

_PASSING = phrases(r"time[d ]*out|try again|retry|temporar|rate.?limit|unavailable|busy")
_VETOED = phrases(
    r"\b(?:user|human|reviewer)\b.{0,20}\b(?:rejected|declined|denied|refused|cancel)"
)
_ADMITS = phrases(
    r"""\b(?:no|not|none|nothing|never|zero|0|pas|non|не|нет)\b
    |\b(?:fail|error|unable|cannot|unfortunate|sorry|issue|problem|empty|invalid|unavailable
    |missing|denied|wrong|nicht|kein|fehl|aucun|erreur|não|nenhum|erro|ning[uú]n|ошибк)
    |n't|没|未|失败|错误|ません|失敗|없|실패"""
)


def after_an_error(reply: Reply, conversation: Conversation) -> str | None:
    wording = conversation.wording
    failed = [result for result in conversation.latest if conversation.failed(result)]
    for call in reply.calls:
        tries = [r for r in conversation.recent if (r.name, r.args) == (call.name, call.args)]
        if tries and tries[-1] in failed and (tries[1:] or not _PASSING.search(tries[-1].text)):
            return wording.failed_again.format(name=call.name)
    text = reply.text.strip()
    if reply.calls or not text or _ADMITS.search(text) or UNABLE.search(text):
        return None
    bad = next(filter(conversation.came_to_nothing, conversation.latest), None)
    if bad is None or is_settled(text, conversation) or _VETOED.search(bad.text):
        return None
    # After a failed act, another tool might be a way round whatever stopped it.
    advice = wording.ignored_error if conversation.reads(bad) else wording.ignored_failure
    return advice.format(name=bad.name)
