"""Warns of a name in the options that nearly matches a tool, and so switches nothing on."""

import warnings
from collections.abc import Mapping
from difflib import get_close_matches

from lenient_core.guards.order import DoNotStopBefore, OnlyAfter
from lenient_core.language.words import split
from lenient_core.options import Options
from lenient_core.repair.catalog import Catalog


def warn_of_typos(options: Options, catalog: Catalog) -> None:
    """A name that is like no tool's is left alone: one wrapper may serve several agents."""
    rules = [each for each in options.guards if isinstance(each, OnlyAfter | DoNotStopBefore)]
    given = {
        "exact": () if isinstance(options.exact, bool) else options.exact,
        "coercers": options.coercers,
        "aliases": options.aliases.values(),
        "unknown_keys": options.unknown_keys if isinstance(options.unknown_keys, Mapping) else (),
        "unguarded": options.unguarded,
        "guards": [
            name for rule in rules for name in (rule.tool, getattr(rule, "first", rule.tool))
        ],
    }
    for option, names in given.items():
        for name in sorted(name for name in set(names) if name not in catalog):
            unnamed = {tool: _spellings(tool) for tool in catalog if tool not in names}
            tools = {spelling: tool for tool in unnamed for spelling in unnamed[tool]}
            near = [m for s in _spellings(name) for m in get_close_matches(s, tools, 1, 0.8)]
            if near:
                warnings.warn(
                    f"`{option}` names {name!r}, which is no bound tool, so it has no effect. "
                    f"Did you mean {tools[near[0]]!r}?",
                    stacklevel=2,
                )


def _spellings(name: str) -> list[str]:
    """Without case and separators: as it is, in any order of words, and with no namespace."""
    bare = name.replace("__", ".").rpartition(".")[2]
    return ["".join(split(name)), "".join(sorted(split(name))), "".join(split(bare))]
