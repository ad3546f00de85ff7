"""A call that needs a result which has not been given: it holds a stand-in for a value."""

import re
from collections.abc import Sequence

from lenient_core.conversation import Conversation
from lenient_core.events import Call
from lenient_core.guards.values import identifies, leaves, unfounded_key
from lenient_core.reading import Reply
from lenient_core.repair import words

_LABEL = r"\s*[^\W\d][\w .'’()\[\]-]+"
_PLACEHOLDER = re.compile(
    rf"<{_LABEL}>|\{{\{{?{_LABEL}\}}\}}?|\[{_LABEL}\]|【{_LABEL}】|\$\{{[\w.\[\]]+\}}"
    r"|\$(?:[a-z_]{2}|\d+\.[a-z])[\w.\[\]]*|(?i:placeholder)\w*"
)
_SHOUTED = re.compile(r"[A-Z]+(?:_[A-Z]+)+")
_ADDRESSES = {"to", "email", "recipient", "url"}


def depends(reply: Reply, conversation: Conversation) -> str | None:
    wording = conversation.wording
    for position, call in enumerate(reply.calls):
        earlier = [each for each in reply.calls[:position] if each.name != call.name]
        if earlier and (key := _awaited_key(call, earlier, conversation)):
            return wording.depends.format(key=key, name=call.name, first=earlier[0].name)
        for key, text in leaves(call.args):
            if _PLACEHOLDER.fullmatch(text) and text.casefold() not in conversation.given:
                return wording.placeholder.format(key=key, name=call.name)
    return None


def _awaited_key(call: Call, earlier: Sequence[Call], conversation: Conversation) -> str | None:
    """Behind another call, less is needed to raise a doubt."""
    for key, text in leaves(call.args):
        if text.casefold() in conversation.given:
            continue
        gaps = [
            gap for gap in _PLACEHOLDER.findall(text) if gap.casefold() not in conversation.given
        ]
        is_markup = "</" in text
        refers = any(len(words.split(e.name)) > 1 and e.name in text for e in earlier)
        one_word = identifies(key) or not _ADDRESSES.isdisjoint(words.split(key))
        described = (
            one_word and not re.search(r"[\d@]", text) and not re.fullmatch(r"[a-z-]+", text)
        )
        if (gaps and not is_markup) or refers or described or _SHOUTED.fullmatch(text):
            return key
    return unfounded_key(call, conversation)
