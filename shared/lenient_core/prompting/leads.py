"""Points a model from a result to the tool that opens it.

A small model finds a file's id, and then makes up what the file holds. Only tools that read are
named, since a model does what it is pointed at.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lenient_core.coercers import ToolResult
from lenient_core.prompting.wording import Wording
from lenient_core.repair import words
from lenient_core.repair.catalog import Catalog, tools_of


def lead(
    results: Sequence[ToolResult], catalog: Catalog, names: Mapping[str, str], wording: Wording
) -> str:
    """Name a tool that has not run yet, and needs nothing but an id that the last result holds."""
    keys = {words.squash(key) for key in _keys(results[-1].data)}
    for name, shown in names.items():
        tool = tools_of(catalog)[name]
        if tool.read_only and len(tool.schema.required) == 1:
            (key,) = tool.schema.required
            opens = words.split(key)[-1:] == ("id",) and words.squash(key) in keys
            if opens and all(result.name != name for result in results):
                return wording.lead.format(key=key, name=shown)
    return ""


def _keys(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        yield from data
        data = list(data.values())
    for item in data if isinstance(data, list) else ():
        yield from _keys(item)
