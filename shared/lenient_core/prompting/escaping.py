"""Keeps text from outside from ending its turn in a prompt that we write.

A server reads a template's tokens wherever they stand, also in the middle of a web page that a tool
has fetched. With its first character written as in HTML, a token is plain text.
"""

import re
from typing import Any

_TOKEN = re.compile(
    r"""<(?=
        [|｜][^\s<>]{1,60}> | /｜[^\s<>]{1,60}> | [a-z_]{1,30}\|> | /?seed:\w+> | SPECIAL_\d+>
        | (?:/?s|[bes]o[sp]|(?:start|end)_(?:of|function)_\w+)>
    )
    | \[(?=
        /?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_(?:CALLS|RESULTS|CONTENT)|ARGS|CALL_ID|THINK)]
        | gMASK] | e~\[
    )
    | ](?=~!?b[]\[])""",
    re.VERBOSE,
)


def inert(value: Any, but: str = "") -> Any:
    """Escape the tokens in a text, `but` for a part of ours, or in the texts of a JSON value."""
    if but:
        return but.join(map(inert, value.split(but)))
    if isinstance(value, dict):
        return {inert(key): inert(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(inert, value)]
    return _TOKEN.sub(_entity, value) if isinstance(value, str) else value


def _entity(match: re.Match[str]) -> str:
    return "&lt;" if match[0] == "<" else f"&#{ord(match[0])};"
