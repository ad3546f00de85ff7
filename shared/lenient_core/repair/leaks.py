"""Finds the call markup that a server's own parser has left inside the values of a native call."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from lenient_core.events import Repair
from lenient_core.parsing.raw import RawCall
from lenient_core.parsing.syntax.tolerant_json import Unreadable
from lenient_core.repair.keys import pointer
from lenient_core.repair.schema import Json

_DELIMITERS = ('<|"|>', '<|\\"|>', "<escape>")
_TAG = r"(?:[\w-]+:|[|｜]DSML[|｜])?(?:parameter|param|argument|arg_value|arg)"
_OPENER = re.compile(
    rf"""<{_TAG}(?:=|\s+(?:name|key)=)["']?(?P<named>[\w.-]+)"""
    r"|<arg_key>\s*(?P<keyed>[\w.-]+)"
    r'|<\|"\|>,\s*(?P<delimited>[\w.-]+):'
)
_CLOSER = re.compile(rf"</{_TAG}>")
_LEFT_IN = "`{}` holds the markup of the call. Give each argument as a value of its own."


def without_leaks(args: Json, declared: Collection[str], log: list[Repair]) -> Json:
    """Take off string delimiters. Markup that makes a value's end uncertain is `Unreadable`."""
    cleaned: Json = _undelimited(args, "", log)
    absent = {key for key in declared if key not in cleaned}
    for key, value in cleaned.items():
        if isinstance(value, str) and "<" in value and _ran_on(value, key, absent):
            raise Unreadable(_LEFT_IN.format(key))
    return cleaned


def without_markdown(call: RawCall) -> RawCall:
    """A model that writes `\\_` in a name or a key has escaped the values for Markdown too."""
    keys = call.args if isinstance(call.args, dict) else ()
    if not any("\\_" in str(word) for word in (call.name, *keys)):
        return call
    return replace(call, args=_unescaped(call.args), repairs=[*call.repairs, Repair("markdown")])


def _unescaped(value: Any) -> Any:
    if isinstance(value, dict):
        members: dict[str, Any] = {_unescaped(key): _unescaped(item) for key, item in value.items()}
        return members if len(members) == len(value) else value
    if isinstance(value, list):
        return [*map(_unescaped, value)]
    return type(value)(value.replace("\\_", "_")) if isinstance(value, str) else value


def _undelimited(value: Any, path: str, log: list[Repair]) -> Any:
    if isinstance(value, dict):
        members = {
            _undelimited(key, path, log): _undelimited(item, pointer(path, key), log)
            for key, item in value.items()
        }
        return members if len(members) == len(value) else value
    if isinstance(value, list):
        return [_undelimited(item, f"{path}/{index}", log) for index, item in enumerate(value)]
    is_delimited = isinstance(value, str) and (
        value.startswith(_DELIMITERS) or value.endswith(_DELIMITERS)
    )
    return _inside(value, path, log) if is_delimited else value


def _inside(text: str, path: str, log: list[Repair]) -> str:
    for delimiter in _DELIMITERS:
        before, *inside = text.split(delimiter)
        if len(inside) == 2 and not before and not inside[1]:
            log.append(Repair("delimiters", path, text, inside[0]))
            return inside[0]
        if len(inside) == 1 and bool(before) != bool(inside[0]) and "|" in delimiter:
            raise Unreadable(_LEFT_IN.format(path[1:]))  # It was cut in two.
    return text


def _ran_on(value: str, key: str, absent: Collection[str]) -> bool:
    """Whether the value went past its end. A whole sample of markup inside it has not."""
    for closer in re.finditer(rf"</({_TAG}|{re.escape(key)})>\s*", value):
        if f"<{closer[1]}" in value[: closer.start()]:
            break
        following = re.compile(r"</(?:invoke|function|tool_call)>|<([\w.-]+)>|\Z")
        if (after := following.match(value, closer.end())) and (not after[1] or after[1] in absent):
            return bool(after[0] or closer[1] != key)
        if _OPENER.match(value, closer.end()):
            return True
        break
    openers = [m for m in _OPENER.finditer(value) if m[str(m.lastgroup)] in absent]
    return bool(openers) and not _CLOSER.search(value, openers[-1].end())
