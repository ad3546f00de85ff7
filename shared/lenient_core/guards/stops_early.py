"""A reply that announces a step and ends, or ends with a part of the request not done."""

import re

from lenient_core.conversation import Conversation
from lenient_core.guards.speech import UNABLE, best_match, is_settled, phrases, sentences
from lenient_core.reading import Reply
from lenient_core.repair import words
from lenient_core.repair.catalog import Tool

_ANNOUNCES = phrases(
    r"""\b(?:I(?: will|'ll| shall|(?: am|'m)(?: now)? going to| (?:now )?need to)|let me|let's)\b
    |\b(?:voy a|je vais|ich werde|werde ich|vou|ora)\b|сейчас|我将|我来|让我|します"""
)
_ORDER = re.compile(r"(?:\band|\bthen|[,.;]) (?:(?:and|then|also|please) )*(\w+) (?=(\w+))", re.I)
_OBJECTS = {"me", "him", "her", "it", "us", "them", "the", "a", "an", "my", "that", "this"}
_CONDITION = re.compile(r"\b(?:if|unless|whether|in case|only|how)\b", re.IGNORECASE)


def stops_early(reply: Reply, conversation: Conversation) -> str | None:
    text = reply.text.strip()
    if reply.calls or not text or is_settled(text, conversation) or UNABLE.search(text):
        return None
    tool = _announced(text, conversation) or _left_out(conversation)
    return conversation.wording.stops_early.format(name=tool.name) if tool else None


def _announced(text: str, conversation: Conversation) -> Tool | None:
    """The step has to be the last thing said, but for a few words such as "One moment."."""
    *before, last = sentences(text)
    ending = " ".join([*before[-1:], last]) if len(last) < 30 else last
    if not (_ANNOUNCES.search(ending) or ending.endswith((":", "：", "...", "…"))):
        return None
    ran = {result.name for result in conversation.recent}
    return best_match(
        ending, [tool for tool in conversation.tools.values() if tool.name not in ran]
    )


def _left_out(conversation: Conversation) -> Tool | None:
    """Return a tool that the user plainly ordered after another, in "look it up and email her"."""
    request, recent = conversation.request, conversation.recent
    if not recent or _CONDITION.search(request) or any(map(conversation.failed, recent)):
        return None
    ran = {result.name for result in recent}
    for order in _ORDER.finditer(request):
        verb = order[1].lower()
        if verb in words.VERBS or order[2] in _OBJECTS or order[2].istitle():
            named = [t for t in conversation.tools.values() if verb in words.split(t.name)]
            done = any(t.name in ran and (verb in words.VERBS or not t.read_only) for t in named)
            left = [tool for tool in named if tool.name not in ran and not done]
            if tool := best_match(request[order.start() :], left):
                return tool
    return None
