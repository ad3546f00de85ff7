"""Points a model from a result to the tool that opens it.

A small model finds a file's id, and then makes up what the file holds. Only tools that read are
named, since a model does what it is pointed at.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lenient_core.coercers import ToolResult
from lenient_core.language import words
from lenient_core.prompting.wording import Wording
from lenient_core.repair.catalog import Catalog, tools_of

_FEW = 3  # Of a longer list, the model has picked what it needs.


def lead(
    results: Sequence[ToolResult], catalog: Catalog, names: Mapping[str, str], wording: Wording
) -> str:
    """Name a tool that needs nothing but an id which a result holds, and has not been given it."""
    for name, shown in names.items():
        tool = tools_of(catalog)[name]
        if not tool.read_only or len(tool.schema.required) != 1:
            continue
        (key,) = tool.schema.required
        if words.split(key)[-1:] != ("id",):
            continue
        opened = {value for r in results if r.name == name for value in _values(r.args, key)}
        if not opened and any(_values(results[-1].data, key)):
            return wording.lead.format(key=key, name=shown)
        found = {value for r in results if r.name != name for value in _values(r.data, key)}
        if results[-1].name == name and 0 < len(found - opened) <= _FEW:
            return wording.further_lead.format(key=key, name=shown)
    return ""


def _values(data: Any, key: str) -> Iterator[str]:
    if isinstance(data, dict):
        yield from (str(v) for k, v in data.items() if words.squash(k) == words.squash(key))
        data = list(data.values())
    for item in data if isinstance(data, list) else ():
        yield from _values(item, key)
