"""A call that needs a result which has not been given, for a value or to be wanted at all."""

import re
from collections.abc import Sequence

from lenient_core.conversation import Conversation
from lenient_core.events import Call
from lenient_core.guards.lookups import look_up_for
from lenient_core.guards.values import calls_before, identifies, leaves, unfounded_key
from lenient_core.language import words
from lenient_core.parsing.cues import sets_a_condition
from lenient_core.reading import Reply

_LABEL = r"\s*[^\W\d][\w .'’()\[\]-]+"
_SHAPES = (
    rf"<{_LABEL}>|\{{\{{?{_LABEL}\}}\}}?|\[{_LABEL}\]|【{_LABEL}】|\$\{{[\w.\[\]]+\}}"
    r"|\$(?:[a-z_]{2}|\d+\.[a-z])[\w.\[\]]*|(?i:placeholder)\w*"
)
_PLACEHOLDER = re.compile(_SHAPES)
_GAP = re.compile(rf"(?<![\w\]])(?:{_SHAPES})(?![(+*])")  # in a sentence
_VARIABLE = re.compile(r"(?<![\w./@-])[^\W\d_]+(?:_[^\W_]+)+(?![\w./@-])")
_CODE = re.compile(r"""[=;\\|`]|\w\(|</|["'][{$]""")
_CODE_KEYS = {"code", "command", "cmd", "script", "pattern", "regex", "template", "sql", "source"}
_ADDRESSES = {"to", "email", "recipient", "url"}
# What a model calls a value that it does not have.
_STAND_INS = {"result", "output", "unknown", "tbd", "email", "address", "recipient", "id"}


def depends(reply: Reply, conversation: Conversation) -> str | None:
    wording = conversation.wording
    for position, call in enumerate(reply.calls):
        earlier = calls_before(reply.calls, position)
        if earlier and (key := _awaited_key(call, earlier, conversation)):
            return wording.depends.format(key=key, name=call.name, first=earlier[0].name)
        if look := _deciding_look(call, earlier, conversation):
            return wording.conditional.format(name=call.name, first=look.name)
        if key := placeholder_key(call, conversation):
            first = look_up_for(call, key, conversation)
            advice = wording.look_up if first else wording.placeholder
            return advice.format(key=key, name=call.name, first=first)
    return None


def placeholder_key(call: Call, conversation: Conversation) -> str | None:
    for key, text in leaves(call.args):
        stands_in = _PLACEHOLDER.fullmatch(text) or _describes_itself(key, text)
        if stands_in and _CODE_KEYS.isdisjoint(words.split(key)) and _is_new(text, conversation):
            return key
    return None


def _awaited_key(call: Call, earlier: Sequence[Call], conversation: Conversation) -> str | None:
    """Behind another call, less is needed to raise a doubt."""
    required = conversation.tools[call.name].schema.required
    for key, text in leaves(call.args):
        is_code = _CODE.search(text) or not _CODE_KEYS.isdisjoint(words.split(key))
        has_gap = not is_code and any(_is_new(gap, conversation) for gap in _GAP.findall(text))
        refers = any(len(words.split(each.name)) > 1 and each.name in text for each in earlier)
        in_words = " " in text and not re.search(r"[\d@]", text) and _is_new(text, conversation)
        unfilled = _is_one_token(key) and (in_words or (not text and key in required))
        if has_gap or unfilled or _describes_itself(key, text):
            return key
        if refers and _is_new(text, conversation):
            return key
        if not is_code and _has_variable(text, earlier, conversation):
            return key
    return unfounded_key(call, conversation)


def _has_variable(text: str, earlier: Sequence[Call], conversation: Conversation) -> bool:
    """`price_of_gold * 2`, behind a search for the price of gold."""
    names = [name for name in _VARIABLE.findall(text) if _is_new(name, conversation)]
    if not names:
        return False
    sought = _STAND_INS.union(
        words.LINKING,
        *(words.split(call.name) for call in earlier),
        *(words.split(value) for call in earlier for _, value in leaves(call.args)),
    )
    return any(sought.issuperset(words.split(name)) for name in names)


def _deciding_look(call: Call, earlier: Sequence[Call], conversation: Conversation) -> Call | None:
    """In "if it rains, remind me", an act that stands behind a look has not waited for it."""
    tools = conversation.tools
    look = next((each for each in earlier if tools[each.name].read_only), None)
    acts = look and not tools[call.name].read_only
    return look if acts and sets_a_condition(conversation.request) else None


def _describes_itself(key: str, text: str) -> bool:
    """RECIPIENT_EMAIL, or "Ann's address", where an id or an address belongs."""
    if not _is_one_token(key) or re.search(r"[@/]|\d\d", text):
        return False
    return not _STAND_INS.isdisjoint(words.split(text))


def _is_one_token(key: str) -> bool:
    return identifies(key) or not _ADDRESSES.isdisjoint(words.split(key)[-1:])


def _is_new(text: str, conversation: Conversation) -> bool:
    return text.casefold() not in conversation.given
