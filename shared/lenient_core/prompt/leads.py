"""Points a model from a result to the tool that opens it.

A small model finds a file's id, and then makes up what the file holds. Only tools that read are
named, since a model does what it is pointed at.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from lenient_core.language import words
from lenient_core.prompt.wording import Wording
from lenient_core.tools.catalog import Catalog, Tool, tools_of
from lenient_core.tools.results import ToolResult

_FEW = 3  # Of a longer list, the model has picked what it needs.
_LOOKED_AT = 10_000  # characters of a result. Its start shows what kind of rows it holds.
_ID = re.compile(r"""["']([\w -]{0,60}id)["']\s*:\s*["']?([^"',}\]]*)""", re.IGNORECASE)


def lead(
    results: Sequence[ToolResult], catalog: Catalog, names: Mapping[str, str], wording: Wording
) -> str:
    """Name a tool that needs nothing but an id which a result holds, and has not been given it."""
    ids_in = cache(_ids_in)
    for name, shown in names.items():
        if not (key := _id_opened_by(tools_of(catalog)[name])):
            continue
        kind = words.squash(key)
        opened = {v for r in results if r.name == name for v in ids_in(str(r.args))[kind]}
        if not opened and ids_in(results[-1].text)[kind]:
            return wording.lead.format(key=key, name=shown)
        if results[-1].name == name:
            found = {v for r in results if r.name != name for v in ids_in(r.text)[kind]}
            if 0 < len(found - opened) <= _FEW:
                return wording.further_lead.format(key=key, name=shown)
    return ""


def _id_opened_by(tool: Tool) -> str | None:
    if not tool.read_only or len(tool.schema.required) != 1:
        return None
    (key,) = tool.schema.required
    return key if words.split(key)[-1:] == ("id",) else None


def _ids_in(text: str) -> Mapping[str, set[str]]:
    """Find the ids in JSON, or in Python's spelling of it, by their keys."""
    found = defaultdict(set)
    for key, value in _ID.findall(text, 0, _LOOKED_AT):
        found[words.squash(key)].add(value.strip())
    return found
