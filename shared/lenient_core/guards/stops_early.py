"""A reply that announces a step and ends, or ends with a part of the request not done.

A tool that acts is named only if the model has called it, or it or the user has used its verb.
"""

import re

from lenient_core.conversation import Conversation
from lenient_core.guards.speech import UNABLE, best_match, is_settled, phrases, sentences
from lenient_core.language import words
from lenient_core.language.words import stem
from lenient_core.parsing.cues import asks_to_wait
from lenient_core.reading import Reply
from lenient_core.repair.catalog import Tool

_ANNOUNCES = phrases(
    r"""\b(?:I(?: will|'ll| shall|(?: am|'m)(?: now)? going to| (?:now )?need to)|let me|let's)
    (?: (?:now|first|next|then|just|also|go ahead and|proceed to|try to))*
    \s(?:(?:use|call) (?:the )?`?)?(?P<verb>\w+)(?: and (?P<second>\w+))?"""
)
_LOOKS_AHEAD = phrases(
    r"""\b(?:voy a|je vais|ich werde|werde ich|vou)\b|сейчас|我将|我来|让我|します
    |(?:[:：…]|\.\.\.)$"""
)
_DECIDED = phrases(r"\b(?:not|no|never|against|instead|without|left|leave|skip\w*|decided)\b|n't")
_ORDER = re.compile(
    r"(?:\band|\bthen|[,.;]) (?:(?:and|then|also|please) )*(\w+) (?=(\w+)([^.;]{0,80}))", re.I
)
_PEOPLE = {"me", "him", "her", "us", "them"}
_CONDITION = re.compile(r"\b(?:if|unless|whether|in case|only|how)\b", re.IGNORECASE)
_LONGEST_ORDER = 1000  # A longer message is mostly material, whose sentences are no orders.


def stops_early(reply: Reply, conversation: Conversation) -> str | None:
    text = reply.text.strip()
    if reply.calls or not text or is_settled(text, conversation) or UNABLE.search(text):
        return None
    ran = {result.name for result in conversation.recent}
    unused = [tool for tool in conversation.tools.values() if tool.name not in ran]
    tool = _announced(text, unused) or _left_out(text, unused, conversation)
    if tool:
        return conversation.wording.stops_early.format(name=tool.name)
    return conversation.wording.nothing_under_way.format() if asks_to_wait(text) else None


def _announced(text: str, unused: list[Tool]) -> Tool | None:
    """The step has to be the last thing said, but for a few words such as "One moment."."""
    *before, last = sentences(text)
    ending = " ".join([*before[-1:], last]) if len(last) < 30 else last
    said = _ANNOUNCES.search(ending)
    if _DECIDED.search(ending) or not (said or _LOOKS_AHEAD.search(ending)):
        return None
    verbs = {verb.lower() for verb in said.groups("")} if said else set()
    fitting = [t for t in unused if t.read_only or verbs & {t.name.lower(), *words.split(t.name)}]
    return best_match(ending, fitting)


def _left_out(text: str, unused: list[Tool], conversation: Conversation) -> Tool | None:
    """Return a tool that has waited for a result, or that the user plainly ordered after another.

    A call that was put off is seldom sent again unasked.
    """
    recent = conversation.recent
    if not recent or any(map(conversation.came_to_nothing, recent)) or _DECIDED.search(text):
        return None
    unused = [tool for tool in unused if words.DESTROYING.isdisjoint(words.split(tool.name))]
    put_off = conversation.doubted("depends", "ungrounded") - conversation.doubted("held_back")
    waiting = next((tool for tool in unused if tool.name in put_off), None)
    return waiting or _ordered(unused, conversation)


def _ordered(unused: list[Tool], conversation: Conversation) -> Tool | None:
    """As in "look it up and email her"."""
    if len(conversation.request) > _LONGEST_ORDER or _CONDITION.search(conversation.request):
        return None
    ran = {result.name for result in conversation.recent}
    acted = [t for t in conversation.tools.values() if t.name in ran and not t.read_only]
    for verb, whom, rest in _ORDER.findall(conversation.request):
        if any(verb.lower() in words.split(tool.name) for tool in acted):
            continue
        objects = {stem(word) for word in f"{whom} {rest}".lower().split()}
        for tool in unused:
            named = words.split(tool.name)
            if verb.lower() not in named:
                continue
            if whom in _PEOPLE or whom.istitle() or objects.intersection(map(stem, named[1:])):
                return tool
    return None
