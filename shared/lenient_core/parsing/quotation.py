"""Tells a call that is made from a call that is only talked about, by the text around it."""

import re

from lenient_core.parsing.cursor import INDENT, Cursor, Markers, Steps
from lenient_core.parsing.grammar import Grammar

LEAD = 200  # how far back the start of a sentence is looked for
_QUESTION_WINDOW = 500

_FENCES = {"`": Markers(["```"]), "~": Markers(["~~~"])}
RUNS = {"`": re.compile("`*"), "~": re.compile("~*")}
_ANY_FENCE = Markers(["```", "~~~"])
_LAST_SENTENCE = re.compile(r"[^.!?\n。！？؟।]*")  # matched against reversed text
_LETTER = re.compile(r"[^\W\d_]")
_EMBEDDED = re.compile(
    r"""(?: [=({\[] [ ]*                # an expression
          | (?<![\w"']) ["'“]           # a quotation mark that opens
          | [({\[] [^\n)}\]]* , \s*     # a later item of a list
          | <!-- \s*
          | (?:^|\n) [>|] [^\n]*        # a block quote, or a row of a table
        )\Z""",
    re.VERBOSE,
)
_QUESTION = re.compile(r"""[?？؟][*_) \t\r]*$|^[^\n{}"<?]*[?？؟](?![A-Za-z0-9])""", re.MULTILINE)


def has_words(lead: str) -> bool:
    """Whether the sentence that `lead` ends in has begun."""
    last = _LAST_SENTENCE.match(lead[::-1])
    return bool(last and _LETTER.search(last[0]))


def is_embedded(lead: str) -> bool:
    """Whether what follows `lead` is part of an expression, a quoted string or a block quote."""
    return bool(_EMBEDDED.search(lead, lead.rstrip().rfind("\n")))


def starts_statement(lead: str) -> bool:
    """Whether a line or a sentence starts here, and not indented code or an item of a list."""
    line = lead.rpartition("\n")[2]
    if line.strip():
        return line[-1].isspace() and bool(_LETTER.search(line))
    return len(line.expandtabs(4)) < 4


def mid_sentence(cursor: Cursor, lead: str, *, marked: bool = True) -> Steps[bool]:
    """Whether words stand before the candidate just read, and their sentence goes on after it."""
    if not has_words(lead):
        return False
    end = cursor.offset
    char = yield from cursor.skip(INDENT)
    spaced = cursor.offset > end
    cursor.back_to(end)
    if char.islower():
        return spaced or not marked
    if char.isalnum():
        return not char.isupper()  # Scripts without case have no sign of a new sentence.
    if char in (".", "!", "。"):
        return not lead.rstrip().endswith((":", "："))
    return bool(char) and char in ",;?)]\"'”’，、；？）—–-(/*_"


def question_follows(cursor: Cursor, grammar: Grammar) -> Steps[bool]:
    """Whether the prose after a candidate asks something, as "Shall I run this?" does."""
    end = cursor.offset
    while marker := (
        yield from cursor.find(grammar.anything, end + _QUESTION_WINDOW - cursor.offset)
    ):
        if marker in grammar.results or marker in grammar.dialects:
            break
        cursor.pos += 1
    window = cursor.since(end)
    cursor.back_to(end)
    return bool(_QUESTION.search(window))


def prose_follows(cursor: Cursor, grammar: Grammar) -> Steps[bool]:
    end = cursor.offset
    prose = yield from _at_prose(cursor, grammar)
    cursor.back_to(end)
    return prose


def prose_follows_fence(cursor: Cursor, grammar: Grammar, fence: str) -> Steps[tuple[bool, int]]:
    """Look past the open fence and any that adjoin it; also return the offset where they end."""
    start = cursor.offset
    while True:
        yield from skip_fenced(cursor, fence)
        end = cursor.offset
        prose = yield from _at_prose(cursor, grammar)
        if not prose or not (marker := (yield from cursor.peek(_ANY_FENCE))):
            cursor.back_to(start)
            return prose, end
        fence = yield from cursor.take(RUNS[marker[0]])


def skip_fenced(cursor: Cursor, fence: str) -> Steps[None]:
    """Consume the rest of a fenced block, with its closing fence."""
    while (yield from cursor.find(_FENCES[fence[0]])):
        run = yield from cursor.take(RUNS[fence[0]])
        if len(run) >= len(fence) and (yield from cursor.skip(INDENT)) in "\r\n<":
            return


def _at_prose(cursor: Cursor, grammar: Grammar) -> Steps[bool]:
    return bool((yield from cursor.skip())) and not (yield from cursor.peek(grammar.anything))
