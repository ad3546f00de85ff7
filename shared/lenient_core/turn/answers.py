"""A structured answer as text, to and from the call that the core knows it as."""

import json
import re

from lenient_core.events import Call, Repair
from lenient_core.syntax.dialects import BARE_JSON
from lenient_core.syntax.lexing.json_values import spells
from lenient_core.syntax.lexing.tolerant_json import Unreadable, read_json
from lenient_core.syntax.raw import RawCall
from lenient_core.tools.catalog import BOX, Tool

BARE = Repair("bare_arguments")

_FENCE = re.compile(r"\A```\w*\n|\n?```\Z")


def answer_in(text: str, tool: Tool) -> RawCall | None:
    """Return the text as a call to the answer's tool, if all of it is a value."""
    body = _FENCE.sub("", text.strip())
    try:
        value, kinds = read_json(body, literal=True)
    except Unreadable:
        if not (tool.boxed and body in tool.schema.properties[BOX].branches[0].choices):
            return None
        value, kinds = body, ["quotes"]
    if not (tool.boxed or isinstance(value, dict)):
        return None
    repairs = [BARE, *map(Repair, kinds)]
    return RawCall(
        tool.name, {BOX: value} if tool.boxed else value, BARE_JSON.name, body, repairs=repairs
    )


def as_json(answer: Call, tool: Tool, written: str) -> str:
    """An answer that needed no repair keeps the model's spelling."""
    value = answer.args[BOX] if tool.boxed else answer.args
    return written if spells(written, value) else json.dumps(value, ensure_ascii=False)
