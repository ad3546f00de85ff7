"""Keeps a refusal from being put into a schema, where it would pass for data."""

import re
from typing import Any

from lenient_core.conversation import Conversation
from lenient_core.guards.speech import UNABLE, phrases, sentences
from lenient_core.guards.values import leaves

_WORD = re.compile(r"\d+|[\u3040-\u9fff]|[^\W\d_]{3,}")
_TELLING = re.compile(r"\d+|[^\W\d_]{4,}")
_LACKS = phrases(r"\b(?:not available|unavailable|no (?:information|data|results?|records?))\b")
_ASKS_BACK = phrases(r"\b(?:which|do you mean|did you mean|clarify|specify|provide)\b")
_QUESTION = ("?", "？", "؟")


def declines(text: str, conversation: Conversation) -> bool:
    """Whether a reply asks back, or says that it has no answer and passes on no result."""
    said = [each.rstrip() for each in sentences(text)]
    results = _results(conversation)
    if not said:
        return False
    if all(each.endswith(_QUESTION) for each in said):
        return True
    if said[-1].endswith(_QUESTION) and _ASKS_BACK.search(said[-1]):
        return True
    if not any(UNABLE.search(each) or _LACKS.search(each) for each in said[:3]):
        return False
    found = _telling(results) - _telling(conversation.request)
    return found.isdisjoint(_telling(text))


def is_invented(args: dict[str, Any], choices: str, draft: str, conversation: Conversation) -> bool:
    """Whether data rests on no result, and shares no word with the answer that it is made from.

    That is how a refusal shows in a language that `declines` does not know. A value that stands
    in the schema's own `choices` is a label, which an answer need not have used.
    """
    if _results(conversation):
        return False
    values = [text for _, text in leaves(args) if repr(text) not in choices]
    filled = set(_WORD.findall(" ".join(values).casefold()))
    return not draft or (len(filled) > 1 and filled.isdisjoint(_WORD.findall(draft.casefold())))


def _results(conversation: Conversation) -> str:
    good = [each for each in conversation.recent if not conversation.came_to_nothing(each)]
    return " ".join(_values(each.data) or each.text or "-" for each in good)


def _values(data: Any) -> str:
    """A result's keys say what was asked for, and a refusal may use them too."""
    return " ".join(text for _, text in leaves(data))


def _telling(text: str) -> set[str]:
    return set(_TELLING.findall(text.casefold()))
