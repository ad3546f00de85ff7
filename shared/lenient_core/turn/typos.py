"""Warns of a name in the options that nearly matches a tool, and so switches nothing on."""

import warnings
from collections.abc import Collection, Mapping
from difflib import get_close_matches

from lenient_core.guards.order import DeclaredRule
from lenient_core.language.words import split
from lenient_core.options import Options
from lenient_core.tools.catalog import Catalog


def warn_of_typos(options: Options, catalog: Catalog) -> None:
    """A name that is like no tool's is left alone: one wrapper may serve several agents."""
    rules = [each for each in options.guards if isinstance(each, DeclaredRule)]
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
        for name in sorted({*names} - {*catalog}):
            if meant := _nearest(name, {*catalog} - {*names}):
                warnings.warn(
                    f"`{option}` names {name!r}, which is no bound tool, so it has no effect. "
                    f"Did you mean {meant!r}?",
                    stacklevel=2,
                )


def _nearest(name: str, tools: Collection[str]) -> str | None:
    spelt = {spelling: tool for tool in sorted(tools) for spelling in _spellings(tool)}
    near = [found for each in _spellings(name) for found in get_close_matches(each, spelt, 1, 0.8)]
    return spelt[near[0]] if near else None


def _spellings(name: str) -> list[str]:
    """Without case and separators: as it is, in any order of words, and with no namespace."""
    bare = name.replace("__", ".").rpartition(".")[2]
    return ["".join(split(name)), "".join(sorted(split(name))), "".join(split(bare))]
