"""Tells whether something stands apart, or inside a sentence, an expression or a list.

Throughout, `before` is the prose that runs up to the thing in question.
"""

import re

from lenient_core.syntax.lexing.cursor import INDENT, Cursor, Markers, Steps

FULL_STOPS = ".!?。！？؟।"
THOUGHT = re.compile(r"(?m)^\W*Thought\W*:")  # the first line of a ReAct step
_LETTER = re.compile(r"[^\W\d_]")
_LAST_SENTENCE = re.compile(rf"[^{FULL_STOPS}\n]*")  # matched against reversed text
_OPENS = re.compile(
    r"""(?: = [ ]*              # an expression
          | (?<![\w"']) ["'»] | [“„‘‚«‹「『《] | «[ \xa0]  # a quotation mark that opens
          | \| [ ]*             # a cell of a table
          | ~~                  # a strike-through
          | (?:^|\s) (?:\#|//) [ ]* | ^ \s* (?:--|;+|%) [ ]*  # a comment
          | ^ \s* (?:\$|return|yield) [ ]+                     # a command or a statement
        )\Z""",
    re.VERBOSE,
)
# What opens nothing: a smiley, or a bracket whose sentence has ended.
_LOOSE = re.compile(r"[:;]['-]?\(|:\[(?!\S)|[(\[](?=[^()\[\]]*[.!?]\s[^()\[\]]*\Z)")
_LONG_QUOTES = ('"' * 3, "'" * 3)
_BRACKETS = re.compile(r"[(\[{)\]}]")
_ITEM = re.compile(r"\s*(?:(?:[-*+•]|\d+[.)]|#+)\s+)+[*_]*")


def has_letters(text: str) -> bool:
    return _LETTER.search(text) is not None


def line_of(before: str) -> str:
    return before[before.rfind("\n") + 1 :]


def has_words(before: str) -> bool:
    """Whether the sentence that `before` ends in has begun."""
    last = _LAST_SENTENCE.match(before[::-1])
    return bool(last and has_letters(last[0]))


def is_item(before: str) -> bool:
    """Whether an item of a list, or a heading, starts here."""
    return _ITEM.fullmatch(line_of(before)) is not None


def is_embedded(before: str) -> bool:
    """Whether what follows `before` is part of an expression, a quoted string or a table."""
    line = line_of(before)
    if not line or line.isspace():
        before = before.rstrip()
        if before.endswith(_LONG_QUOTES):
            return before.count(before[-3:]) % 2 == 1
        return before.endswith(("(", "[", "{", ",")) and _in_brackets(line_of(before))
    return _OPENS.search(line) is not None or _in_brackets(line)


def _in_brackets(line: str) -> bool:
    depth = 0
    for bracket in _BRACKETS.findall(_LOOSE.sub("", line)):
        depth = depth + 1 if bracket in "([{" else max(depth - 1, 0)
    return depth > 0


def starts_statement(before: str) -> bool:
    """Whether a line or a sentence starts here, and not indented code or an item of a list."""
    line = line_of(before)
    if line.strip():
        return (line[-1].isspace() or not line[-1].isascii()) and has_letters(line)
    return len(line.expandtabs(4)) < 4


def next_on_line(cursor: Cursor) -> Steps[tuple[str, bool]]:
    """Return the next character past any spaces, and whether there were any. Consume nothing."""
    with cursor.looking_ahead() as start:
        return (yield from cursor.skip(INDENT)), cursor.offset > start


def mid_sentence(cursor: Cursor, before: str, *, marked: bool = True) -> Steps[bool]:
    """Whether words stand before what was just read, and their sentence goes on after it."""
    if not has_words(before):
        return False
    char, spaced = yield from next_on_line(cursor)
    if char.islower():
        return spaced or not marked
    if char.isalnum():
        return not char.isupper()  # Scripts without case have no sign of a new sentence.
    if char in (".", "!", "。"):
        return not before.rstrip().endswith((":", "："))
    return bool(char) and char in ",;:?)]\"'”’，、；：？）」»—–-(/*_|"


def word_follows(cursor: Cursor) -> Steps[bool]:
    """Whether a sentence goes on from here."""
    char, spaced = yield from next_on_line(cursor)
    return spaced and char.islower()


def is_mentioned(cursor: Cursor, before: str) -> Steps[bool]:
    """Whether the marker just read is a word of the prose, and so has no effect."""
    if not before or (before[-1].isascii() and before[-1].isalnum()):
        return False  # A word of the prose has a space before it.
    return is_item(before) or is_embedded(before) or (yield from mid_sentence(cursor, before))


def follows(cursor: Cursor, markers: Markers) -> Steps[bool]:
    """Whether anything but one of `markers` comes next. Consume nothing."""
    with cursor.looking_ahead():
        return bool((yield from cursor.skip())) and not (yield from cursor.peek(markers))
