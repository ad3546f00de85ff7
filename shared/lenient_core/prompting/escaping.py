"""Keeps text from outside from ending its turn in a prompt that we write.

A server reads a template's tokens wherever they stand, also in the middle of a web page that a tool
has fetched. With its first character written as in HTML, a token is plain text.
"""

import html
import re
from typing import Any

from lenient_core.parsing.syntax.json_values import map_texts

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
    return map_texts(value, lambda text: _TOKEN.sub(_entity, text))


def sendable(value: Any) -> Any:
    """Replace the lone surrogates that a model may write, which no client can encode."""
    return map_texts(value, lambda text: text.encode(errors="replace").decode())


def restored(value: Any) -> Any:
    """Undo `inert`."""
    return map_texts(value, lambda text: _ENTITY.sub(_character, text))


def _character(match: re.Match[str]) -> str:
    character = html.unescape(match[1])
    return character if _TOKEN.match(character + match[2]) else match[1]


def _entity(match: re.Match[str]) -> str:
    return "&lt;" if match[0] == "<" else f"&#{ord(match[0])};"
