"""Schema-driven repair. It acts only where a value does not fit or a key is undeclared, and only
if there is one reading."""

import re
from collections import Counter
from typing import Any

from lenient_core.events import Repair
from lenient_core.parsing.raw import Untyped
from lenient_core.parsing.tolerant_json import Unreadable, read_json
from lenient_core.repair import words
from lenient_core.repair.schema import Json, Schema, type_of
from lenient_core.repair.values import NULL_WORDS, converted, is_schema_like, plain, typed

_SURE_WRAPPERS = ("arguments", "args", "parameters", "properties", "kwargs", "tool_input")
_WRAPPERS = (*_SURE_WRAPPERS, "params", "input", "inputs", "action_input", "payload", "data")
_EFFORT = 20_000  # Unions inside unions multiply the readings; past this, the rest is left alone.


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
    keyed = isinstance(args, str) and re.match(r"\W*(\w+)\W?\s*[=:]", args)
    if len(schema.required) == 1 and not (keyed and keyed[1] in schema.properties):
        repairs.append(Repair("bare_value", "", plain(args), {schema.required[0]: plain(args)}))
        return {schema.required[0]: args}
    raise Unreadable("The arguments must be a JSON object.")


def with_types(args: Json, schema: Schema) -> Json:
    """Give the declared tagged values their types. That is reading, not repair."""
    if Untyped not in map(type, args.values()):
        return args
    return {
        key: typed(value, schema.properties[key])
        if isinstance(value, Untyped) and key in schema.properties
        else value
        for key, value in args.items()
    }


class Repairer:
    def __init__(self, tool_name: str) -> None:
        self._tool_name = tool_name
        self._effort = _EFFORT

    def repair(self, value: Any, schema: Schema, path: str, log: list[Repair]) -> Any:
        """Return the repaired value, or the best attempt; the given one is never changed."""
        if isinstance(value, Untyped):
            value = typed(value, schema)
        fits = schema.fits(plain(value))
        if self._effort <= 0 or (fits and not isinstance(value, dict | list)):
            return value
        branches = schema.branches
        if fits and len(branches) > 1:
            branches = [branch for branch in branches if branch.fits(plain(value))]
        self._effort -= max(len(branches) - 1, 0)
        readings = []
        for branch in branches:
            own: list[Repair] = []
            reading = self._as_branch(value, branch, path, own)
            copy = plain(reading)
            failed = not (branch.fits(copy) and schema.fits(copy))
            readings.append(((failed, len(own)), copy, own))
        if fits and all(failed for (failed, _), _, _ in readings):
            return value
        if all(failed for (failed, _), _, _ in readings):
            # A partial repair makes for a sharper error, if it is clear which branch was meant.
            readings = [reading for reading in readings if reading[2]]
        if not readings:
            return value
        cost, best, own = min(readings, key=lambda reading: reading[0])
        if any(other_cost == cost and other != best for other_cost, other, _ in readings):
            return value
        log += own
        return best

    def _as_branch(self, value: Any, schema: Schema, path: str, log: list[Repair]) -> Any:
        if not schema.fits(plain(value)):
            if (box := _box_key(value, path)) and box not in schema.properties:
                log.append(Repair("unwrapped", path, plain(value), plain(value[box])))
                return self.repair(value[box], schema, path, log)
            container = isinstance(value, dict | list) and type_of(value) in schema.types
            if not container and (found := converted(value, schema)):
                log.append(Repair(found[1], path, plain(value), plain(found[0])))
                value = found[0]
        if isinstance(value, dict) and (not schema.types or "object" in schema.types):
            return self._object(value, schema, path, log)
        if isinstance(value, list) and (not schema.types or "array" in schema.types):
            return [
                self.repair(item, schema.item(index), f"{path}/{index}", log)
                for index, item in enumerate(value)
            ]
        return value

    def _object(self, given: Json, schema: Schema, path: str, log: list[Repair]) -> Json:
        members = given
        invited = schema.others and schema.fits(plain(given)) and (schema.properties or path)
        if not (invited and (path or "additionalProperties" in schema.node)):
            for step in (self._unwrapped, _renamed, _lifted, _sunk):
                members = step(members, schema, path, log)
        repaired = {}
        for key, value in members.items():
            where, field = pointer(path, key), schema.properties.get(key)
            if field and key not in schema.required and _is_blank(value, field):
                log.append(Repair("dropped_null", where, plain(value), None))
            elif field := field or schema.others:
                repaired[key] = self.repair(value, field, where, log)
            else:
                repaired[key] = value
        if not schema.others or not (path or schema.properties):
            unknown = [key for key in repaired if key not in schema.properties]
            if "additionalProperties" not in schema.node:
                kept = ((pointer(path, key), plain(repaired[key])) for key in unknown)
                log += [Repair("unknown_key", where, value, value) for where, value in kept]
        return repaired

    def _unwrapped(self, members: Json, schema: Schema, path: str, log: list[Repair]) -> Json:
        """Open an undeclared wrapper such as `arguments`, and drop the envelope around it."""
        for key, inner in members.items():
            if key in schema.properties or key not in (*_WRAPPERS, self._tool_name):
                continue
            inner = _object_in(inner)
            if inner is None or any(is_schema_like(v) and "value" not in v for v in inner.values()):
                continue
            rest = {k: v for k, v in members.items() if k != key}
            rest = {
                k: v for k, v in rest.items() if not self._is_envelope(k, v, key, inner, schema)
            }
            if rest and key not in _SURE_WRAPPERS:
                continue  # Beside other arguments, `data` may well be one more.
            known = inner.keys() & schema.properties.keys() or inner.keys() & _WRAPPERS
            if rest.keys().isdisjoint(inner) and (known or not inner or schema.required):
                log.append(Repair("unwrapped", path, plain(members), plain(rest | inner)))
                return self._unwrapped(rest | inner, schema, path, log)
        return members

    def _is_envelope(self, key: str, value: Any, wrapper: str, inner: Json, schema: Schema) -> bool:
        if key in schema.properties and key not in inner:
            return False
        if wrapper == "properties" and key == "required":
            return isinstance(value, list)
        named = key in ("name", "tool", "function") and value == self._tool_name
        return named or (key == "type" and value in ("object", "function"))


def pointer(path: str, key: object) -> str:
    return f"{path}/{str(key).replace('~', '~0').replace('/', '~1')}"


def _renamed(members: Json, schema: Schema, path: str, log: list[Repair]) -> Json:
    free = [key for key in schema.properties if key not in members]
    meant = {key: _meant_by(key, free) for key in members if key not in schema.properties}
    claims = Counter(target for targets in meant.values() for target in targets)
    names = {key: to[0] for key, to in meant.items() if len(to) == 1 and claims[to[0]] == 1}
    log += [Repair("renamed_key", pointer(path, to), key, to) for key, to in names.items()]
    return {names.get(key, key): value for key, value in members.items()}


def _meant_by(key: str, free: list[str]) -> list[str]:
    given, parts = words.squash(key), words.split(key)

    def misspelt(target: str) -> bool:
        wanted = words.split(target)
        differing = [pair for pair in zip(parts, wanted, strict=False) if pair[0] != pair[1]]
        if len(parts) != len(wanted) or len(differing) != 1:
            return False
        return words.is_typo(*differing[0]) or words.is_plural_of(*differing[0])

    def synonymous(target: str) -> bool:
        return any({given, words.squash(target)} <= group for group in words.SYNONYMS)

    same = [target for target in free if words.squash(target) == given]
    return same or [*filter(misspelt, free)] or [*filter(synonymous, free)]


def _lifted(members: Json, schema: Schema, path: str, log: list[Repair]) -> Json:
    """Move up the keys that are declared here, but were put inside a declared child."""
    found = [
        (key, holder)
        for holder, child in members.items()
        if isinstance(child, dict) and holder in schema.properties
        for key in child
        if key in schema.properties and key not in members
        if not any(b.others for b in schema.properties[holder].branches if b.types != {"null"})
        if key not in schema.properties[holder].properties
    ]
    counts = Counter(key for key, _ in found)
    for key, holder in found:
        if counts[key] == 1:
            child = dict(members[holder])
            members = members | {key: child.pop(key), holder: child}
            old = pointer(pointer(path, holder), key)
            log.append(Repair("moved_key", pointer(path, key), old, pointer(path, key)))
    return members


def _sunk(members: Json, schema: Schema, path: str, log: list[Repair]) -> Json:
    """Move down the keys that are undeclared here, but declared in exactly one child."""
    for key in [key for key in members if key not in schema.properties]:
        homes = [name for name, child in schema.properties.items() if key in child.properties]
        if len(homes) != 1 or not (homes[0] in members or homes[0] in schema.required):
            continue
        child = members.get(homes[0], {})
        if isinstance(child, dict) and key not in child:
            members = dict(members)
            members[homes[0]] = child | {key: members.pop(key)}
            new = pointer(pointer(path, homes[0]), key)
            log.append(Repair("moved_key", new, pointer(path, key), new))
    return members


def _object_in(value: Any) -> Json | None:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = read_json(value)[0]
        except Unreadable:
            return None
    return value if isinstance(value, dict) else None


def _box_key(value: Any, path: str) -> str | None:
    """Return the key under which a value is boxed: `{"type": ..., "value": x}`, or its own name."""
    if not isinstance(value, dict):
        return None
    if len(value) == 1 and (key := next(iter(value))) in ("value", path.rpartition("/")[2]):
        return str(key)
    typed_box = "value" in value and is_schema_like(value) and isinstance(value["type"], str)
    return "value" if typed_box else None


def _is_blank(value: Any, field: Schema) -> bool:
    """Whether an optional value says "nothing" in a way that its schema does not allow."""
    if isinstance(value, str):
        empty = isinstance(value, Untyped) and not value.strip()
        if not empty and (value.strip() not in NULL_WORDS or "null" in field.types):
            return False
    elif value is not None:
        return False
    enum_word = any(branch.choices and converted(value, branch) for branch in field.branches)
    return not enum_word and not field.fits(plain(value))
