"""Decides what becomes of a key that the schema does not declare, and that no repair has placed."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from lenient_core.events import Repair
from lenient_core.language import roles, words
from lenient_core.syntax.lexing.json_values import plain
from lenient_core.tools.catalog import Tool
from lenient_core.tools.fit import Fit, parts
from lenient_core.tools.keys import signs
from lenient_core.tools.pointers import pointer, value_at
from lenient_core.tools.problems import closest
from lenient_core.tools.read_options import ReadOptions, UnknownKeys
from lenient_core.tools.schema import Json, Schema

Fate = Literal["keep", "report", "drop", "reject"]

_MOST_TRIED = 20  # keys that the tool's validator is run without


class ExtraKey(NamedTuple):
    """A key that `holder`, the schema of its object, does not declare."""

    path: str
    key: str
    value: Any
    holder: Schema


class KeyRule:
    """Applies the option `unknown_keys` to one call. docs/repairs.md has the rules."""

    def __init__(self, tool: Tool, options: ReadOptions, *, insists: bool) -> None:
        """`insists` says that the model has been told of the key, and has sent it again."""
        given = options.unknown_keys
        self.policy: UnknownKeys = given if isinstance(given, str) else given.get(tool.name, "auto")
        self._tool = tool
        self._lets_pass = tool.is_answer or (insists and tool.read_only)

    def extra_keys(self, args: Json, *, accepted: bool) -> list[ExtraKey]:
        """Return the undeclared keys, but for those that the tool reads, such as an alias."""
        found = list(_undeclared(args, self._tool.schema, "", Fit()))
        if not (accepted and self._tool.validator) or len(found) > _MOST_TRIED:
            return found
        return [each for each in found if self._tool.reads_alike(args, without(args, [each]))]

    def fate(self, extra: ExtraKey, *, accepted: bool) -> Fate:
        """`accepted` says that the tool takes the arguments with their unknown keys in them."""
        tool, is_closed = self._tool, extra.holder.is_closed
        if self.policy == "reject":
            return "reject"
        if _is_condition(extra.key, extra.holder) and not self._lets_pass:
            return "reject"
        repeats_name = extra.path.count("/") == 1 and self._repeats_name(extra.key, extra.value)
        if self.policy == "drop" or repeats_name or (is_closed and tool.hands_off):
            return "drop"
        if self._lets_pass or extra.value in (None, "", {}):
            return "keep" if accepted else "drop"
        return "reject" if is_closed else "report"

    def to_only_parameter(self, members: Json, schema: Schema, log: list[Repair]) -> Json:
        """Give a call's only key to a tool's only parameter, unless the key says something."""
        if len(members) != 1 or len(schema.properties) != 1 or not schema.is_closed:
            return members
        ((key, value),), (parameter,) = members.items(), schema.properties
        if key == parameter or self.policy == "reject" or self._repeats_name(key, value):
            return members
        if self._tool.is_answer and not schema.required:
            return members  # The answer is valid as it stands, and a remark is not its field.
        is_flag = str(value).casefold() in ("true", "false")  # Its name is all that it says.
        if is_flag or value in (None, "") or not self._may_stand_for(key, parameter):
            return members
        log.append(Repair("only_key", pointer("", parameter), key, parameter))
        return {parameter: value}

    def _may_stand_for(self, key: str, parameter: str) -> bool:
        """`id` for `order_id` is no guess, and nor is any key for `input`. `town` for `city` is."""
        tool, given, wanted = self._tool, set(words.split(key)), set(words.split(parameter))
        if words.DESTROYING.intersection(words.split(tool.name)) or _says_more(key, parameter):
            return False
        may_guess = tool.read_only and not (roles.is_id(key) or roles.is_id(parameter))
        return given <= wanted or bool(may_guess or words.GENERIC.issuperset(wanted))

    def _repeats_name(self, key: str, value: Any) -> bool:
        name = words.squash(self._tool.name)
        if words.squash(key) == name and value in (None, "", {}):
            return True
        named = isinstance(value, str) and len(value) < 300 and words.squash(value) == name
        return named and not signs(key) and words.OPERATORS.isdisjoint(words.split(key))

    def proven(self, args: Json, taken: Collection[str]) -> Json:
        """Return the undeclared arguments that the tool has `taken` in an earlier call."""
        tool, found = self._tool, {key: args[key] for key in taken if key in args}
        if self.policy != "auto" or (tool.validator and not tool.accepts(plain(args))):
            return {}
        return {key: value for key, value in found.items() if key not in tool.schema.properties}


def without(args: Json, extra_keys: Iterable[ExtraKey]) -> Json:
    rest: Json = plain(args)
    for extra in extra_keys:
        del value_at(rest, extra.path.rpartition("/")[0])[extra.key]
    return rest


def others_in(schema: Schema, *, at_top: bool) -> Schema | None:
    """Return the schema for undeclared keys. A tool with no parameters has none by default."""
    is_blank_tool = at_top and not (schema.properties or "additionalProperties" in schema.node)
    return None if is_blank_tool else schema.others


def _undeclared(value: Any, schema: Schema, path: str, fits: Fit) -> Iterator[ExtraKey]:
    if branch := closest(value, schema, fits):
        for key, item, field in parts(value, branch):
            if not (field and (path or key in branch.properties or others_in(branch, at_top=True))):
                yield ExtraKey(pointer(path, key), key, item, branch)
            elif isinstance(item, dict | list):
                yield from _undeclared(item, field, pointer(path, key), fits)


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
    given = words.split(key)
    rest = [word for word in given if word not in words.OPERATORS]
    has_operator = bool(signs(key)) or len(rest) < len(given)
    return has_operator and "".join(rest) in map(words.squash, schema.properties)


def _is_understood(word: str) -> bool:
    """The lists of negations are English, so a word of another language may be one."""
    return word.isdigit() or word in words.ABBREVIATIONS or words.is_english(word)
