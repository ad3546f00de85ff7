"""Decides what becomes of a key that the schema does not declare, and that no repair has placed."""

from typing import Any, Literal

from lenient_core.events import Repair
from lenient_core.language import words
from lenient_core.read_options import ReadOptions, UnknownKeys
from lenient_core.repair.catalog import Tool
from lenient_core.repair.keys import pointer, signs
from lenient_core.repair.schema import Json, Schema

Fate = Literal["keep", "drop", "reject"]


class KeyRule:
    """A closed schema forbids other keys. Adapters close one if the framework would lose them."""

    def __init__(self, tool: Tool, options: ReadOptions) -> None:
        given = options.unknown_keys
        self._policy: UnknownKeys = (
            given if isinstance(given, str) else given.get(tool.name, "auto")
        )
        self._tool = tool

    def fate(self, key: str, value: Any, schema: Schema, *, at_top: bool) -> Fate:
        if self._policy == "reject" or _is_condition(key, schema):
            return "reject"
        if self._policy == "drop" or (at_top and self._repeats_name(key, value)):
            return "drop"
        if not schema.is_closed:
            return "keep"
        return "drop" if self._tool.marked_read_only or self._tool.hands_off else "reject"

    def to_only_parameter(self, members: Json, schema: Schema, log: list[Repair]) -> Json:
        """Give a call's only key to a tool's only parameter, unless the key says something."""
        if len(members) != 1 or len(schema.properties) != 1 or not schema.is_closed:
            return members
        ((key, value),), (parameter,) = members.items(), schema.properties
        if key == parameter or self._policy == "reject" or self._repeats_name(key, value):
            return members
        is_flag = str(value).casefold() in ("true", "false")  # Its name is all that it says.
        destroys = words.DESTROYING.intersection(words.split(self._tool.name))
        if is_flag or destroys or _says_more(key, parameter):
            return members
        log.append(Repair("only_key", pointer("", parameter), key, parameter))
        return {parameter: value}

    def _repeats_name(self, key: str, value: Any) -> bool:
        name = words.squash(self._tool.name)
        if words.squash(key) == name and value in (None, "", {}):
            return True
        named = isinstance(value, str) and len(value) < 300 and words.squash(value) == name
        return named and not signs(key) and words.OPERATORS.isdisjoint(words.split(key))


def _says_more(key: str, parameter: str) -> bool:
    given, wanted = set(words.split(key)), set(words.split(parameter))
    differing = given ^ wanted
    return bool(
        signs(key)
        or (given & wanted and given - wanted and wanted - given)  # customer_id, order_id
        or not all(map(_is_understood, given - wanted))
        or differing & (words.OPERATORS | words.QUALIFIERS | words.UNITS)
        or any(words.is_opposite(a, b) for a in differing for b in differing)
    )


def _is_condition(key: str, schema: Schema) -> bool:
    """Whether the key is a declared one with an operator, such as `status !=` or `age_lt`.

    Kept or dropped, the tool would ignore it, and act on more than was meant.
    """
    parts = words.split(key)
    rest = [word for word in parts if word not in words.OPERATORS]
    has_operator = bool(signs(key)) or len(rest) < len(parts)
    return has_operator and "".join(rest) in map(words.squash, schema.properties)


def _is_understood(word: str) -> bool:
    """The lists of negations are English, so a word of another language may be one."""
    return word.isdigit() or word in words.ABBREVIATIONS or words.is_english(word)
