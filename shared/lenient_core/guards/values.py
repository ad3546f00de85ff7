"""Where an argument's value comes from, and which tool would give it."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from urllib.parse import unquote

from lenient_core.events import Call
from lenient_core.guards.conversation import Conversation, folded
from lenient_core.language import roles, words

_LONGEST = 300  # Beyond that it is a document, which may hold anything.
_LONGEST_ESCAPE = 12  # of one character
_MOST_SPOTS = 1000
_ESCAPE = re.compile(r"\\+(?:u([0-9a-f]{4})|x([0-9a-f]{2})|([bfnrt])|(?=\W))")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def short_values(call: Call) -> Iterator[tuple[str, str]]:
    """Yield each short text and whole number that is no content, with its key."""
    for key, given in call.args.items():
        if roles.is_content(call.name, key):
            continue
        for value in given if isinstance(given, list) else [given]:
            if type(value) in (str, int) and len(text := str(value).strip()) <= _LONGEST:
                yield key, text


def is_given(value: str, conversation: Conversation, before: str = "") -> bool:
    """Whether the value stands in the conversation, as it is or escaped, after `before`."""
    wanted, seen = folded(value), conversation.seen
    exact = re.compile(before + re.escape(wanted))
    if (at := seen.find(wanted)) >= 0 and exact.match(seen, at):
        return True
    return any(exact.search(form) for part in _parts_near(wanted, seen) for form in _forms(part))


def advice(
    calls: Sequence[Call], position: int, key: str, conversation: Conversation, otherwise: str
) -> str:
    """Say how to get a real value: from an earlier call of the batch, or from a tool that reads."""
    call, wording = calls[position], conversation.wording
    if earlier := tools_before(calls, position):
        return wording.depends.format(key=key, name=call.name, first=earlier[0])
    first = _look_up_for(call, key, conversation)
    return (wording.look_up if first else otherwise).format(key=key, name=call.name, first=first)


def tools_before(calls: Sequence[Call], position: int) -> list[str]:
    return [each.name for each in calls[:position] if each.name != calls[position].name]


def _look_up_for(call: Call, key: str, conversation: Conversation) -> str | None:
    """`search_files` gives a `file_id`, and `get_contacts` an address, if they have not run yet."""
    ran = {result.name for result in conversation.recent}
    for name, tool in conversation.tools.items():
        needs_it = name == call.name or key in tool.schema.properties
        fits = not roles.owners(key).isdisjoint(map(words.stem, words.split(name)))
        if fits and tool.read_only and not needs_it and name not in ran:
            return name
    return None


def _parts_near(wanted: str, text: str) -> list[str]:
    """Decoding all of a long result would be slow. No escape changes ASCII's letters or digits."""
    start = re.search("([a-z0-9]+)(?:([^a-z0-9]+)([a-z0-9]+))?", wanted)
    first, gap, second = start.groups("") if start else ("", "", "")
    outline = f"(?s){first}.{{0,{_LONGEST_ESCAPE * len(gap)}}}?{second}"
    spots, reach = [*islice(re.finditer(outline, text), _MOST_SPOTS)], _LONGEST_ESCAPE * len(wanted)
    if len(spots) == _MOST_SPOTS or not start:
        return [text]
    return [text[max(0, spot.start() - reach) : spot.end() + reach] for spot in spots]


def _forms(text: str) -> Iterator[str]:
    yield text
    yield (unescaped := folded(_ESCAPE.sub(_character, text)))
    yield folded(_COLOUR.sub(" ", html.unescape(unquote(unescaped))))


def _character(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else " " * bool(escape[3])
