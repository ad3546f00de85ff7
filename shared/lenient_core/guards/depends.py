"""A whole value that only stands for one: a placeholder, or a reference to an earlier call."""

import re
from collections.abc import Sequence

from lenient_core.guards.conversation import Conversation
from lenient_core.guards.traits import Traits
from lenient_core.guards.values import advice, is_given, short_values, tools_before
from lenient_core.language import roles, words
from lenient_core.reply.reading import Reply

_NAME = r"\s*[^\W\d][\w .'’()\[\]-]*"
_LABEL = re.compile(
    rf"<{_NAME}>|\$?\{{\{{?{_NAME}\}}\}}?|\[{_NAME}\]|【{_NAME}】|\$\w+\.[\w.\[\]]+"
)
_OWNED = re.compile(r"\D+['’]s (?:[a-z]+ )*([a-z]+)")  # and not a name: St John's Street
_WORDS = re.compile(r"[^\W\d][^\d@./:]+")


@Traits(puts_off=True)
def depends(reply: Reply, conversation: Conversation) -> str | None:
    calls = reply.calls
    for position, call in enumerate(calls):
        earlier = tools_before(calls, position)
        for key, text in short_values(call):
            stands_in = _is_placeholder(key, text) or _refers_back(key, text, earlier)
            if stands_in and not is_given(text, conversation):
                return advice(calls, position, key, conversation, conversation.wording.placeholder)
    return None


def _is_placeholder(key: str, text: str) -> bool:
    """`<your city>` or `Kim's city` for `city`. For an id or an address: any label, `toms_id`."""
    if (owned := _OWNED.fullmatch(text)) and owned[1] in words.split(key)[-1:]:
        return True
    if not _LABEL.fullmatch(text):
        is_a_name = _WORDS.fullmatch(text) and (roles.is_id(text) or roles.is_address(text))
        return bool(is_a_name) and (roles.is_id(key) or roles.is_address(key))
    names_its_key = set(words.split(key)) <= set(words.split(text))
    return names_its_key or roles.is_id(key) or roles.is_address(key)


def _refers_back(key: str, text: str, earlier: Sequence[str]) -> bool:
    """`{{find_user.city}}` and `<result of step 1>`; for an id or an address, with no brackets."""
    is_plain_label = (roles.is_id(key) or roles.is_address(key)) and "@" not in text
    if not (earlier and (is_plain_label or _LABEL.fullmatch(text))):
        return False
    names_it = any(name in text and len(words.split(name)) > 1 for name in earlier)
    return names_it or not roles.RESULTS.isdisjoint(words.split(text))
