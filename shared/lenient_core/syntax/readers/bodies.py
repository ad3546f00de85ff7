"""Reads the body of a call: JSON, Python-style arguments, or tagged values.

Unless a reader says otherwise, the cursor stands at the start of the thing that it reads.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from lenient_core.events import Reason, Repair
from lenient_core.syntax.call_objects import calls_in, guess_name
from lenient_core.syntax.dialects import Dialect
from lenient_core.syntax.lexing.cursor import Cursor, Steps, markers_of
from lenient_core.syntax.lexing.extent import Stop
from lenient_core.syntax.lexing.prefixes import completed
from lenient_core.syntax.lexing.tolerant_json import (
    Unreadable,
    read_json,
    read_python_arguments,
    read_quoted_call,
)
from lenient_core.syntax.raw import MAX_CALLS, Marking, RawCall, Tools
from lenient_core.syntax.readers.grammar import Grammar
from lenient_core.syntax.readers.tagged import HEAD_LIMIT, CutOff, TaggedArguments

Read = Callable[[str], tuple[Any, list[str]]]  # gives a value, and the repairs that it took

IDENTIFIER = re.compile(r"[\w.\\-]*")  # Some models escape each underscore for Markdown.
ITEM_OPENING = re.compile(r"""[\s({"']*""")  # what may stand before the name, in a list of calls
SEPARATORS = re.compile(r"[\s,;]*")
RECEIVERS = ("default_api.", "functions.", "tools.")  # what a call may be written as a method of
_COMMENT = re.compile(r"[^\n]*")
_QUOTES = re.compile("[\"']*")
_STRAY_BRACKETS = re.compile(r"[}\]]*")


@dataclass
class BodyReader:
    cursor: Cursor
    grammar: Grammar
    tools: Tools
    before: Callable[[], str]  # gives the prose before the candidate
    completes: bool = False  # for a preview: a call that is cut off is read as far as it goes
    _fenced: bool = False  # the candidate opened a fence of its own

    def begin(self) -> None:
        self._fenced = False

    def bracketed(self, dialect: Dialect) -> Steps[list[RawCall]]:
        """Read one JSON value that holds calls, or one list of Python-style calls."""
        cursor = self.cursor
        if cursor.text[cursor.pos] == "[":
            with cursor.looking_ahead():
                cursor.pos += 1
                first = yield from cursor.skip()
            if first.isidentifier() or first in ("(", '"', "'"):
                return (yield from self.python_list(dialect))
        body = yield from self.json(None, dialect)
        if body.problem:
            body.name = guess_name(body.raw)
            return [body]
        calls = calls_in(body.args, body.raw, dialect, self.tools)
        if not calls and dialect.marking >= Marking.MARKED:
            if body.args == []:
                return [failed(None, dialect, body.raw, "no_call")]
            detail = 'A call is an object with a "name" and "arguments".'
            return [failed(None, dialect, body.raw, "syntax", detail)]
        for call in calls:
            call.repairs[:0] = body.repairs
        return calls

    def json(self, name: str | None, dialect: Dialect, *, nested: bool = False) -> Steps[RawCall]:
        """Read one JSON value, as the arguments of `name`. If `nested`, a bracket may follow."""
        cursor, start = self.cursor, self.cursor.offset
        stop = yield from self.grammar.extents.skip(cursor)
        finished = False
        if stop is Stop.MARKER:
            marker = yield from cursor.peek(self.grammar.extents.markers)
            finished = marker in self.grammar.finishers or (marker == "```" and self._fenced)
        elif stop is Stop.CLOSED and not nested:
            yield from cursor.skip(_STRAY_BRACKETS)
        read = partial(read_json, finished=finished, bare_words=dialect.bare_words)
        return self._call(name, dialect, cursor.since(start), stop, read)

    def python_list(self, dialect: Dialect) -> Steps[list[RawCall]]:
        """Read `[f(a=1), g()]` or `[[f(a=1)], [g()]]`, which stands or falls as a whole."""
        cursor, start = self.cursor, self.cursor.offset
        calls, depth = list[RawCall](), 0
        while True:
            char, count = (yield from self.skip_comments()), len(calls)
            if char == "[" or (char == "]" and calls):
                cursor.pos += 1
                if not (depth := depth + (1 if char == "[" else -1)):
                    return calls
            elif len((yield from self.python_calls(dialect, calls))) == count:
                return (yield from self._unclosed_list(dialect, calls, start))

    def _unclosed_list(
        self, dialect: Dialect, calls: list[RawCall], start: int
    ) -> Steps[list[RawCall]]:
        cursor = self.cursor
        if not calls and dialect.marking < Marking.MARKED:
            return []
        unfinished = self.completes or len(calls) > MAX_CALLS
        if unfinished or (calls and (yield from cursor.peek(self.grammar.after_body))):
            return calls
        cursor.back_to(start)
        stop = yield from self.grammar.extents.skip(cursor)
        if calls and calls[-1].problem:
            return calls[-1:]
        name, raw = calls[-1].name if calls else None, cursor.since(start)
        return [failed(name, dialect, raw, "cut_off" if stop is Stop.END else "syntax")]

    def skip_comments(self) -> Steps[str]:
        """Consume what may stand between the calls of a list; return the character after it."""
        while (yield from self.cursor.skip(SEPARATORS)) == "#":
            if (yield from self.cursor.skip(_COMMENT, HEAD_LIMIT)) != "\n":
                return "#"
        return (yield from self.cursor.char())

    def python_calls(self, dialect: Dialect, calls: list[RawCall]) -> Steps[list[RawCall]]:
        """Add to `calls` those that follow."""
        cursor = self.cursor
        while len(calls) <= MAX_CALLS and not (calls and calls[-1].problem):
            end = cursor.offset
            yield from cursor.skip(SEPARATORS)
            if not (call := (yield from self.item(dialect))):
                cursor.back_to(end)
                break
            calls.append(call)
        return calls

    def item(self, dialect: Dialect) -> Steps[RawCall | None]:
        """Read `add(a=1)`, `'add'(a=1)`, `'add(a=1)'`, `('add', {...})` or `{'add': {...}}`."""
        cursor, start = self.cursor, self.cursor.offset
        opening = yield from cursor.take(ITEM_OPENING, 32)
        name = yield from cursor.take(IDENTIFIER, HEAD_LIMIT)
        closing = yield from cursor.take(_QUOTES, 1)
        char = (yield from cursor.char()) if name else ""
        if char == "(" and opening == closing:
            return (yield from self.python_call(name, dialect))
        if char == "(" and opening in ("'", '"'):
            cursor.back_to(start)
            stop = yield from self.grammar.extents.skip(cursor, member=True)
            return self._call(name, dialect, cursor.since(start), stop, read_quoted_call)
        if char != (":" if "{" in opening else ","):
            return None
        cursor.pos += 1
        call = yield from self.own_arguments(name, dialect, start)
        if call and opening[:1] in ("(", "{") and (yield from cursor.skip()) in (")", "}"):
            cursor.pos += 1
        return call

    def own_arguments(self, name: str, dialect: Dialect, start: int) -> Steps[RawCall | None]:
        """Read the object that comes next, if it has only keys of the tool `name`."""
        declared = {*self.tools.keys_of(name)}
        if not (declared or name in self.tools) or (yield from self.cursor.skip()) != "{":
            return None
        call = yield from self.json(name, dialect, nested=True)
        call.raw = self.cursor.since(start)
        keys = {key.replace("\\_", "_") for key in call.args or ()}
        return call if keys <= declared and self.tools.resolves(call) else None

    def python_call(self, name: str, dialect: Dialect) -> Steps[RawCall]:
        """Read on from the parenthesis after `name`."""
        cursor, start = self.cursor, self.cursor.offset
        printed = False
        if name == "print" and name not in self.tools:  # Gemma writes print(add(a=1)).
            cursor.pos += 1
            inner = yield from cursor.take(IDENTIFIER, HEAD_LIMIT)
            printed = bool(inner) and (yield from cursor.char()) == "("
            name, start = (inner, cursor.offset) if printed else (name, start)
            cursor.back_to(start)
        stop = yield from self.grammar.extents.skip(cursor)
        is_method = name.startswith(RECEIVERS) and name not in self.tools
        meant = name.partition(".")[2] if is_method else name
        call = self._call(meant, dialect, cursor.since(start), stop, read_python_arguments)
        call.raw = name + call.raw
        if printed and (yield from cursor.char()) == ")":
            cursor.pos += 1
        return call

    def tagged(self, name: str, dialect: Dialect, start: int) -> Steps[RawCall]:
        cursor = self.cursor
        reader = TaggedArguments(cursor, self.grammar, dialect, self.tools.keys_of(name))
        try:
            args = yield from reader.read()
        except CutOff:
            if self.completes:
                return RawCall(name, reader.so_far(), dialect.name, "", dialect.marking)
            return failed(name, dialect, cursor.since(start), "cut_off")
        except Unreadable as error:
            yield from cursor.find(markers_of(*dialect.markers))
            return failed(name, dialect, cursor.since(start), error.reason, str(error))
        return RawCall(name, args, dialect.name, cursor.since(start), dialect.marking)

    def _call(
        self, name: str | None, dialect: Dialect, raw: str, stop: Stop, read: Read
    ) -> RawCall:
        """Read the arguments in `raw`, which ended for the reason `stop`."""
        if stop is Stop.DEEP:
            return failed(name, dialect, raw, "too_deep")
        if stop is Stop.END and not self.completes:
            closed = raw.rstrip().endswith((*dialect.closers, *self.grammar.endings))
            if closed and not self.cursor.truncated:
                return failed(name, dialect, raw, "syntax", "A string has no closing quote.")
            return failed(name, dialect, raw, "cut_off")
        try:
            args, kinds = read(completed(raw) if stop is Stop.END else raw)
        except Unreadable as error:
            return failed(name, dialect, raw, error.reason, str(error))
        return RawCall(name, args, dialect.name, raw, dialect.marking, [*map(Repair, kinds)])


def failed(
    name: str | None, dialect: Dialect, raw: str, problem: Reason, detail: str = ""
) -> RawCall:
    return RawCall(name, None, dialect.name, raw, dialect.marking, problem=problem, detail=detail)
