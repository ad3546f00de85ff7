"""Readers for the dialects that do not have the usual opener, head, body and closer."""

import re

from lenient_core.syntax.dialects import Dialect
from lenient_core.syntax.formats.unmarked import arguments_after, tool_name
from lenient_core.syntax.lexing.cursor import INDENT, Steps
from lenient_core.syntax.raw import RawCall
from lenient_core.syntax.readers.calls import CallReader

_NUMBERED_NAME = re.compile(r"functions\.([\w.-]+):\d+\s*\Z")


def in_brackets(reader: CallReader, dialect: Dialect, opener: str) -> Steps[list[RawCall]]:
    """`[Calling tool: add(...)]`, or `[tool: add]` with its arguments on the next line.

    The closer is too common to be looked for on its own.
    """
    cursor, start = reader.cursor, reader.cursor.offset
    yield from cursor.skip(INDENT)
    name = yield from tool_name(reader)
    if (yield from cursor.char()) == "]":
        cursor.pos += 1
        if calls := (yield from arguments_after(reader, name, dialect, start - len(opener))):
            return calls
    cursor.back_to(start)
    calls = yield from reader.marked(opener)
    if calls and (yield from cursor.char()) == "]":
        cursor.pos += 1
    return calls


def recipient_line(reader: CallReader, dialect: Dialect, opener: str) -> Steps[list[RawCall]]:
    """`>>>add`, then the arguments. Any other `>>>` is a prompt or a quotation."""
    start = reader.cursor.offset
    name = yield from tool_name(reader)
    calls = yield from arguments_after(reader, name, dialect, start - len(opener))
    if not calls:
        reader.cursor.back_to(start)
    return calls


def name_before_opener(reader: CallReader, dialect: Dialect, opener: str) -> Steps[list[RawCall]]:
    """Kimi's arguments, after a name that went by as prose because its opener was lost."""
    cursor, start = reader.cursor, reader.cursor.offset
    named = _NUMBERED_NAME.search(reader.before())
    if not named or (yield from cursor.skip()) != "{":
        cursor.back_to(start)
        return []
    call = yield from reader.json(named[1], dialect)
    yield from reader.closers()
    return [call]
