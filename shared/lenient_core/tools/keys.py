"""Puts the keys of one object where its schema declares them, if that cannot change their meaning.

Each step returns new members, and logs its repairs with paths that start at this object.
"""

import re
from collections import Counter
from contextlib import suppress
from typing import Any

from lenient_core.events import Repair
from lenient_core.language import words
from lenient_core.syntax.lexing.tolerant_json import Unreadable, read_json
from lenient_core.tools.pointers import pointer
from lenient_core.tools.schema import Json, Schema
from lenient_core.tools.values import is_schema_like

_SURE_WRAPPERS = ("arguments", "args", "parameters", "properties", "kwargs", "tool_input")
_WRAPPERS = (*_SURE_WRAPPERS, "params", "input", "inputs", "action_input", "payload", "data")
# These only group keys. Any other object is a thing, and a key inside it says something of it.
_GROUPS = {*_WRAPPERS, "spec", "options", "config", "settings", "props", "request", "body"}
_DECORATION = re.compile(r"""^[\s"'`]*(?:--(?=\w))?|(?:\[\]|\??:|\?|(?<=\w)=)?[\s"'`]*$""")
_MOST_PAIRS = 20_000  # of an undeclared key and a missing one, that are compared
_SIGN = re.compile(r"[^\w\s.-]|^-|-$")


def signs(key: str) -> list[str]:
    """Return the operators in a key, as in `age <`, `!draft` or `-date`."""
    return _SIGN.findall(_DECORATION.sub("", key[:200]))


def unwrapped(members: Json, schema: Schema, tool_name: str, log: list[Repair]) -> Json:
    """Open an undeclared wrapper such as `arguments`, and drop the envelope around it."""

    def is_envelope(key: str, value: Any, wrapper: str, inner: Json) -> bool:
        if key in schema.properties and key not in inner:
            return False
        if wrapper == "properties" and key == "required":
            return isinstance(value, list)
        named = key in ("name", "tool", "function") and value == tool_name
        return named or (key == "type" and value in ("object", "function"))

    for key, inner in members.items():
        may_wrap = key in (*_WRAPPERS, tool_name) and key not in schema.properties
        if not may_wrap or (inner := _arguments_in(inner)) is None:
            continue
        rest = {k: v for k, v in members.items() if k != key and not is_envelope(k, v, key, inner)}
        if rest and key not in _SURE_WRAPPERS:
            continue  # Beside other arguments, `data` may well be one more.
        known = inner.keys() & {*schema.properties, *_WRAPPERS}
        if rest.keys().isdisjoint(inner) and (known or not inner or schema.required):
            log.append(Repair("unwrapped", "", members, rest | inner))
            return unwrapped(rest | inner, schema, tool_name, log)
    return members


def new_names(members: Json, schema: Schema) -> dict[str, str]:
    """Return the declared key that each undeclared one stands for, where that is clear."""
    free = [key for key in schema.properties if key not in members]
    unknown = [key for key in members if key not in schema.properties]
    if len(unknown) * len(free) > _MOST_PAIRS:
        return {}
    meant = {key: _meant_by(key, free) for key in unknown}
    claims = Counter(target for targets in meant.values() for target in targets)
    return {key: to[0] for key, to in meant.items() if len(to) == 1 and claims[to[0]] == 1}


def renamed(members: Json, names: dict[str, str], log: list[Repair]) -> Json:
    log += [Repair("renamed_key", pointer("", to), key, to) for key, to in names.items()]
    return {names.get(key, key): value for key, value in members.items()}


def lifted(members: Json, schema: Schema, tool_name: str, log: list[Repair]) -> Json:
    """Move up the keys that are declared here, but were put inside a declared child.

    An assignee's `id` is not the ticket's. `ticket_id` is, and so is an `id` among `options`.
    """
    if dict not in map(type, members.values()):
        return members
    subjects = set(words.split(tool_name)) - words.VERBS
    found = [
        (key, holder)
        for holder, child in members.items()
        if isinstance(child, dict) and holder in schema.properties
        for key in child
        if key in schema.properties and key not in members
        if not _takes(schema.properties[holder], key)
        if holder in _GROUPS or subjects.intersection(words.split(key)[:-1]) - {holder}
    ]
    counts = Counter(key for key, _ in found)
    for key, holder in found:
        if counts[key] == 1:
            child = dict(members[holder])
            members = members | {key: child.pop(key), holder: child}
            old, new = pointer(pointer("", holder), key), pointer("", key)
            log.append(Repair("moved_key", new, old, new))
    return members


def sunk(members: Json, schema: Schema, log: list[Repair]) -> Json:
    """Move down the keys that are undeclared here, but declared in exactly one child.

    A key that stands beside the child, and not in place of it, may be about something else.
    """
    given, unknown = members, [key for key in members if key not in schema.properties]
    objects = {n: child for n, child in schema.properties.items() if unknown and child.properties}
    for key in unknown:
        homes = [name for name, child in objects.items() if key in child.properties]
        if len(homes) != 1:
            continue
        (home,) = homes
        belongs = home in _GROUPS if home in given else home in schema.required
        child = members.get(home, {})
        if belongs and isinstance(child, dict) and key not in child:
            members = dict(members)
            members[home] = child | {key: members.pop(key)}
            new = pointer(pointer("", home), key)
            log.append(Repair("moved_key", new, pointer("", key), new))
    return members


def _takes(schema: Schema, key: str) -> bool:
    is_open = any(branch.others for branch in schema.branches if branch.types != {"null"})
    return is_open or key in schema.properties


def _meant_by(key: str, free: list[str]) -> list[str]:
    given, parts, own = words.squash(key), words.split(key), signs(key)
    free = [target for target in free if own in (signs(target), signs(target.lstrip("$@")))]

    def misspelt(target: str) -> bool:
        wanted = words.split(target)
        differing = [pair for pair in zip(parts, wanted, strict=False) if pair[0] != pair[1]]
        if len(parts) != len(wanted) or len(differing) != 1:
            return False
        return words.is_typo(*differing[0]) or words.is_plural_of(*differing[0])

    same = [target for target in free if words.squash(target) == given]
    synonyms = {word for group in words.SYNONYMS if given in group for word in group}
    return same or [*filter(misspelt, free)] or [t for t in free if words.squash(t) in synonyms]


def _arguments_in(value: Any) -> Json | None:
    """Return the object that a wrapper holds, unless it only repeats the schema."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(Unreadable):
            value = read_json(value)[0]
    if not isinstance(value, dict):
        return None
    return None if any(is_schema_like(v) and "value" not in v for v in value.values()) else value
