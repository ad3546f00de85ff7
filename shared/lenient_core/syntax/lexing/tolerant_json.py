"""Reads JSON as models write it, and Python-style arguments, without evaluating anything.

Well-formed strings are copied untouched, and each repair is named. Text that could be read in two
ways, such as a key that is given twice, is refused.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

from lenient_core.events import Reason
from lenient_core.syntax.lexing.cursor import SPACE, end_of, trie
from lenient_core.syntax.lexing.extent import GEMMA_QUOTE, QUOTES
from lenient_core.syntax.raw import LIMITS, MAX_DEPTH, Spelled

_FILLER = re.compile(r"(?P<comment>(?://|#)[^\n]*|/\*.*?\*/)|(?P<stray_escape>\\[nrt])", re.DOTALL)
_QUOTE = re.compile(f"([rR]?)({trie(sorted(QUOTES))})")
_STRINGS = {
    quote: re.compile(rf"((?:[^{end[0]}\\]++|\\.|(?!{end}){end[0]})*+){end}", re.DOTALL)
    for quote, end in QUOTES.items()
    if quote[0] != "<"
}
_ESCAPE = re.compile(
    r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.S
)
# A whole string, in which "C:\temp\new.txt" means no tab and no line break.
_MANGLED_PATH = (
    r"(?:[C-Hc-h]:|\.\.?)(?:\\\\[\w .-]+)*(?:\\[ntrbf][\w .-]*\w)+"
    r"|[\w-]++(?=[^\s]{0,200}\\[trbf]\w)(?:\\[ntrbf][\w-]+){2,}\.[a-z]{1,4}"
)
_PATH_BODY, _QUOTED_PATH = re.compile(_MANGLED_PATH), re.compile(f'"(?:{_MANGLED_PATH})"')
_PATH_STEP = re.compile(r"\\[ntrbf][\w .-]")  # Each such path holds one, and this is quick to find.
_ELISION = re.compile(
    r"\.\.|…|\b(?:etc|usw|so on|rest|remaining|more|others?|omitted|todo)\b|等|省略", re.I
)
_LONE_BACKSLASH = "A string has a lone backslash. Write each backslash as two."
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\\": "\\"}
_SURROGATES = re.compile("[\ud800-\udbff][\udc00-\udfff]")
_BARE_KEY = re.compile(r"""[^\s:,{}\[\]"'<][^:,{}\[\]"'<\n]*""")
_BARE_VALUE = re.compile(
    r"""(?:[^,{}\[\]()\n#<\\/]++|/(?![/*]))*+(?=[,}\])\n#\\]|//|/\*|<\|"\|>|\Z)"""
)
_BARE_WORDS = re.compile(r"\w[\w .:@/+-]*")
# Gemma's members drift from `a:1,b:2` to `a=1 b=2`. Only after a number is a lost comma certain.
_BARE_MEMBER = re.compile(r""""?(\w[\w-]*)"?\s*[:=]""")
_BEFORE_MEMBER = re.compile(
    r"""(?:-?[\d.]+|true|false)(?= +[a-z_]\w*[:=](?:[<"'\[{\d]|true|false))"""
)
_HOLDS_MEMBER = re.compile(r" (?!https?:)[a-z_]\w*:\S|:\Z")
_KEYWORD = re.compile(r"""(["']?)(?P<key>\w[\w\\-]*)\1\s*(?:=|:\s|(?<!\d):)""")
_PYTHON_NUMBER = re.compile(r"[+-]?(?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)?")
_LITERALS = {"true": True, "false": False, "null": None}
_PYTHON_LITERALS = {"True": True, "False": False, "None": None}
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class Unreadable(ValueError):
    """The text has no single reading. The message is meant for the model."""

    reason: Reason = "syntax"


class TooDeep(Unreadable):
    reason = "too_deep"


def read_json(
    text: str, *, finished: bool = False, bare_words: bool = False, literal: bool = False
) -> tuple[Any, list[str]]:
    """Return the value, and the kinds of repair that it took.

    `finished` says that a closing marker followed, so brackets left open were only forgotten.
    `literal` takes valid JSON at its word, as any client does, even if it looks like a slip.
    """
    if literal or not ("\\" in text and _PATH_STEP.search(text) and _QUOTED_PATH.search(text)):
        with suppress(ValueError, RecursionError):
            return _STANDARD.decode(text), []
    reader = _Reader(text, finished=finished, bare_words=bare_words)
    value = reader.value()
    reader.end()
    own = {"bare_key", "quotes"} if bare_words else set()
    return value, [kind for kind in reader.repairs if kind not in own]


def read_python_arguments(text: str) -> tuple[Any, list[str]]:
    """Read `(a=1, b="x")` as a dict, and `("x")` as its one value. Python's ways are no repair."""
    reader = _Reader(text, python=True)
    arguments = reader.arguments()
    reader.end()
    return arguments, []


def read_quoted_call(text: str) -> tuple[Any, list[str]]:
    """Read the arguments in `'add(a=1)'`."""
    return read_python_arguments("(" + read_json(text)[0].partition("(")[2])


def put(members: dict[str, Any], key: str, value: Any) -> None:
    if key in members and repr(members[key]) != repr(value):
        raise Unreadable(f"The key {key!r} is given twice, with different values.")
    members[key] = value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise Unreadable
    return members


def _refuse_constant(word: str) -> NoReturn:
    raise Unreadable


_STANDARD = json.JSONDecoder(
    object_pairs_hook=_without_repeats, parse_float=Spelled, parse_constant=_refuse_constant
)


@dataclass
class _Reader:
    text: str
    finished: bool = False
    bare_words: bool = False
    python: bool = False
    pos: int = 0
    depth: int = 0
    repairs: dict[str, None] = field(default_factory=dict)  # an ordered set

    def value(self) -> Any:
        char = self._next()
        if char == "{":
            members: dict[str, Any] = {}
            while self._more(members, "}"):
                put(members, self._key(), self.value())
            return members
        if char == "[" or (char == "(" and not self.bare_words):
            return self._items("]" if char == "[" else ")")
        string = self._string()
        return self._word() if string is None else string

    def _items(self, closer: str) -> Any:
        items: list[Any] = []
        is_list = closer == "]"
        while self._more(items, closer):
            items.append(self.value())
            is_list = is_list or self._next() == ","  # (1,) is a tuple, but (1) is a number.
        if closer == ")":
            self.repairs["python_literal"] = None
        return items if is_list or not items else items[0]

    def arguments(self) -> Any:
        given: list[Any] = []
        named: dict[str, Any] = {}
        while self._more(given, ")"):
            keyword = _KEYWORD.match(self.text, self.pos)
            self.pos = keyword.end() if keyword else self.pos
            given.append(self.value())
            if keyword:
                put(named, keyword["key"], given[-1])
        if len(given) == len(named):
            return named
        if len(given) == 1:
            return given[0]
        raise Unreadable("Give each argument once, by its name.")

    def end(self) -> None:
        while self._next() in ("}", "]"):
            self.repairs["stray_closer"] = None
            self.pos += 1
        if self._next():
            self._fail("nothing more")

    def _more(self, so_far: dict[str, Any] | list[Any], closer: str) -> bool:
        """Step over the bracket or comma before an item; return False after the last item."""
        if not so_far:
            self.pos += 1
            self.depth += 1
            if self.depth > MAX_DEPTH + 3:
                raise TooDeep(LIMITS["too_deep"])
            if self._next() != closer:
                return True
        elif self._next() == ",":
            self.pos += 1
            if self._next() != closer:
                return True
            self.repairs["trailing_comma"] = None
        elif self.bare_words and closer == "}" and _BARE_MEMBER.match(self.text, self.pos):
            self.repairs["missing_comma"] = None
            return True
        self._close(closer)
        self.depth -= 1
        return False

    def _close(self, closer: str) -> None:
        while closer == "}" and self._next() == "]" and self._only_closers_left():
            self.repairs["stray_closer"] = None
            self.pos += 1
        if self._next() == closer:
            self.pos += 1
        elif self.finished and "comment" not in self.repairs and self._only_closers_left():
            self.repairs["missing_closer"] = None
        else:
            self._fail(f"a comma or {closer}")

    def _only_closers_left(self) -> bool:
        rest = self.text[self.pos : self.pos + 1024]
        return len(rest) < 1024 and not rest.replace("}", "").replace("]", "").strip()

    def _key(self) -> str:
        if self.bare_words and (member := _BARE_MEMBER.match(self.text, self.pos)):
            self.pos = member.end()
            return member[1]
        key = self._string()
        if key is None:
            match = _BARE_KEY.match(self.text, self.pos)
            if not match:
                self._fail("a key in double quotes")
            self.repairs["bare_key"] = None
            key, self.pos = match[0].rstrip(), match.end()
        if self._next() != ":":
            self._fail("a colon")
        self.pos += 1
        return key

    def _string(self) -> str | None:
        opening = _QUOTE.match(self.text, self.pos)
        if not opening or (opening[1] and not self.python):
            return None
        quote, start = opening[2], opening.end()
        if quote != '"':
            self.repairs["quotes"] = None
        if quote not in _STRINGS:
            end = self.text.find(quote, start)
            if end < 0:
                self._fail("a string that ends")
            self.pos = end + len(quote)
            return self.text[start:end]
        match = _STRINGS[quote].match(self.text, start)
        if not match:
            self._fail("a string that ends")
        self.pos = match.end()
        if "\n" in match[1] or "\t" in match[1]:
            self.repairs["raw_newline"] = None
        return match[1] if opening[1] else self._unescape(match[1], self.python or quote != '"')

    def _unescape(self, body: str, python: bool) -> str:
        invalid = doubtful = False

        def replace(escape: re.Match[str]) -> str:
            nonlocal invalid, doubtful
            code = escape[1]
            if code == '"' or code == ("'" if python else "/"):
                return code
            if code == "'" and body.count("'") == body.count("\\'"):  # Not the shell's '\''.
                self.repairs["invalid_escape"] = None
                return code
            if code in _CONTROLS or (len(code) > 1 and (python or code[0] == "u")):
                doubtful = True
                return _CONTROLS.get(code) or chr(int(code[1:], 16))
            invalid = True
            return escape[0]

        text = _ESCAPE.sub(replace, body)
        if doubtful and (invalid or _PATH_BODY.fullmatch(body)):  # In C:\new, is \n a newline?
            raise Unreadable(_LONE_BACKSLASH)
        if invalid:
            self.repairs["invalid_escape"] = None
        return _SURROGATES.sub(
            lambda p: p[0].encode("utf-16", "surrogatepass").decode("utf-16"), text
        )

    def _word(self) -> Any:
        match = _BEFORE_MEMBER.match(self.text, self.pos) if self.bare_words else None
        match = match or _BARE_VALUE.match(self.text, self.pos)
        word = match[0].strip() if match else ""
        value = self._scalar(word)
        self.pos += len(word)
        if self.bare_words and self.text.startswith(GEMMA_QUOTE, self.pos):  # Its opener was lost.
            self.pos += len(GEMMA_QUOTE)
            return word
        return value

    def _scalar(self, word: str) -> Any:
        if word in _PYTHON_LITERALS:
            self.repairs["python_literal"] = None
            return _PYTHON_LITERALS[word]
        if word in _LITERALS:
            return _LITERALS[word]
        if (number := NUMBER.fullmatch(word)) and len(word) < 4000:
            return Spelled(word) if number.lastindex else int(word)
        if self.python and _PYTHON_NUMBER.fullmatch(word):
            return Spelled(word)
        if not (self.bare_words and _BARE_WORDS.fullmatch(word)) or _HOLDS_MEMBER.search(word):
            self._fail("a value: a string in double quotes, a number, true, false or null")
        return word

    def _next(self) -> str:
        """Step over white space and comments, and return the character after them."""
        while True:
            self.pos = end_of(SPACE, self.text, self.pos)
            filler = _FILLER.match(self.text, self.pos)
            if not filler:
                return self.text[self.pos : self.pos + 1]
            if filler["comment"] and self._is_inside_value(filler["comment"]):
                raise Unreadable("A quote inside a string must be written with a backslash.")
            if filler["comment"] and self._stands_for_items(filler):
                raise Unreadable("A comment stands where values are missing. Write them all out.")
            self.repairs[str(filler.lastgroup)] = None
            self.pos = filler.end()

    def _stands_for_items(self, comment: re.Match[str]) -> bool:
        """Whether a comment says that more follows, or stands where a list's next item is due."""
        before = self.text[max(self.pos - 80, 0) : self.pos].rstrip()
        after = end_of(SPACE, self.text, comment.end())
        apart = before.endswith((",", "[")) or comment[0].startswith("/*")
        item_due = apart and self.text.startswith("]", after)
        return item_due or bool(_ELISION.search(comment[0]))

    def _is_inside_value(self, comment: str) -> bool:
        """Whether a seeming comment may be the rest of a value, as in "grep "#include" a.c"."""
        before = self.text[max(self.pos - 8, 0) : self.pos]
        before = before.rstrip(" ") if '"' in comment else before
        return self.bare_words or before.endswith(('"', "'")) or bool(comment.count('"') % 2)

    def _fail(self, wanted: str) -> NoReturn:
        raise Unreadable(f"At character {self.pos + 1} there should be {wanted}.")
