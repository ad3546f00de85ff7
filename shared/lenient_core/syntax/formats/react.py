"""ReAct: `Action: name`, then `Action Input: arguments`."""

import re
from dataclasses import replace

from lenient_core.syntax.dialects import Dialect
from lenient_core.syntax.lexing.cursor import INDENT, Cursor, Markers, Steps
from lenient_core.syntax.raw import RawCall
from lenient_core.syntax.readers.bodies import IDENTIFIER
from lenient_core.syntax.readers.calls import CallReader
from lenient_core.syntax.tokens import OBSERVATION

ACTION = ("Action:", "**Action:**", "**Action**:")

_OBSERVATION = Markers(OBSERVATION)
_ACTION_NAME = re.compile(r"[^\n{(]*")
_INPUT = Markers(
    label.format(gap)
    for label in ("Action{}Input:", "Action{}input:", "**Action{}Input:**", "**Action{}Input**:")
    for gap in " \xa0_"
)
_INPUT_ENDS = Markers(
    ["\n\n", "\n\r\n", "\n```", "\nThought", *(f"\n{m}" for m in (*OBSERVATION, *ACTION))]
)


def read(reader: CallReader, dialect: Dialect, opener: str) -> Steps[list[RawCall]]:
    cursor, after_label = reader.cursor, reader.cursor.offset
    start = after_label - len(opener)
    if (yield from reader.skip_fence()) == "{":
        return (yield from reader.envelope(dialect))
    name = (yield from cursor.take(_ACTION_NAME, 100)).strip()
    if (yield from cursor.char()) == "(" and IDENTIFIER.fullmatch(name):
        return [(yield from reader.python_call(name, dialect))]
    yield from cursor.skip()
    if name in reader.tools and (yield from cursor.peek(_OBSERVATION)):
        return [RawCall(name, {}, dialect.name, cursor.since(start), dialect.marking)]
    if not (yield from cursor.accept(_INPUT)):
        cursor.back_to(after_label)
        return []
    end = cursor.offset
    if (yield from reader.skip_fence()) in ("{", "["):
        call = yield from reader.json(name, dialect)
        yield from reader.closers()
    else:
        cursor.back_to(end)
        call = yield from _plain_input(cursor, name, dialect)
    return [replace(call, raw=cursor.since(start))]


def _plain_input(cursor: Cursor, name: str, dialect: Dialect) -> Steps[RawCall]:
    yield from cursor.skip(INDENT)
    start = cursor.offset
    ended_by_label = yield from cursor.find(_INPUT_ENDS)
    text = cursor.since(start).strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'`" and text.count(text[0]) == 2:
        text = text[1:-1]
    call = RawCall(name, text, dialect.name, "", dialect.marking)
    if not ended_by_label and (cursor.truncated or not text):
        call.problem = "cut_off"
    elif "\n" in text:  # There is no telling where the value ends and the prose begins.
        call.problem, call.detail = "syntax", "The arguments must be a JSON object."
    return call
