"""Finds an attempt at a call that no reader knows: a bound tool's name, and then its arguments.

An example is `[Calling tool: add with arguments: {"a": 1}]`. It is never read, only asked about.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from lenient_core.syntax.lexing.cursor import end_of, trie
from lenient_core.syntax.lexing.prose import FULL_STOPS
from lenient_core.syntax.raw import Tools

REACH = 200  # how far before a name its label starts, and how far after it the first key ends
SIGNS = re.compile(r"[:=>)}]")  # A stream is searched when one of these comes.

# Before the name stand only signs and labels, as in `[Used tools: Tool: `, or else a few words.
_LABELS = re.compile(r"[\W_]*+(?:(?:\w++ ?){1,3}+[^\w\s,][\W_]*+){0,4}+(?:\w++ ?){0,3}+")
_CLAUSE = re.compile(rf"[^\n{FULL_STOPS}]*+(?:\.(?=\w)[^\n{FULL_STOPS}]*+)*+")  # on reversed text
_BRACKETED = re.compile(r"""\(\s*[\d"'\[]|(?:["']?,)?\s*\{["']|[^\n.{]{0,40}\{\}""")
_WORD = re.compile(rf"(?P<key>\w[\w\\-]*+)(?P<sign>\W?\s?[:=>])?|[{FULL_STOPS}]\s")
_MOST_WORDS = 6  # between the name and its first key
# What a tool's description has in the place of a value.
_NO_VALUE = re.compile(
    r"""\s*(?:\.\.\.|…|<\w+>[,)]|\{\s*"(?:type|description)"|"?(?:str|int|bool|num|float)\w*"?[,)}\n])"""
)
_PLAIN_VALUE = re.compile(r"\W?\s+[^\W\d]")
_NAMED = re.compile(r"[:=]\W*\Z")
_CLOSED = re.compile(r"""[^\n]*?(?:[)\]}>"'][\s.`*\\]*?$|[({\[]\s*$)""", re.MULTILINE)
# This matches a result's label, such as `Result:`, or a string, so that its content is skipped.
_RESULT = re.compile(
    r'(?<=[\n,;\])}>])[ \t*\[<"]{0,8}+'
    r"(?P<label>(?i:(?:tool[ _])?(?:result|output|response|observation)\w*)"
    r"(?=\W{0,2}[:=>])|[-=]>|→)"
    r"|(?<=[)}])[\s,;\]]{0,8}+(?P<before_data>(?:\w++ ?){1,2}:\s*[\[{])"
    r'|"(?:[^"\\\n]|\\.)*+"'
)


class UnreadCall(NamedTuple):
    name: str
    start: int  # of the sentence that holds the name
    at: int  # of the name
    value: int  # where its first value starts


class Spellings:
    """The tools' names in any case, and with their underscores left out or escaped."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.meant = {n.lower().replace("_", sign): n for sign in ("", "\\_", "_") for n in names}
        self.pattern = re.compile(trie(sorted({*self.meant, "\0"} - {""})), re.IGNORECASE)
        self.longest = max(map(len, self.meant), default=0)


spellings_of = lru_cache(maxsize=16)(Spellings)


def find(
    text: str, names: Spellings, tools: Tools, quoted: Sequence[int], offset: int = 0
) -> Iterator[UnreadCall]:
    """Yield each name that is followed by arguments. Nothing after its first value is looked at.

    `quoted` holds the start and the end of each quotation, and `text` begins at `offset`.
    """
    for found in names.pattern.finditer(text):
        name, at = names.meant.get(found[0].lower()), found.start()
        if not name or (name.isalpha() and (found[0] != name or text[at - 1 : at].isalnum())):
            continue  # A name that is an ordinary word counts only as it is spelt.
        value = _first_value(text[found.end() : found.end() + REACH], name, tools)
        if value and not bisect_right(quoted, offset + found.end() + value - 1) % 2:
            start = end_of(_CLAUSE, text[max(at - REACH, 0) : at][::-1], 0)
            yield UnreadCall(name, at - start, at, found.end() + value)


def is_notation(text: str, attempt: UnreadCall, *, announced: bool) -> bool:
    """Whether it gives a value, unlike a list of parameters. A sentence must announce it too."""
    before = text[attempt.start : attempt.at].strip()
    value = text[attempt.value : attempt.value + REACH]
    if _NO_VALUE.match(value) or not (announced or _LABELS.fullmatch(before)):
        return False
    if _NAMED.search(before) or before.startswith(("<", "[", "{")):
        return True
    sign, follows_a_word = text[attempt.value - 1], before[-1:].isalnum()
    if sign == ":" and _PLAIN_VALUE.match(value):  # Without a verb, it describes the parameter.
        return follows_a_word and "\n" not in text[attempt.at : attempt.value]
    return (sign == "=" and not follows_a_word) or bool(_CLOSED.match(text, attempt.value - 1))


def result_after(text: str, attempt: UnreadCall, keys: Collection[str]) -> int | None:
    """Return where a result begins that the model has written beside its attempt."""
    start = attempt.value - (text[attempt.value - 1] == '"')
    # What stands before this sign may have been shown already.
    sign = SIGNS.search(text, attempt.value - 1, attempt.at + REACH)
    for found in _RESULT.finditer(text, start):
        if sign and found.lastgroup and found.start() > sign.start() and found["label"] not in keys:
            return found.start()
    return None


def _first_value(after: str, name: str, tools: Tools) -> int:
    """Return where the first value starts in the text after a name, or 0 if none does."""
    if after[:1].isalnum() or after[:1] == "_":
        return 0
    keys = tools.keys_of(name)
    for word in islice(_WORD.finditer(after), _MOST_WORDS):
        if not word["key"]:
            break
        if word["sign"] and word["key"].replace("\\", "") in keys:
            return word.end()
    bracketed = _BRACKETED.match(after)
    return bracketed.end() if bracketed else 0
