"""Candidates with no marker: bare JSON, Python-style calls, and a tool's name as a tag.

These begin like ordinary text, so each reader gives up as early as it can.
"""

import re
from dataclasses import replace

from lenient_core.syntax.call_objects import CALL_KEYS
from lenient_core.syntax.dialects import BARE_JSON, Dialect
from lenient_core.syntax.lexing.cursor import INDENT, Markers, Steps, end_of, markers_of
from lenient_core.syntax.lexing.extent import Stop
from lenient_core.syntax.lexing.prefixes import OPEN
from lenient_core.syntax.raw import Marking, RawCall, Tools, Untyped
from lenient_core.syntax.readers.bodies import IDENTIFIER, ITEM_OPENING, RECEIVERS
from lenient_core.syntax.readers.calls import CallReader

PYTHONIC = Dialect("pythonic", ["["], marking=Marking.BARE)
NAME_LINE = Dialect("name_line", ["["], marking=Marking.BARE)
TOOL_TAG = Dialect("tool_tag", ["<"], marking=Marking.LABEL)
_MISTRAL_STRIPPED = Dialect("mistral", ["[ARGS]"], marking=Marking.LABEL)

_BRACKETS = re.compile(r"\[*")
_TAG = re.compile(r"[\w./-]*")
_KEYS = Markers(f"{quote}{key}{quote}" for key in CALL_KEYS for quote in ('"', "'", ""))
_MISTRAL_ARGUMENTS = Markers(["[ARGS]"])
_RECEIVER_PREFIXES = Markers([*RECEIVERS, "print("]).prefixes
_NAME_END = Markers(["]"])
_NAMING_TAG = Markers(["<parameter"])
_GIVES_A_VALUE = re.compile(r"[^(]*\(\s*[\w\\]+\s*=(?!\s*(?:\.\.\.|…|<))")
_ITEM = re.compile(r"<item>([^<]*)</item>")
_ONE_INDENTED_LINE = re.compile(r"\r?\n(?=.*\r?\n([ \t]+)\Z)\1{1,2}(\S[^\r\n]*)\r?\n\1")
_OPEN_CHILD = re.compile(r"\s*<([\w.-]+)>\r?\n?(.*)", re.DOTALL)
_HALF_A_TAG = re.compile(r"\r?\n?(?:</[\w.-]+>\s{0,8})?(?:</?[\w.-]{0,64})?\Z")
_CHILD = re.compile(r"\s*<([\w.-]+)>(.*?)</\1>(?=\s*(?:<[\w.-]+>|\Z))", re.DOTALL)


def _has_call_keys(reader: CallReader) -> Steps[bool]:
    """Read the object that starts here, or first in the array, while its keys are a call's."""
    cursor, members = reader.cursor, 0
    cursor.pos += cursor.text[cursor.pos] == "["
    if (yield from cursor.skip()) != "{":
        return False
    while not members or (yield from cursor.char()) == ",":
        cursor.pos += 1
        # An opening brace is the next call, after one that was left unclosed.
        if (yield from cursor.skip()) in ("}", "{", "") and members:
            break
        key = yield from cursor.accept(_KEYS)
        if not key or (yield from cursor.skip()) != ":":
            return bool(members) and cursor.ended and cursor.within(_KEYS)
        members += 1
        if (yield from reader.grammar.extents.skip(cursor, member=True)) is not Stop.CLOSED:
            break
    return True


def json_calls(reader: CallReader) -> Steps[list[RawCall]]:
    with reader.cursor.looking_ahead():
        if not (yield from _has_call_keys(reader)):
            return []
    calls = yield from reader.bracketed(BARE_JSON)
    if calls and not calls[-1].problem and (yield from reader.goes_on_with_members()):
        calls[-1].problem = "syntax"
    return calls


def in_square_brackets(reader: CallReader) -> Steps[list[RawCall]]:
    """Read a list such as `[add(a=1)]`, or `[add]` and then its arguments."""
    cursor, start = reader.cursor, reader.cursor.offset
    yield from cursor.skip(_BRACKETS, 8)
    if opens := not reader.before().strip():
        yield from reader.skip_comments()
    yield from cursor.skip(ITEM_OPENING, 32)
    name = yield from tool_name(reader)
    if name and (yield from cursor.accept(_NAME_END)):
        return (yield from arguments_after(reader, name, NAME_LINE, start))
    # Where no prose comes before a list, its first name may be any: drifted, or unknown.
    is_word = not name and opens and (yield from cursor.take(IDENTIFIER, 200))
    if not (name or (is_word and (yield from cursor.char()) == "(")):
        return []
    cursor.back_to(start)
    return (yield from reader.python_list(PYTHONIC))


def in_parentheses(reader: CallReader) -> Steps[list[RawCall]]:
    """Read `("add", {"a": 1})`."""
    with reader.cursor.looking_ahead():
        yield from reader.cursor.skip(ITEM_OPENING, 4)
        if not (yield from tool_name(reader)):
            return []
    call = yield from reader.item(PYTHONIC)
    return [call] if call else []


def in_angle_brackets(reader: CallReader) -> Steps[list[RawCall]]:
    """Read `<add(a=1)>`, `<add><a>1</a></add>`, or Qwen's `<parameter=add>` with no wrapper."""
    cursor, start = reader.cursor, reader.cursor.offset
    if calls := (yield from reader.named_by_parameter((yield from cursor.peek(_NAMING_TAG)))):
        return calls
    cursor.pos += 1
    name = yield from tool_name(reader)
    char = (yield from cursor.char()) if name in reader.tools else ""
    if char == "(":
        call = yield from reader.python_call(name, PYTHONIC)
        if call.problem != "syntax":
            yield from cursor.accept(markers_of(">"))
            return [call]
    elif char == ">":
        cursor.pos += 1
        if (yield from _opens_arguments(reader, name)):
            return [(yield from _element(reader, name, start))]
    return []


def named_call(reader: CallReader) -> Steps[list[RawCall]]:
    """Read `add(a=1)`, `add[ARGS]{...}`, or `add` and then its arguments."""
    cursor, start = reader.cursor, reader.cursor.offset
    if not (name := (yield from tool_name(reader))):
        return []
    if (yield from cursor.char()) == "(":
        call = yield from reader.python_call(name, PYTHONIC)
        # add(a, b) is a signature, while add(a=2*k) is a call that cannot be read.
        call.is_code = call.problem == "syntax" and not _GIVES_A_VALUE.match(call.raw)
        return [call]
    if (yield from cursor.accept(_MISTRAL_ARGUMENTS)) and (yield from cursor.skip()) == "{":
        call = yield from reader.json(name, _MISTRAL_STRIPPED)
        return [replace(call, raw=cursor.since(start))]
    return (yield from arguments_after(reader, name, NAME_LINE, start))


def arguments_after(
    reader: CallReader, name: str, dialect: Dialect, start: int
) -> Steps[list[RawCall]]:
    """Read on from a tool's name to an object that has only that tool's keys."""
    same_line = (yield from reader.cursor.skip(INDENT)) == "{"
    if (name in reader.tools or reader.tools.keys_of(name)) and not same_line:
        yield from reader.skip_fence()
    call = yield from reader.own_arguments(name, dialect, start)
    if not call or (same_line and call.problem == "syntax"):  # `search { color: red; }` is CSS.
        return []
    yield from reader.closers()
    return [call]


def _opens_arguments(reader: CallReader, name: str) -> Steps[bool]:
    """Whether what follows a tag with a tool's name is its arguments, and not a document."""
    with reader.cursor.looking_ahead():
        if (char := (yield from reader.cursor.skip())) != "<":
            return char == "{"
        reader.cursor.pos += 1
        tag = yield from reader.cursor.take(_TAG, 200)
        return tag == f"/{name}" or tag in reader.tools.keys_of(name)


def _element(reader: CallReader, name: str, start: int) -> Steps[RawCall]:
    cursor, body_start, closer = reader.cursor, reader.cursor.offset, Markers([f"</{name}>"])
    if (yield from cursor.skip()) == "{":
        call = yield from reader.json(name, TOOL_TAG)
        yield from cursor.skip()
        yield from cursor.accept(closer)
        return replace(call, raw=cursor.since(start))
    yield from cursor.find(closer)
    body = cursor.since(body_start).rstrip()
    call = RawCall(name, {}, TOOL_TAG.name, "", TOOL_TAG.marking, is_object=True)
    closed, position = (yield from cursor.accept(closer)), 0
    while (child := _CHILD.match(body, position)) and child[1] not in call.args:
        call.args[child[1]] = _value(child[2])
        position = child.end()
    if reader.completes and not closed:
        if child := _OPEN_CHILD.match(body, position):
            call.args[child[1]] = Untyped(_HALF_A_TAG.sub("", child[2]) + OPEN)
    elif not closed or position < len(body):
        call.problem = "syntax" if closed else "cut_off"
    return replace(call, raw=cursor.since(start))


def _value(text: str) -> Untyped | list[Untyped]:
    if _ITEM.search(text) and not _ITEM.sub("", text).strip():
        return [*map(Untyped, _ITEM.findall(text))]
    if line := _ONE_INDENTED_LINE.fullmatch(text):
        return Untyped(line[2])
    line_break = "\r\n" if text.startswith("\r\n") else "\n"
    return Untyped(text.removeprefix(line_break).removesuffix(line_break))


# The readers to try, by the first character. A letter is read by `named_call`.
UNMARKED = {
    "{": (json_calls,),
    "[": (json_calls, in_square_brackets),
    "<": (in_angle_brackets,),
    "(": (in_parentheses,),
}


def read(reader: CallReader) -> Steps[list[RawCall]]:
    """Read whichever form starts here. Only JSON that proves to be data stays consumed."""
    cursor, start = reader.cursor, reader.cursor.offset
    for form in UNMARKED.get(cursor.text[cursor.pos], (named_call,)):
        calls = yield from form(reader)
        if calls or (form is json_calls and cursor.offset > start):
            return calls
        cursor.back_to(start)
    return []


def could_begin_call(word: str, tools: Tools) -> bool:
    begun = word in _RECEIVER_PREFIXES or word.startswith(RECEIVERS)
    return begun or tools.could_name(word.partition("_")[0] or word)  # The rest may have drifted.


def tool_name(reader: CallReader) -> Steps[str]:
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
