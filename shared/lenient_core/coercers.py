"""Ready-made pieces for the `coercers` option. Each returns a coercer; `chain` joins them."""

import re
from collections.abc import Callable, Collection, Sequence
from inspect import iscoroutinefunction
from typing import Any

from lenient_core.tools.results import Args, Coercer, ToolResult

__all__ = ["Coercer", "ToolResult", "chain", "derive", "ids_from", "nest", "rename", "slug"]


def chain(*coercers: Coercer) -> Coercer:
    """Run the coercers in order."""
    if any(map(iscoroutinefunction, coercers)):
        raise TypeError("A coercer is never awaited. Give a plain function, not an async one.")

    def coerce(args: Args, history: Sequence[ToolResult]) -> Args:
        for coercer in coercers:
            args = coercer(args, history)
        return args

    return coerce


def rename(**aliases: str) -> Coercer:
    """`rename(type="kind")` moves `type` to `kind`, unless `kind` is given."""

    def coerce(args: Args, history: Sequence[ToolResult]) -> Args:
        args = dict(args)
        for alias, key in aliases.items():
            if alias in args and key not in args:
                args[key] = args.pop(alias)
        return args

    return coerce


def nest(key: str, *, keep: Collection[str] = ()) -> Coercer:
    """Move every key but those in `keep` into the object under `key`, unless that is given."""

    def coerce(args: Args, history: Sequence[ToolResult]) -> Args:
        moved = {name: value for name, value in args.items() if name not in keep}
        if key in args or not moved:
            return args
        return {name: value for name, value in args.items() if name in keep} | {key: moved}

    return coerce


def derive(key: str, make: Callable[[Args], Any]) -> Coercer:
    """Fill in a missing `key` with `make(args)`."""

    def coerce(args: Args, history: Sequence[ToolResult]) -> Args:
        return args if key in args else args | {key: make(args)}

    return coerce


def ids_from(tool: str, key: str, *, id_key: str = "id", name_key: str = "name") -> Coercer:
    """Replace the names under `key` with the ids that earlier results of `tool` gave them.

    The value may be an id, a name, an object that holds either, or a list of these. A name that is
    unknown, or that two results share, is left as it is.
    """

    def coerce(args: Args, history: Sequence[ToolResult]) -> Args:
        known: dict[str, list[Any]] = {}
        for result in history:
            data = result.data if result.name == tool else None
            if isinstance(data, dict) and id_key in data:
                name = data.get(name_key, result.args.get(name_key))
                known.setdefault(_loosely(name) if name else "", []).append(data[id_key])
        ids = [each for found in known.values() for each in found]

        def to_id(given: Any) -> Any:
            if isinstance(given, dict):
                given = given.get(id_key, given.get(name_key, given))
            found = known.get(_loosely(given), []) if given and isinstance(given, str) else []
            return found[0] if given not in ids and len(set(map(repr, found))) == 1 else given

        if key not in args:
            return args
        value = args[key]
        return args | {key: [*map(to_id, value)] if isinstance(value, list) else to_id(value)}

    return coerce


def _loosely(name: object) -> str:
    return re.sub(r"[\s_-]+", "-", str(name).strip().casefold())


def slug(*parts: object) -> str:
    """`slug("Markdown", "Hi there")` is `"markdown-hi-there"`."""
    return "-".join(re.findall(r"[^\W_]+", " ".join(map(str, parts)).casefold()))
