"""Repairs values that do not fit the schema and keys that it lacks, if there is only one way."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lenient_core.events import Repair
from lenient_core.syntax.lexing.json_values import plain
from lenient_core.syntax.lexing.tolerant_json import Unreadable, read_json
from lenient_core.syntax.raw import Untyped
from lenient_core.tools import keys
from lenient_core.tools.catalog import Tool
from lenient_core.tools.fit import Fit
from lenient_core.tools.pointers import pointer
from lenient_core.tools.schema import Json, Schema, type_of
from lenient_core.tools.unknown_keys import KeyRule, others_in
from lenient_core.tools.values import (
    NULL_WORDS,
    box_key,
    converted,
    is_blank,
    json_text,
    typed,
    whole_number,
)

SET_ASIDE = "set_aside"  # An undeclared key that has no place. `KeyRule` says what becomes of it.
MAX_REPAIRED = 250_000  # Past this many values in one call, the rest are left as they are.


def as_object(args: Any, schema: Schema, repairs: list[Repair]) -> Any:
    """Return arguments that came as a string, a bare value or nothing, as an object."""
    if isinstance(args, dict):
        return args
    if args is None or args == [] or (isinstance(args, str) and args.strip() in ("", *NULL_WORDS)):
        return {}
    if isinstance(args, str) and args.lstrip().startswith(("{", '"{')):
        value, kinds = read_json(args)
        repairs += [Repair("from_text", "", args, plain(value)), *map(Repair, kinds)]
        return as_object(value, schema, repairs)
    keyed = isinstance(args, str) and re.match(r"\W*(\w+)\W?\s*[=:!<>]", args)
    if len(schema.required) == 1 and not (keyed and keyed[1] in schema.properties):
        repairs.append(Repair("bare_value", "", plain(args), {schema.required[0]: plain(args)}))
        return {schema.required[0]: args}
    raise Unreadable("The arguments must be a JSON object.")


def with_types(args: Json, schema: Schema) -> Json:
    """Give the declared tagged values their types. That is reading, not repair."""
    return {
        key: typed(value, schema.properties[key])
        if isinstance(value, Untyped) and key in schema.properties
        else value
        for key, value in args.items()
    }


@dataclass(slots=True)
class Repaired:
    """A value with its repairs. Their paths start at the value, so any branch can reuse it."""

    value: Any
    own: Sequence[Repair] = ()
    parts: Sequence[tuple[str, "Repaired"]] = ()
    cost: tuple[int, int] = (0, 0)  # the keys that it loses, and all its repairs

    def __post_init__(self) -> None:
        lost, count = 0, len(self.own)
        for repair in self.own:
            lost += repair.kind == SET_ASIDE
        for _, part in self.parts:
            lost, count = lost + part.cost[0], count + part.cost[1]
        self.cost = lost, count

    def repairs(self, path: str = "") -> Iterator[Repair]:
        for repair in self.own:
            ends = plain(repair.before), plain(repair.after)
            if repair.kind == "moved_key":
                ends = path + repair.before, path + repair.after
            yield Repair(repair.kind, path + repair.path, *ends)
        for step, part in self.parts:
            if part.cost[1]:
                yield from part.repairs(path + step)


def _cheapest(readings: list[Repaired]) -> Repaired | None:
    """Return None if two that differ cost the same."""
    best = min(readings, key=lambda reading: reading.cost, default=None)
    is_tied = best and any(each.cost == best.cost and each.value != best.value for each in readings)
    return None if is_tied else best


class Repairer:
    """Repairs one call. The values that it is given are never changed."""

    def __init__(self, tool: Tool, rule: KeyRule) -> None:
        self._tool_name = tool.name
        # Left out, a filter selects everything and a field stays as it was.
        self._is_harmless = tool.read_only or tool.creates or tool.hands_off
        self._rule = rule
        self._fits = Fit()
        self._new_keys: dict[tuple[object, ...], dict[str, str]] = {}
        # Every branch of a union reads the same children: without this, depth is an exponent.
        self._read: dict[tuple[int, Schema, str | None], tuple[Repaired, Any]] = {}

    def repair(self, value: Any, schema: Schema, name: str | None = None) -> Repaired:
        """Return the best reading of the value under the key `name`; None is for the arguments."""
        key = id(value), schema, name
        if len(self._read) > MAX_REPAIRED:
            return Repaired(value)
        if key not in self._read:
            self._read[key] = Repaired(value), value  # The answer if reading it comes back here.
            self._read[key] = self._best(value, schema, name), value
        return self._read[key][0]

    def _best(self, value: Any, schema: Schema, name: str | None) -> Repaired:
        if isinstance(value, Untyped):
            value = typed(value, schema)
        if (whole := whole_number(value, schema)) is not None:
            return Repaired(whole, [Repair("to_integer", "", value, whole)])
        fits = self._fits(value, schema)
        if fits and not isinstance(value, dict | list):
            return Repaired(value)
        if schema.branches == [schema] and not fits:  # There is nothing to choose between.
            return self._as_branch(value, schema, name)
        return _cheapest(self._readings(value, schema, name, fits=fits)) or Repaired(value)

    def _readings(self, value: Any, schema: Schema, name: str | None, fits: bool) -> list[Repaired]:
        branches = schema.branches
        if fits and len(branches) > 1:
            branches = [branch for branch in branches if self._fits(value, branch)]
        tried = [(self._as_branch(value, branch, name), branch) for branch in branches]
        readings = [r for r, b in tried if self._fits(r.value, b) and self._fits(r.value, schema)]
        # A partial repair makes for a sharper error, if it is clear which branch was meant.
        return readings if readings or fits else [each for each, _ in tried if each.cost[1]]

    def _as_branch(self, value: Any, schema: Schema, name: str | None) -> Repaired:
        log: list[Repair] = []
        if not self._fits(value, schema):
            if (box := box_key(value, schema, name)) and box not in schema.properties:
                inner = self.repair(value[box], schema, name)
                log.append(Repair("unwrapped", "", value, value[box]))
                return Repaired(inner.value, log, [("", inner)])
            container = isinstance(value, dict | list) and type_of(value) in schema.types
            if not container and (found := converted(value, schema, may_guess=self._is_harmless)):
                log.append(Repair(found[1], "", value, found[0]))
                value = found[0]
        if isinstance(value, dict) and schema.allows("object"):
            return self._object(value, schema, name is None, log)
        if isinstance(value, list) and schema.allows("array"):
            items = [self.repair(item, schema.item(at), "") for at, item in enumerate(value)]
            parts = [(f"/{at}", item) for at, item in enumerate(items)]
            return Repaired([item.value for item in items], log, parts)
        return Repaired(value, log)

    def _object(self, members: Json, schema: Schema, at_top: bool, log: list[Repair]) -> Repaired:
        others = others_in(schema, at_top=at_top)
        if not (others and self._fits(members, schema)):
            members = self._rearranged(members, schema, at_top, log)
        kept: Json = {}
        parts = []
        for key, value in members.items():
            declared = schema.properties.get(key)
            if declared and type(value) in (str, int, bool) and declared.fits(value):
                kept[key] = value  # Most values are right, and this is quick.
                continue
            step = pointer("", key)
            may_go = self._is_harmless and key not in schema.required
            if declared and may_go and is_blank(value, declared):
                log.append(Repair("dropped_null", step, value, None))
            elif declared and (text := json_text(value, declared, key, members)):
                log.append(Repair("to_text_lossy", step, value, text))
                kept[key] = text
            elif wanted := declared or others:
                part = self.repair(value, wanted, key)
                kept[key] = part.value
                parts.append((step, part))
            else:
                log.append(Repair(SET_ASIDE, step, value))
        return Repaired(kept, log, parts)

    def _rearranged(self, members: Json, schema: Schema, at_top: bool, log: list[Repair]) -> Json:
        members = keys.unwrapped(members, schema, self._tool_name, log)
        if (shape := (schema, *members)) not in self._new_keys:  # Rows share their keys.
            self._new_keys[shape] = keys.new_names(members, schema)
        members = keys.renamed(members, self._new_keys[shape], log)
        members = keys.lifted(members, schema, self._tool_name, log)
        members = keys.sunk(members, schema, log)
        return self._rule.to_only_parameter(members, schema, log) if at_top else members
