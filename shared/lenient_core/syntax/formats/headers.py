"""Headers that say what the message after them is, as in gpt-oss's harmony and in Muse."""

import re
from typing import Literal

from lenient_core.events import Repair
from lenient_core.syntax.dialects import Dialect
from lenient_core.syntax.lexing.cursor import Cursor, Markers, Steps
from lenient_core.syntax.raw import RawCall
from lenient_core.syntax.readers.calls import CallReader
from lenient_core.syntax.tokens import AUTHOR, CHANNEL_OPENERS

Kind = Literal["call", "reasoning", "answer", "prose"]

BARE_RECIPIENT = "to="  # where the prompt ended with the start of the header
_RECIPIENT = "to=functions."
_READERS = ("to=assistant", "to=self", "to=user", "to=commentary")  # recipients that are no tool
_HEADER_ENDS = Markers(["<|message|>", "to=", *(f"{to}{end}" for to in _READERS for end in "< ")])
_HEADER = re.compile(r"(?:<\|\w+\|>|to=\w++|\w++(?!\s+\w++\s)|\s)*+")
_NAME = re.compile(r"[\w.-]*")
_LIMIT = 80


def read(cursor: Cursor, opener: str) -> Steps[Kind | None]:
    """Consume the header that starts here, and say what kind of message it begins."""
    if opener != AUTHOR:
        return (yield from _channel(cursor))
    cursor.pos += len(opener)
    start = cursor.offset
    if (yield from cursor.skip(_NAME, _LIMIT)) != "<":  # Inkling may put a tool's name here.
        cursor.back_to(start)
    return "prose"


def _channel(cursor: Cursor) -> Steps[Kind | None]:
    """A call's header is consumed only up to the name."""
    start = cursor.offset
    while (end := (yield from cursor.find(_HEADER_ENDS, _LIMIT)))[:-1] in _READERS:
        cursor.pos += len(end) - 1
        if cursor.offset - start > _LIMIT:
            break
    header = cursor.since(start)
    at_end = not end and not (yield from cursor.char())
    if not (end in ("<|message|>", "to=") or at_end) or not _HEADER.fullmatch(header):
        return None
    cursor.pos += len(end)
    if end == "to=" or at_end:
        return "call"
    name = header.rpartition("<|channel|>")[2]
    if name.startswith("analysis") or "to=self" in header:
        return "reasoning"
    return "answer" if name.startswith("final") or "to=user" in header else "prose"


def addressed_call(reader: CallReader, dialect: Dialect, opener: str) -> Steps[list[RawCall]]:
    """Read a message that is addressed to a tool."""
    cursor, after_opener = reader.cursor, reader.cursor.offset
    start = after_opener - len(opener)
    if opener in CHANNEL_OPENERS:
        cursor.back_to(start)
        if (yield from _channel(cursor)) != "call":
            cursor.back_to(after_opener)
            return []
    elif opener == BARE_RECIPIENT:
        with cursor.looking_ahead():
            is_tool = (yield from cursor.take(_NAME, _LIMIT)) in reader.tools
            addressed = is_tool and (yield from cursor.peek(_HEADER_ENDS)) == "<|message|>"
        if not addressed:
            return []
    calls = (yield from reader.marked(_RECIPIENT)) or (yield from reader.broken(start))
    for call in calls:
        name = (call.name or "").removesuffix("json")  # The content type, with no space before it.
        if (call.name or "") not in reader.tools and name in reader.tools:
            call.repairs.append(Repair("name_cleaned", "", call.name, name))
            call.name = name
    return calls
