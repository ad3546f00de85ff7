"""Keeps a refusal from being put into a schema, where it would pass for data."""

import re
from typing import Any

from lenient_core.conversation import Conversation
from lenient_core.guards.speech import UNABLE, sentences
from lenient_core.guards.values import leaves

_WORD = re.compile(r"\d+|[\u3040-\u9fff]|[^\W\d_]{3,}")


def declines(text: str) -> bool:
    """Whether the text opens by saying that it has no answer, or is nothing but a question."""
    said = sentences(text)
    only_asks = all(each.rstrip().endswith(("?", "？", "؟")) for each in said)
    return bool(said) and (only_asks or bool(UNABLE.search(said[0])))


def is_invented(args: dict[str, Any], draft: str, conversation: Conversation) -> bool:
    """Whether data rests on no result, and shares no word with the answer that it is made from.

    That is how a refusal shows in a language that `declines` does not know.
    """
    if any(not conversation.failed(result) for result in conversation.recent):
        return False
    filled = {word for _, text in leaves(args) for word in _WORD.findall(text.casefold())}
    return len(filled) > 1 and filled.isdisjoint(_WORD.findall(draft.casefold()))
