"""Keeps text from outside from ending its turn in a prompt that we write.

A server reads a template's tokens wherever they stand, also in the middle of a web page that a tool
has fetched. With its first character written as in HTML, a token is plain text. So is the tag that
would end the block of a result. What is escaped already is escaped once more, so that a value which
the model copies can always be restored.
"""

import html
import re
from collections.abc import Callable
from typing import Any

from lenient_core.syntax.lexing.json_values import map_texts

_TOKEN = re.compile(
    r"""<(?=
        [|｜][^\s<>]{1,60}> | /｜[^\s<>]{1,60}> | [a-z_]{1,30}\|> | /?seed:\w+> | SPECIAL_\d+>
        | extra_id_\d+> | (?i:/(?:result|function_results|tool_response)\s{0,8}>)
        | (?:/?s|[bes]o[sp]|(?:start|end)_(?:of|function)_\w+)>
    )
    | \[(?=
        /?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_(?:CALLS|RESULTS|CONTENT)|ARGS|CALL_ID|THINK)]
        | gMASK] | e~\[ | \|\w{1,30}\|]
    )
    | ](?=~!?b[]\[])""",
    re.VERBOSE,
)
_ENTITY = re.compile(r"&((?:amp;)*)(lt|#9[13]);(?=([^&]{0,70}?[]\[>]))")


def inert(value: Any, but: str = "") -> Any:
    """Escape the tokens in a text, `but` for a part of ours, or in the texts of a JSON value."""
    if but:
        return but.join(map(inert, value.split(but)))
    return map_texts(value, lambda text: _TOKEN.sub(_entity, _ENTITY.sub(_again, text)))


def sendable(value: Any) -> Any:
    """Replace the lone surrogates that a model may write, which no client can encode."""
    return map_texts(value, lambda text: text.encode(errors="replace").decode())


def restored(value: Any, is_ours: Callable[[str], bool]) -> Any:
    """Undo `inert`, for each spelling that `is_ours`."""

    def restore(match: re.Match[str]) -> str:
        if not (_hides_a_token(match) and is_ours(match[0] + match[3])):
            return match[0]
        return match[0].replace("amp;", "", 1) if match[1] else html.unescape(match[0])

    return map_texts(value, lambda text: type(text)(_ENTITY.sub(restore, text)))


def _hides_a_token(match: re.Match[str]) -> bool:
    rest = match.string[match.end() : match.end() + 70]
    return bool(_TOKEN.match(html.unescape(f"&{match[2]};") + rest))


def _again(match: re.Match[str]) -> str:
    return "&amp;" + match[0][1:] if _hides_a_token(match) else match[0]


def _entity(match: re.Match[str]) -> str:
    return "&lt;" if match[0] == "<" else f"&#{ord(match[0])};"
