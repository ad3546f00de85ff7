"""Keeps text from outside from ending its turn in a prompt that we write.

A server reads a template's tokens wherever they stand, also in the middle of a web page that a tool
has fetched. With its first character written as in HTML, a token is plain text.
"""

import html
import re
from collections.abc import Callable
from typing import Any

_TOKEN = re.compile(
    r"""<(?=
        [|｜][^\s<>]{1,60}> | /｜[^\s<>]{1,60}> | [a-z_]{1,30}\|> | /?seed:\w+> | SPECIAL_\d+>
        | extra_id_\d+>
        | (?:/?s|[bes]o[sp]|(?:start|end)_(?:of|function)_\w+)>
    )
    | \[(?=
        /?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_(?:CALLS|RESULTS|CONTENT)|ARGS|CALL_ID|THINK)]
        | gMASK] | e~\[ | \|\w{1,30}\|]
    )
    | ](?=~!?b[]\[])""",
    re.VERBOSE,
)
_ENTITY = re.compile("(&lt;|&#9[13];)(?=(.{0,70}))")


def inert(value: Any, but: str = "") -> Any:
    """Escape the tokens in a text, `but` for a part of ours, or in the texts of a JSON value."""
    if but:
        return but.join(map(inert, value.split(but)))
    return _in_texts(value, lambda text: _TOKEN.sub(_entity, text))


def restored(value: Any) -> Any:
    """Undo `inert`."""
    return _in_texts(value, lambda text: _ENTITY.sub(_character, text))


def _in_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {_in_texts(key, change): _in_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_in_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _character(match: re.Match[str]) -> str:
    character = html.unescape(match[1])
    return character if _TOKEN.match(character + match[2]) else match[1]


def _entity(match: re.Match[str]) -> str:
    return "&lt;" if match[0] == "<" else f"&#{ord(match[0])};"
