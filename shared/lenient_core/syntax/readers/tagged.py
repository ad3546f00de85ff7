"""Reads arguments that stand between tags. A marker inside a value is part of the value."""

import html
import re
from collections.abc import Collection
from typing import Any

from lenient_core.syntax.dialects import Dialect
from lenient_core.syntax.lexing.cursor import Cursor, Markers, Steps
from lenient_core.syntax.lexing.prefixes import OPEN
from lenient_core.syntax.lexing.tolerant_json import Unreadable, put, read_json
from lenient_core.syntax.raw import MAX_DEPTH, Untyped
from lenient_core.syntax.readers.grammar import Grammar

HEAD_LIMIT = 256
_STATED_TYPE = re.compile(r'\s(?:string|type)="(\w+)"')
NO_CLEAR_END = "It is not clear where an argument's value ends."
_INDENTED = "Write each value as it is, with no indentation for the tags around it."
_MISMATCHED = "The tags of a nested argument do not match, or text stands between them."
_INDENT = re.compile(r"\n([ \t]+)\Z")
# The line break that a dialect sets at either edge of a value, with any stray space beside the tag.
_FIRST_BREAK, _LAST_BREAK = re.compile(r"[ \t]*\r?\n"), re.compile(r"\r?\n([ \t]*)\Z")
_TAG_END = Markers([">"])
_LAST_TAG = re.compile(r"(?:<[\\/ ]*|(?<=\n)/)(\w[\w.-]*)[/ ]*>\Z")
_REST_OF_TAG = re.compile(r"""[\w/= "'.-]*""")
_CDATA_START, _CDATA_END = Markers(["<![CDATA["]), Markers(["]]>"])
_CDATA = re.compile(r"\s*<!\[CDATA\[(.*)\]\]>\s*", re.DOTALL)


class CutOff(Exception):
    """The input ended inside the call."""


class TaggedArguments:
    def __init__(
        self, cursor: Cursor, grammar: Grammar, dialect: Dialect, declared: Collection[str]
    ) -> None:
        self._cursor = cursor
        self._grammar = grammar
        self._dialect = dialect
        self._markers = grammar.tagged(dialect)
        self._tags = self._markers.tags
        self._declared = declared
        self._args: dict[str, Any] = {}
        self._margin: str | None = None  # by which the values are indented, if their tags are
        self._open: tuple[str, int] | None = None  # the key being read, and where its value starts

    def read(self) -> Steps[dict[str, Any]]:
        """Read up to the marker that ends the call, and leave that marker unread."""
        cursor = self._cursor
        while True:
            yield from cursor.skip()
            marker = yield from cursor.peek(self._markers.structure)
            if not (yield from self._opens_argument(marker)):
                break
            indent = _INDENT.search(cursor.since(cursor.offset - HEAD_LIMIT))
            cursor.pos += len(marker)
            head = yield from self._read_head()
            key = html.unescape(head["key"])
            self._open = key, cursor.offset
            value = yield from self._read_value(key)
            self._open = None
            value = self._bare(value, indent[1] if indent else "")
            put(self._args, key, self._typed(value, head[0]))
        if marker in self._tags.openers or not marker:  # Only the end of the input is left.
            whole = self._at_partial_closer() or cursor.pos == len(cursor.text)
            cursor.pos = len(cursor.text)
            if cursor.truncated or not whole:
                raise CutOff
        return self._args

    def so_far(self) -> dict[str, Any]:
        """After `CutOff`, return the arguments, with as much of the last as is surely its own."""
        if not self._open:
            return self._args
        key, start = self._open
        value, ends = self._cursor.since(start), self._markers.in_value
        if self._tags.cdata:
            if value in _CDATA_START.prefixes:
                return self._args
            value = value.removeprefix("<![CDATA[")
        tail = range(max(len(value) - ends.longest, 0), len(value) + 1)
        value = value[: next(at for at in tail if value[at:] in ends.prefixes)]
        if self._tags.cdata:
            value = value.removesuffix("]]>").rstrip("]")
        if self._tags.padded:
            value = value.removeprefix("\r").removeprefix("\n").rstrip("\r\n")
        if self._tags.elements:
            value = value.partition(self._tags.openers[0])[0]
        return self._args | {key: Untyped(value + OPEN)}

    def _at_partial_closer(self) -> bool:
        cursor = self._cursor
        rest = cursor.text[cursor.pos : cursor.pos + self._markers.structure.longest]
        return (
            cursor.ended
            and any(closer.startswith(rest) for closer in self._grammar.closers)
            and not any(opener.startswith(rest) for opener in self._tags.openers)
        )

    def _opens_argument(self, marker: str) -> Steps[bool]:
        if marker in self._tags.openers:
            return not self._at_partial_closer()
        if marker not in self._dialect.openers or self._tags.key_end == ">":
            return False
        with self._cursor.looking_ahead():  # GLM may write the call's opener in place of a key's.
            self._cursor.pos += len(marker)
            return (yield from self._opens_unused_key(""))

    def _read_head(self) -> Steps[re.Match[str]]:
        cursor, start = self._cursor, self._cursor.offset
        end = yield from cursor.find(self._markers.key_end, HEAD_LIMIT)
        if not end and not (yield from cursor.char()):
            raise CutOff
        head = self._markers.key.fullmatch(cursor.since(start))
        # The end of the line stands in for a lost `>`, but only after a declared key.
        if not end or not head or (end.isspace() and head["key"] not in self._declared):
            raise Unreadable("An argument's tag has no readable key.")
        cursor.pos += len(end.strip())
        return head

    def _read_value(self, key: str) -> Steps[str]:
        cursor, start = self._cursor, self._cursor.offset
        quoted_calls = 0  # Whole calls inside the value, as in a file that documents the format.
        passed_markup = False  # A value that holds markup must end with its own closer.
        while self._tags.cdata and (yield from cursor.accept(_CDATA_START)):
            yield from cursor.find(_CDATA_END)
            yield from cursor.accept(_CDATA_END)
        while marker := (yield from cursor.find(self._markers.in_value)):
            at = cursor.offset
            line_start = cursor.since(at - 1) == "\n"
            cursor.pos += len(marker)
            if marker in self._grammar.dialects:
                quoted_calls += yield from self._opens_call()
                passed_markup = True
            elif quoted_calls:
                quoted_calls -= marker in self._dialect.closers
            elif marker in self._tags.closers:
                if (yield from self._closes_value(key, line_start)):
                    return self._closed(cursor.since(start)[: at - start])
                passed_markup = True
            elif marker in self._markers.bent:
                if not passed_markup and (yield from self._is_bent_closer(marker, start)):
                    return cursor.since(start)[: at - start]
                passed_markup = True
            elif (yield from self._ends_value(marker, key, line_start)):
                if passed_markup:
                    raise Unreadable(NO_CLEAR_END)
                cursor.back_to(at)
                return self._unclosed(cursor.since(start), key, marker)
            cursor.back_to(at + len(marker))
        raise CutOff

    def _is_bent_closer(self, stem: str, start: int) -> Steps[bool]:
        """Consume the rest of a tag such as `</parameter/>`, and say whether it ends the value."""
        cursor = self._cursor
        if stem.replace("/", "") in cursor.since(start):
            return False  # It closes an element inside the value.
        yield from cursor.skip(_REST_OF_TAG, HEAD_LIMIT)
        yield from cursor.accept(_TAG_END)
        yield from cursor.skip()
        with cursor.looking_ahead():
            following = yield from cursor.accept(self._markers.structure)
            ends_call = following in self._dialect.closers and (yield from self._closes_call(True))
        return ends_call or following in self._tags.openers

    def _closed(self, value: str) -> str:
        """Return a value that had its closer, unless it ends in a misspelt closer as well."""
        tag = _LAST_TAG.search(value.rstrip()[-HEAD_LIMIT:])
        is_bent = tag and tag[0] not in self._tags.closers and f"<{tag[1]}" not in value
        if tag and is_bent and f"</{tag[1]}".startswith((*self._markers.bent,)):
            raise Unreadable(NO_CLEAR_END)
        return value

    def _unclosed(self, value: str, key: str, following: str) -> str:
        """Return a value that had no closer. A lone tag at its end may have been meant for one."""
        tag = _LAST_TAG.search(value.rstrip()[-HEAD_LIMIT:])
        kept = value.rstrip().removesuffix(tag[0]) if tag else ""
        if not tag or (tag[1] != key and f"<{tag[1]}" in kept):
            return value if self._tags.padded else value.removesuffix("\n").removesuffix("\r")
        if tag[0] != f"</{key}>" or f"<{key}" in kept or following not in self._tags.openers:
            raise Unreadable(NO_CLEAR_END)
        return kept

    def _opens_call(self) -> Steps[bool]:
        start = self._cursor.offset
        marker = yield from self._cursor.find(self._markers.in_value, HEAD_LIMIT)
        head = self._cursor.since(start).strip()
        return marker in self._tags.openers and bool(self._dialect.head_pattern.fullmatch(head))

    def _closes_value(self, key: str, line_start: bool) -> Steps[bool]:
        """Consume the rest of a closer, and say whether structure or the end comes next."""
        cursor = self._cursor
        if self._tags.elements:
            start = cursor.offset
            yield from cursor.find(_TAG_END, HEAD_LIMIT)
            if cursor.since(start) != key or not (yield from cursor.accept(_TAG_END)):
                return False
        yield from cursor.skip()
        doubled = (yield from cursor.peek(self._markers.in_value)) in self._tags.closers
        if doubled and line_start and self._tags.padded:
            raise Unreadable(NO_CLEAR_END)  # Is the second a stray, or the end?
        marker = yield from cursor.peek(self._markers.structure)
        return bool(marker) or cursor.within(self._markers.structure)

    def _ends_value(self, marker: str, key: str, line_start: bool) -> Steps[bool]:
        """Whether the next argument or the end of the call stands where a closer was due."""
        if marker not in self._tags.openers:
            return (yield from self._closes_call(line_start))
        if not (yield from self._opens_unused_key(key)):
            return False
        if not line_start and self._tags.key_end != ">":  # Several tags in a row are no accident.
            raise Unreadable(NO_CLEAR_END)
        return line_start

    def _opens_unused_key(self, current: str) -> Steps[bool]:
        try:
            key = (yield from self._read_head())["key"]
        except (Unreadable, CutOff):
            return False
        unused = key in self._declared and key != current and key not in self._args
        return unused and not self._tags.elements

    def _closes_call(self, line_start: bool) -> Steps[bool]:
        """Whether the call's closer also ends this value, whose own closer was left out."""
        cursor, closers = self._cursor, 1
        while (yield from cursor.skip()) and closers < 4:
            if (yield from cursor.peek(self._markers.in_value)) in self._tags.closers:
                return False
            marker = yield from cursor.accept(self._markers.structure)
            if marker not in self._grammar.finishers:
                another = marker in self._grammar.dialects or marker in self._grammar.results
                return another or (line_start and closers > 1)
            closers += 1
        return closers < 4 and not cursor.truncated

    def _bare(self, value: str, indent: str) -> str:
        """Return a value without the layout around it. `indent` is that of its opening tag."""
        first = _FIRST_BREAK.match(value)
        last = _LAST_BREAK.search(value, max(len(value) - HEAD_LIMIT, 0))
        if first and last and indent and last[1] == indent and not self._tags.elements:
            return self._dedented(value[first.end() : last.start()], indent)
        if not self._tags.padded:
            return value
        value = value[first.end() if first else 0 : last.start() if last else None]
        starts_spaced = not first and value[:1] == " " and value[1:2].strip()
        ends_spaced = (first or starts_spaced) and not last and value[-2:-1].strip()
        value = value[1:] if starts_spaced else value
        return value.removesuffix(" ") if ends_spaced else value

    def _dedented(self, value: str, indent: str) -> str:
        """Remove the margin, which the first value shows if it is a single line."""
        if not value.strip():
            return ""
        if self._margin is None:
            self._margin = value[: len(value) - len(value.lstrip(" \t"))]
            if self._margin and ("\n" in value or len(self._margin) > 2 * len(indent)):
                raise Unreadable(_INDENTED)
        lines = value.split("\n")
        if not all(line.startswith(self._margin) for line in lines if line.strip()):
            raise Unreadable(_INDENTED)
        return "\n".join(line.removeprefix(self._margin) for line in lines)

    def _typed(self, value: str, head: str) -> Any:
        if self._tags.cdata and (wrapped := _CDATA.fullmatch(value)):
            return Untyped(wrapped[1].replace("]]><![CDATA[", ""))
        if self._tags.elements:
            return elements(value, self._tags.openers[0], 0)
        stated = _STATED_TYPE.search(head)
        if not stated:
            return Untyped(value)
        if stated[1] in ("true", "string"):
            return value
        try:
            return read_json(value)[0]
        except Unreadable:
            return Untyped(value)


def elements(value: str, opener: str, depth: int) -> Any:
    """Read nested elements as an object, or as an array if they are all `item`."""
    if opener not in value:
        return Untyped(value)
    children: list[tuple[str, Any]] = []
    open_keys: list[tuple[str, int]] = []
    end = 0  # of the last child
    for tag in re.finditer(re.escape(opener) + r"(/?)([^<>]+)>", value):
        if not open_keys and value[end : tag.start()].strip():
            raise Unreadable(_MISMATCHED)
        if not tag[1]:
            open_keys.append((tag[2], tag.end()))
        elif not open_keys or open_keys[-1][0] != tag[2] or depth + len(open_keys) > MAX_DEPTH:
            raise Unreadable(_MISMATCHED)
        else:
            key, start = open_keys.pop()
            if not open_keys:
                children.append((key, elements(value[start : tag.start()], opener, depth + 1)))
                end = tag.end()
    if value[end:].strip():
        raise Unreadable(_MISMATCHED)
    if all(key == "item" for key, _ in children):
        return [child for _, child in children]
    members: dict[str, Any] = {}
    for key, child in children:
        put(members, key, child)
    return members
