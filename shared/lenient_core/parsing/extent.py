"""Finds where a JSON or Python value ends, without reading it."""

import re
from collections.abc import Iterable
from enum import Enum

from lenient_core.parsing.cursor import Cursor, Markers, Steps, end_of
from lenient_core.parsing.raw import MAX_DEPTH

# What opens a string, and what closes it. The last two are Gemma's, and know no escapes.
QUOTES = {
    '"': '"',
    "'": "'",
    '"""': '"""',
    "'''": "'''",
    "“": "”",
    '<|"|>': '<|"|>',
    "<escape>": "<escape>",
}
_COMMENTS = {"//": Markers(["\n"]), "#": Markers(["\n"]), "/*": Markers(["*/"])}
_OPAQUE = Markers([*QUOTES, *_COMMENTS])
_APOSTROPHE = re.compile(r"\w\w|[^\WrR]$")  # what stands before one; r'...' opens a string
_STRING_ENDS = {quote: Markers([end]) for quote, end in QUOTES.items()}
_STRING_RUNS = {
    quote: re.compile(r"[^<\n]*" if quote[0] == "<" else rf"(?:[^{end[0]}\\\n]++|\\[\s\S])*+")
    for quote, end in QUOTES.items()
}


class Stop(Enum):
    CLOSED = "its brackets closed"
    MARKER = "a marker came first"
    END = "the input ended first"
    DEEP = "it is nested too deeply"


class Extents:
    """Skips values, and gives up at any of `markers` that stands outside a string."""

    def __init__(self, markers: Iterable[str]) -> None:
        literals = [marker for marker in markers if marker[0] not in "]})"]
        self.markers = Markers(literals)
        stops = re.escape("".join({marker[0] for marker in literals}) + "\"'“/#<{}[]()")
        string = r'"(?:[^"\\\n]++|\\.)++"'
        flat = f"[^{stops}]++|{string}"
        brackets = "|".join(re.escape(marker) for marker in literals if marker[0] in "[{(")
        opening = rf"(?!{brackets})[{{\[]"
        inner = rf"{opening}(?:{flat})*+[}}\]]"
        self._may_end = re.compile(rf"[}}\])]|{self.markers.first.pattern}")
        self._member = re.compile(f"(?:[^,{stops}]++|{string})*+")
        self._flat = re.compile(f"(?:{flat})*+")
        self._nested = re.compile(rf"(?:{flat}|{opening}(?:{flat}|{inner})*+[}}\]])*+")

    def skip(self, cursor: Cursor, *, member: bool = False, data: bool = False) -> Steps[Stop]:
        """Consume the bracketed value that starts here.

        With `member`, consume instead up to the next comma or closer of the enclosing value.
        With `data`, the value is only being shown, so a string left open ends with its line.
        """
        depth, may_end = 0, None if member or data else self._may_end
        while True:
            if depth or member:
                # Whole small values go by in one match, unless they could hide the depth limit.
                run = self._nested if depth < MAX_DEPTH - 2 else self._flat
                cursor.pos = end_of(run if depth else self._member, cursor.text, cursor.pos)
            if cursor.pos == len(cursor.text):
                if cursor.ended:
                    return Stop.END
                yield may_end
                continue
            char = cursor.text[cursor.pos]
            if char in "}])" or (char == "," and member):
                if not depth:
                    return Stop.CLOSED
                cursor.pos += 1
                depth -= 1
                if not depth and not member:
                    return Stop.CLOSED
            elif char != "{" and (depth or member) and (yield from cursor.peek(self.markers)):
                return Stop.MARKER
            elif char in "{[(":
                cursor.pos += 1
                depth += 1
                if depth > MAX_DEPTH + 3 and not data:  # An envelope adds levels of its own.
                    return Stop.DEEP
            else:
                yield from _skip_opaque(cursor, data, may_end)


def _skip_opaque(cursor: Cursor, one_line: bool, may_end: re.Pattern[str] | None) -> Steps[None]:
    """Consume a string or a comment, or else one character."""
    opener = yield from cursor.peek(_OPAQUE)
    before = cursor.since(cursor.offset - 2)
    if opener in _COMMENTS and (before[-1:].isspace() or before[-1:] in ",{["):
        yield from cursor.find(_COMMENTS[opener])
    elif opener in QUOTES and not (opener[0] == "'" and _APOSTROPHE.search(before)):
        cursor.pos += len(opener)
        yield from _skip_string(cursor, opener, one_line, may_end)
    else:
        cursor.pos += 1


def _skip_string(
    cursor: Cursor, quote: str, one_line: bool, may_end: re.Pattern[str] | None
) -> Steps[None]:
    run, escapes = _STRING_RUNS[quote], quote[0] != "<"
    while True:
        cursor.pos = end_of(run, cursor.text, cursor.pos)
        rest = cursor.text[cursor.pos : cursor.pos + 2]
        if not rest or (rest == "\\" and escapes):
            if cursor.ended:
                cursor.pos = len(cursor.text)
                return
            yield may_end
        elif rest[0] == "\n":
            if one_line:
                return
            cursor.pos += 1
        elif (yield from cursor.accept(_STRING_ENDS[quote])):
            return
        else:
            cursor.pos += 1
