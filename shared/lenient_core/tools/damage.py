"""Finds what a server's parser, or a model's slip, has left in a call that fits its schema."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from lenient_core.events import Repair
from lenient_core.syntax.lexing.json_values import map_texts
from lenient_core.syntax.raw import RawCall
from lenient_core.tools.pointers import pointer
from lenient_core.tools.results import ToolResult
from lenient_core.tools.schema import Json, Schema

_DELIMITERS = ('<|"|>', '<|\\"|>', "<escape>")
_PREFIX = r"(?:[\w-]+:|[|｜]DSML[|｜])?"
_OPENER = re.compile(
    rf"""<{_PREFIX}(?:parameter|param|argument|arg)(?:=|\s+(?:name|key)=)["']?(?P<named>[\w.-]+)"""
    r"|<arg_key>\s*(?P<keyed>[\w.-]+)"
    r'|<\|"\|>,\s*(?P<delimited>[\w.-]+):'
)
_CLOSER = re.compile(rf"</{_PREFIX}(?:parameter|param|argument|arg_value|arg)>")
# A call's own closer, however it is bent, with nothing after it but more tags or the next value.
_LAST_CLOSER = re.compile(
    rf"</({_PREFIX}(?:parameter|arg_value)|invoke|tool_call)[\s/]{{0,4}}>?"
    r"(?=(?:\s{0,8}</[^<>]{1,40}>){0,3}\s{0,8}\Z|\s{0,8}<(?:parameter=|arg_key>))"
)
_MARKUP = re.compile(
    rf'</?{_PREFIX}(?:arg_key|arg_value|parameter|tool_call|invoke\b|function=)|<\|"\|>|<escape>'
)
_PATH_WITH_ESCAPES = re.compile(r"[C-H]:(?:\\[\w .-]+)*(?:[\n\t\r\b\f][a-z][\w.-]+)+")
_PROSE = re.compile(r"\n|(?:\S+ +){4}")  # No key holds a line break, or five words.
_LEFT_IN = "`{}` holds the markup of the call. Give each argument as a value of its own."
_SPLIT = "A text was split into several keys. Give it as one string, with its quotes escaped."
_BACKSLASH = "`{}` has a lone backslash. Write each backslash as two."


def broken_key(args: Json, schema: Schema) -> str | None:
    """Markup in a key is damage however often it is sent."""
    key = next((key for key in args if key not in schema.properties and _MARKUP.search(key)), None)
    return None if key is None else _LEFT_IN.format(_MARKUP.split(key)[0][:80] or "A key")


def split_text(args: Json, schema: Schema) -> str | None:
    """An unescaped quote ends a text early, and the rest of it becomes keys and values."""
    others = () if schema.others else args.keys() - schema.properties.keys()
    return _SPLIT if any(_PROSE.search(key[:200]) for key in others) else None


def broken_value(args: Json, declared: Collection[str], read: Sequence[ToolResult]) -> str | None:
    """Look at the values of a native call. Markup that the model has `read` is only content."""
    absent = {key for key in declared if key not in args}
    for key, value in args.items():
        if not isinstance(value, str):
            continue
        if len(value) < 300 and _PATH_WITH_ESCAPES.fullmatch(value):
            return _BACKSLASH.format(key)
        markup = "<" in value and _leaked_markup(value, absent)
        if markup and not any(markup in result.text for result in read):
            return _LEFT_IN.format(key)
    return None


def without_delimiters(value: Any, path: str, log: list[Repair]) -> Any:
    """Take a family's own string delimiters off each whole key and value."""
    if isinstance(value, dict):
        members = {
            without_delimiters(key, path, log): without_delimiters(item, pointer(path, key), log)
            for key, item in value.items()
        }
        return members if len(members) == len(value) else value
    if isinstance(value, list):
        return [without_delimiters(item, f"{path}/{at}", log) for at, item in enumerate(value)]
    for delimiter in _DELIMITERS if isinstance(value, str) and value.endswith(_DELIMITERS) else ():
        before, *inside = value.split(delimiter)
        if len(inside) == 2 and not before and not inside[1]:
            log.append(Repair("delimiters", path, value, inside[0]))
            return inside[0]
    return value


def without_markdown(call: RawCall) -> RawCall:
    """A model that writes `\\_` in a name or a key has escaped the values for Markdown too."""
    keys = call.args if isinstance(call.args, dict) else ()
    if not any("\\_" in str(word) for word in (call.name, *keys)):
        return call
    args = map_texts(call.args, lambda text: type(text)(text.replace("\\_", "_")))
    return replace(call, args=args, repairs=[*call.repairs, Repair("markdown")])


def _leaked_markup(value: str, absent: Collection[str]) -> str:
    """Return the markup by which a value went past its end. A whole sample inside it has not."""
    for delimiter in _DELIMITERS[:2]:
        is_cut_in_two = value.startswith(delimiter) != value.endswith(delimiter)
        if is_cut_in_two and value.count(delimiter) == 1:
            return delimiter
    closer = _LAST_CLOSER.search(value)
    if closer and f"<{closer[1]}" not in value[: closer.start()]:
        return closer[0]
    openers = [m for m in _OPENER.finditer(value) if m[str(m.lastgroup)] in absent]
    return openers[-1][0] if openers and not _CLOSER.search(value, openers[-1].end()) else ""
