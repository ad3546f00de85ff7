"""Where an argument's value comes from, and which tool would give it."""

import html
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

from lenient_core.conversation import Conversation
from lenient_core.events import Call
from lenient_core.language import roles, words

_LONGEST = 300  # Beyond that it is a document, which may hold anything.
_ESCAPE = re.compile(r"\\+(?:u([0-9a-f]{4})|x([0-9a-f]{2})|([bfnrt])|(?=\W))")


def short_values(call: Call) -> Iterator[tuple[str, str]]:
    """Yield each short text and whole number, with its key. Objects are the model's own make."""
    for key, given in call.args.items():
        for value in given if isinstance(given, list) else [given]:
            if type(value) in (str, int) and len(text := str(value).strip()) <= _LONGEST:
                yield key, text


def is_given(value: str, conversation: Conversation, before: str = "") -> bool:
    """Whether the value stands in the conversation, as it is or escaped, after `before`."""
    wanted = re.compile(before + re.escape(folded := _folded(value)))
    anchor = max(re.findall("[a-z0-9]+", folded), key=len, default="")  # No escape changes it.
    return any(
        any(folded in form and wanted.search(form) for form in _forms(text))
        for text in texts_of(conversation)
        if anchor in text
    )


def texts_of(conversation: Conversation) -> Iterator[str]:
    """Yield all that the model has seen, the latest first."""
    for message in reversed(conversation.messages):
        yield _folded(message.text)
        yield from (_folded(str(call.args)) for call in message.calls)
    for tool in conversation.tools.values():
        yield _folded(f"{tool.description} {tool.schema.node}")


def look_up_for(call: Call, key: str, conversation: Conversation) -> str | None:
    """`search_files` gives a `file_id`, and `get_contacts` an address, if they have not run yet."""
    ran = {result.name for result in conversation.recent}
    for name, tool in conversation.tools.items():
        needs_it = name == call.name or key in tool.schema.properties
        fits = not roles.owners(key).isdisjoint(map(words.stem, words.split(name)))
        if fits and tool.read_only and not needs_it and name not in ran:
            return name
    return None


def _forms(text: str) -> Iterator[str]:
    yield text
    yield (unescaped := _folded(_ESCAPE.sub(_character, text)))
    yield _folded(html.unescape(unquote(unescaped)))


def _character(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else " " * bool(escape[3])


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
