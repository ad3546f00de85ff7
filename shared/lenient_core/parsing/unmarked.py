"""Candidates with no marker: bare JSON, Python-style calls and ReAct.

These begin like ordinary text, so each reader gives up as early as it can. As in `calls.py`, an
empty list means that what was consumed is prose.
"""

import re
from dataclasses import replace

from lenient_core.parsing.call_objects import CALL_KEYS
from lenient_core.parsing.calls import IDENTIFIER, RECEIVERS, CallReader
from lenient_core.parsing.cursor import INDENT, Cursor, Markers, Steps, end_of
from lenient_core.parsing.dialects import BARE_JSON, OBSERVATION, PYTHONIC, REACT
from lenient_core.parsing.extent import Stop
from lenient_core.parsing.raw import Marking, RawCall, Tools

_KEYS = Markers(f"{quote}{key}{quote}" for key in CALL_KEYS for quote in ('"', "'", ""))
_MISTRAL_ARGUMENTS = Markers(["[ARGS]"])
_RECEIVER_PREFIXES = Markers([*RECEIVERS, "print("]).prefixes
_OBSERVATION = Markers(OBSERVATION)
_ACTION_NAME = re.compile(r"[^\n{(]*")
_INPUT = Markers(
    label.format(gap)
    for label in ("Action{}Input:", "Action{}input:", "**Action{}Input:**", "**Action{}Input**:")
    for gap in " \xa0_"
)
_INPUT_ENDS = Markers(
    ["\n\n", "\n\r\n", "\n```", "\nThought", *(f"\n{m}" for m in (*OBSERVATION, *REACT.openers))]
)


def has_call_keys(reader: CallReader) -> Steps[bool]:
    """Look at the object that starts here, or first in the array, while its keys are a call's."""
    cursor, start = reader.cursor, reader.cursor.offset
    if cursor.text[cursor.pos] == "[":
        cursor.pos += 1
    plausible = (yield from cursor.skip()) == "{"
    members = 0
    while plausible and (yield from cursor.char()) in (",", "" if members else "{"):
        if not (yield from cursor.char()):
            break
        cursor.pos += 1
        if (yield from cursor.skip()) in ("}", "") and members:
            break
        key = yield from cursor.accept(_KEYS)
        if not key or (yield from cursor.skip()) != ":":
            plausible = bool(members) and cursor.ended and cursor.within(_KEYS)
            break
        members += 1
        if (yield from reader.grammar.extents.skip(cursor, member=True)) is not Stop.CLOSED:
            break
    cursor.back_to(start)
    return plausible


def bare_json(reader: CallReader) -> Steps[list[RawCall]]:
    calls = yield from reader.bracketed(BARE_JSON)
    if calls and not calls[-1].problem and (yield from reader.goes_on_with_members()):
        calls[-1].problem = "syntax"
    return calls


def python_list(reader: CallReader) -> Steps[list[RawCall]]:
    cursor, start = reader.cursor, reader.cursor.offset
    cursor.pos += 1
    yield from cursor.skip()
    first = cursor.offset
    if (yield from _tool_name(reader)) and (yield from cursor.char()) == "(":
        cursor.back_to(first)
        return (yield from reader.python_list(PYTHONIC, start))
    cursor.back_to(start)
    return []


def named_call(reader: CallReader) -> Steps[list[RawCall]]:
    """Read `add(a=1)`, or Mistral's `add[ARGS]{...}` with its first token stripped."""
    cursor, start = reader.cursor, reader.cursor.offset
    if name := (yield from _tool_name(reader)):
        if (yield from cursor.char()) == "(":
            call = yield from reader.python_call(name, PYTHONIC)
            return [] if call.problem == "syntax" else [call]  # add(a, b) is a signature.
        if (yield from cursor.accept(_MISTRAL_ARGUMENTS)) and (yield from cursor.skip()) == "{":
            call = yield from reader.json(name, reader.grammar.dialects["[TOOL_CALLS]"][0])
            return [replace(call, raw=cursor.since(start), marking=Marking.LABEL)]
    cursor.back_to(start)
    return []


def react(reader: CallReader, start: int) -> Steps[list[RawCall]]:
    """Read on from just after `Action:`, which began at `start`."""
    cursor, after_label = reader.cursor, reader.cursor.offset
    if (yield from cursor.skip()) == "`":
        yield from reader.skip_fence()
    if (yield from cursor.char()) == "{":
        return (yield from reader.envelope(REACT))
    name = (yield from cursor.take(_ACTION_NAME, 100)).strip()
    if (yield from cursor.char()) == "(" and IDENTIFIER.fullmatch(name):
        return [(yield from reader.python_call(name, REACT))]
    yield from cursor.skip()
    if name in reader.tools and (yield from cursor.peek(_OBSERVATION)):
        return [RawCall(name, {}, REACT.name, cursor.since(start), REACT.marking)]
    if not (yield from cursor.accept(_INPUT)):
        cursor.back_to(after_label)
        return []
    end = cursor.offset
    if (yield from cursor.skip()) == "`":
        yield from reader.skip_fence()
    if (yield from cursor.char()) in ("{", "["):
        call = yield from reader.json(name, REACT)
        yield from reader.closers()
    else:
        cursor.back_to(end)
        call = yield from _plain_input(cursor, name)
    return [replace(call, raw=cursor.since(start))]


def _plain_input(cursor: Cursor, name: str) -> Steps[RawCall]:
    yield from cursor.skip(INDENT)
    start = cursor.offset
    ended_by_label = yield from cursor.find(_INPUT_ENDS)
    text = cursor.since(start).strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'`" and text.count(text[0]) == 2:
        text = text[1:-1]
    call = RawCall(name, text, REACT.name, "", REACT.marking)
    if not ended_by_label and (cursor.truncated or not text):
        call.problem = "cut_off"
    elif "\n" in text:  # There is no telling where the value ends and the prose begins.
        call.problem, call.detail = "syntax", "The arguments must be a JSON object."
    return call


def could_begin_call(word: str, tools: Tools) -> bool:
    begun = word in _RECEIVER_PREFIXES or word.startswith(RECEIVERS)
    return begun or tools.could_name(word)


def _tool_name(reader: CallReader) -> Steps[str]:
    """Consume a word, waiting for more of it only while it could be a tool's name."""
    cursor = reader.cursor
    while True:
        end = end_of(IDENTIFIER, cursor.text, cursor.pos, cursor.pos + 200)
        word = cursor.text[cursor.pos : end]
        if not could_begin_call(word, reader.tools):
            return ""
        if end < len(cursor.text) or cursor.ended:
            cursor.pos = end
            return word
        yield None
