"""Reads the body of a call: JSON, Python-style arguments, or tagged values.

Unless a reader says otherwise, the cursor stands at the start of the thing that it reads.
"""

import re
from typing import TYPE_CHECKING

from lenient_core.events import Reason, Repair
from lenient_core.parsing.call_objects import calls_in, guess_name
from lenient_core.parsing.dialects import Dialect
from lenient_core.parsing.raw import MAX_CALLS, Marking, RawCall, Tools
from lenient_core.parsing.syntax.cursor import Cursor, Markers, Steps
from lenient_core.parsing.syntax.extent import Stop
from lenient_core.parsing.syntax.prefixes import completed
from lenient_core.parsing.syntax.tolerant_json import (
    Unreadable,
    read_json,
    read_python_arguments,
    read_standard,
)
from lenient_core.parsing.tagged import HEAD_LIMIT, CutOff, TaggedArguments

if TYPE_CHECKING:
    from lenient_core.parsing.grammar import Grammar

IDENTIFIER = re.compile(r"[\w.-]*")
SEPARATORS = re.compile(r"[\s,;]*")
RECEIVERS = ("default_api.", "functions.", "tools.")  # what a call may be written as a method of
_STRAY_BRACKETS = re.compile(r"[}\]]*")


class BodyReader:
    def __init__(self, cursor: Cursor, grammar: "Grammar", tools: Tools) -> None:
        self.cursor = cursor
        self.grammar = grammar
        self.tools = tools
        self.completes = False  # for a preview: a call that is cut off is read as far as it goes
        self._fenced = False  # the candidate opened a fence of its own

    def begin(self) -> None:
        self._fenced = False

    def bracketed(self, dialect: Dialect) -> Steps[list[RawCall]]:
        """Read one JSON value that holds calls, or one list of Python-style calls."""
        cursor, start = self.cursor, self.cursor.offset
        if cursor.text[cursor.pos] == "[":
            cursor.pos += 1
            if (yield from cursor.skip()).isidentifier():
                return (yield from self.python_list(dialect, start))
            cursor.back_to(start)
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

    def json(self, name: str | None, dialect: Dialect) -> Steps[RawCall]:
        """Read one JSON value, as the arguments of `name`."""
        cursor, start = self.cursor, self.cursor.offset
        if (standard := read_standard(cursor.text, cursor.pos)) is not None:
            value, raw = standard
            cursor.pos += len(raw)
            return RawCall(name, value, dialect.name, raw, dialect.marking)
        stop = yield from self.grammar.extents.skip(cursor)
        finished = False
        if stop is Stop.MARKER:
            marker = yield from cursor.peek(self.grammar.extents.markers)
            finished = marker in self.grammar.finishers or (marker == "```" and self._fenced)
        elif stop is Stop.CLOSED:
            yield from cursor.skip(_STRAY_BRACKETS)
        raw = cursor.since(start)
        if stop is Stop.END and self.completes:
            raw = completed(raw)
        elif stop in (Stop.END, Stop.DEEP):
            return self._unfinished(name, dialect, raw, stop)
        try:
            value, kinds = read_json(raw, finished=finished, bare_words=dialect.bare_words)
        except Unreadable as error:
            return _unreadable(name, dialect, raw, error)
        return RawCall(name, value, dialect.name, raw, dialect.marking, [*map(Repair, kinds)])

    def python_list(self, dialect: Dialect, start: int) -> Steps[list[RawCall]]:
        """Read on from the first name in `[f(a=1), g()]`. It stands or falls as a whole."""
        cursor = self.cursor
        calls = yield from self.python_calls(dialect)
        if not calls and dialect.marking < Marking.MARKED:
            cursor.back_to(start + 1)
            return []
        name = calls[-1].name if calls else None
        char = yield from cursor.skip(SEPARATORS)
        if char == "]" and calls:
            cursor.pos += 1
        elif not calls or not (yield from cursor.peek(self.grammar.after_body)):
            if (
                self.completes
                or len(calls) > MAX_CALLS
                or (calls and calls[-1].problem == "too_deep")
            ):
                return calls
            at_end = not (yield from cursor.skip(IDENTIFIER))
            return [failed(name, dialect, cursor.since(start), "cut_off" if at_end else "syntax")]
        return calls

    def python_calls(self, dialect: Dialect) -> Steps[list[RawCall]]:
        cursor, calls = self.cursor, list[RawCall]()
        while len(calls) <= MAX_CALLS and not (calls and calls[-1].problem):
            end = cursor.offset
            yield from cursor.skip(SEPARATORS)
            name = yield from cursor.take(IDENTIFIER, HEAD_LIMIT)
            if not name or (yield from cursor.char()) != "(":
                cursor.back_to(end)
                break
            calls.append((yield from self.python_call(name, dialect)))
        return calls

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
        arguments = cursor.since(start)
        raw, name = name + arguments, name if name in self.tools else _without_receiver(name)
        if printed and (yield from cursor.char()) == ")":
            cursor.pos += 1
        if stop is Stop.END and self.completes:
            arguments = completed(arguments)
        elif stop in (Stop.END, Stop.DEEP):
            return self._unfinished(name, dialect, raw, stop)
        try:
            args = read_python_arguments(arguments)
        except Unreadable as error:
            return _unreadable(name, dialect, raw, error)
        return RawCall(name, args, dialect.name, raw, dialect.marking)

    def tagged(self, name: str, dialect: Dialect, start: int) -> Steps[RawCall]:
        assert dialect.tags
        cursor, markers = self.cursor, self.grammar.tagged(dialect)
        reader = TaggedArguments(cursor, self.grammar, dialect, markers, self.tools.keys_of(name))
        try:
            args = yield from reader.read()
        except CutOff:
            if self.completes:
                return RawCall(name, reader.so_far(), dialect.name, "", dialect.marking)
            return failed(name, dialect, cursor.since(start), "cut_off")
        except Unreadable as error:
            yield from cursor.find(Markers(dialect.markers))
            return _unreadable(name, dialect, cursor.since(start), error)
        return RawCall(name, args, dialect.name, cursor.since(start), dialect.marking)

    def _unfinished(self, name: str | None, dialect: Dialect, raw: str, stop: Stop) -> RawCall:
        if stop is Stop.DEEP:
            return failed(name, dialect, raw, "too_deep")
        if not self.cursor.truncated and raw.rstrip().endswith(
            (*dialect.closers, *self.grammar.endings)
        ):
            return failed(name, dialect, raw, "syntax", "A string has no closing quote.")
        return failed(name, dialect, raw, "cut_off")


def _without_receiver(name: str) -> str:
    return name.partition(".")[2] if name.startswith(RECEIVERS) else name


def failed(
    name: str | None, dialect: Dialect, raw: str, problem: Reason, detail: str = ""
) -> RawCall:
    return RawCall(name, None, dialect.name, raw, dialect.marking, problem=problem, detail=detail)


def _unreadable(name: str | None, dialect: Dialect, raw: str, error: Unreadable) -> RawCall:
    return failed(name, dialect, raw, error.reason, str(error))
