"""Finds where a JSON or Python value ends, without reading it."""

import re
from collections.abc import Iterable
from enum import Enum

from lenient_core.syntax.lexing.cursor import Cursor, Markers, Steps, end_of
from lenient_core.syntax.raw import MAX_DEPTH

GEMMA_QUOTE = '<|"|>'
# What opens a string, and what closes it. The last three are Gemma's, and know no escapes.
QUOTES = {
    '"': '"',
    "'": "'",
    '"""': '"""',
    "'''": "'''",
    "“": "”",
    GEMMA_QUOTE: GEMMA_QUOTE,
    '<|">': '<|">',
    "<escape>": "<escape>",
}
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)++"')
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
        string = _STRING.pattern
        flat = f"[^{stops}]++|{string}"
        brackets = "|".join(re.escape(marker) for marker in literals if marker[0] in "[{(")
        opening = rf"(?!{brackets})[{{\[]"
        inner = rf"{opening}(?:{flat})*+[}}\]]"
        signs = re.escape("".join({marker[0] for marker in literals}) + "}]")
        plain_bracket = r"""\[(?=[\[{"'\d\s])"""
        self._data = re.compile(rf"""(?:[^{signs}"'“]++|{string}|{plain_bracket})*+""")
        self._code = re.compile(rf"(?:[^{signs}\n]++|{plain_bracket}|(?<=[{{,])\n)*+")
        self._member = re.compile(f"(?:[^,{stops}]++|{string})*+")
        self._flat = re.compile(f"(?:{flat})*+")
        self._nested = re.compile(rf"(?:{flat}|{opening}(?:{flat}|{inner})*+[}}\]])*+")

    def skip(self, cursor: Cursor, *, member: bool = False) -> Steps[Stop]:
        """Consume the bracketed value that starts here.

        With `member`, consume instead up to the next comma or closer of the enclosing value.
        """
        depth = 0
        while True:
            is_inside = member or depth > 0
            char = yield from (cursor.skip(self._run_at(depth)) if is_inside else cursor.char())
            if not char:
                return Stop.END
            if char in ("}])," if member else "}])"):
                cursor.pos += depth > 0
                if (depth := depth - 1) < (0 if member else 1):
                    return Stop.CLOSED
            elif is_inside and char != "{" and (yield from cursor.peek(self.markers)):
                return Stop.MARKER
            elif char in "{[(":
                cursor.pos += 1
                if (depth := depth + 1) > MAX_DEPTH + 3:  # An envelope adds levels of its own.
                    return Stop.DEEP
            else:
                yield from _skip_opaque(cursor, one_line=False)

    def _run_at(self, depth: int) -> re.Pattern[str]:
        """Whole small values go by in one match, unless they could hide the depth limit."""
        return (self._nested if depth < MAX_DEPTH - 2 else self._flat) if depth else self._member

    def skip_data(self, cursor: Cursor, *, is_json: bool) -> Steps[None]:
        """Consume a bracketed value that is only being shown, and so may be of any depth.

        In JSON, a string left open ends with its line. Anything else ends with its line as a
        whole, unless a bracket or a comma there says that it goes on.
        """
        depth, run = 0, self._data if is_json else self._code
        while True:
            start, cursor.pos = cursor.pos, end_of(run, cursor.text, cursor.pos)
            passed = cursor.text[start : cursor.pos]
            passed = _STRING.sub("", passed) if is_json else passed
            depth += passed.count("{") + passed.count("[")
            char = cursor.text[cursor.pos : cursor.pos + 1]
            if not char:
                if cursor.ended:
                    return
                yield None
            elif char in "}]":
                cursor.pos += 1
                if (depth := depth - 1) <= 0:
                    return
            elif char == "\n":
                if not cursor.since(cursor.offset - 2).rstrip().endswith(("{", "[", ",")):
                    return
                cursor.pos += 1
            elif depth and (yield from cursor.peek(self.markers)):
                return
            elif is_json and char != "[":
                yield from _skip_opaque(cursor, one_line=True)
            else:
                depth += char == "["
                cursor.pos += 1


def _skip_opaque(cursor: Cursor, *, one_line: bool) -> Steps[None]:
    """Consume a string or a comment, or else one character."""
    opener = yield from cursor.peek(_OPAQUE)
    before = cursor.since(cursor.offset - 2)
    if opener in _COMMENTS and (before[-1:].isspace() or before[-1:] in ",{["):
        yield from cursor.find(_COMMENTS[opener])
    elif opener == GEMMA_QUOTE and before[-1:].isalnum():
        cursor.pos += len(opener)
    elif opener in QUOTES and not (opener[0] == "'" and _APOSTROPHE.search(before)):
        cursor.pos += len(opener)
        yield from _skip_string(cursor, opener, one_line)
    else:
        cursor.pos += 1


def _skip_string(cursor: Cursor, quote: str, one_line: bool) -> Steps[None]:
    run, escapes = _STRING_RUNS[quote], quote[0] != "<"
    while True:
        cursor.pos = end_of(run, cursor.text, cursor.pos)
        rest = cursor.text[cursor.pos : cursor.pos + 2]
        if not rest or (rest == "\\" and escapes):
            if cursor.ended:
                cursor.pos = len(cursor.text)
                return
            yield None
        elif rest[0] == "\n":
            if one_line:
                return
            cursor.pos += 1
        elif (yield from cursor.accept(_STRING_ENDS[quote])):
            return
        else:
            cursor.pos += 1
