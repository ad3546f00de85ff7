"""Finds the arguments to run a tool with. The tool's own validator is asked first, and last.

What it accepts is left alone, but for a change of type that loses nothing, and for a key that the
tool would lose. Anything else goes to the `Repairer`.
"""

from lenient_core.events import Reason, Repair
from lenient_core.syntax.lexing.json_values import plain
from lenient_core.tools.arguments import SET_ASIDE, Repairer
from lenient_core.tools.catalog import Tool
from lenient_core.tools.pointers import pointer, put, value_at
from lenient_core.tools.problems import problem_with, problem_with_key
from lenient_core.tools.schema import Json
from lenient_core.tools.unknown_keys import KeyRule, without
from lenient_core.tools.values import has_odd_number, is_storable, leaves

_LOSSLESS = ("from_text", "to_text", "to_integer")


class InvalidArguments(Exception):
    """The arguments are rejected. `only_ours` says that the tool would run, ignoring a key."""

    def __init__(self, reason: Reason, message: str, given: Json, only_ours: bool = False) -> None:
        self.reason, self.message, self.given, self.only_ours = reason, message, given, only_ours


def settled(given: Json, tool: Tool, rule: KeyRule, log: list[Repair]) -> Json:
    """Return the arguments to run the tool with, or raise `InvalidArguments`."""
    args: Json = plain(given)
    accepted = tool.accepts(args)
    if accepted and _plainly_fits(args, tool):
        return args
    repaired = Repairer(tool, rule).repair(given, tool.schema)
    value = plain(repaired.value)
    is_usable = isinstance(value, dict) and (not accepted or tool.accepts(value))
    repairs = list(repaired.repairs()) if is_usable else []
    extra_keys = rule.extra_keys(args, accepted=accepted)
    if accepted and not extra_keys:
        return _retyped(args, repairs, tool, log)
    places_a_key = any(each.kind.endswith(("_key", "unwrapped")) for each in repairs)
    if not is_usable or (not places_a_key and tool.accepts(without(args, extra_keys))):
        args = _retyped(args, repairs, tool, log)
    else:
        args = value
        log += [repair for repair in repairs if repair.kind != SET_ASIDE]
        for repair in (each for each in repairs if each.kind == SET_ASIDE):
            put(args, repair.path, repair.before)
    return _validated(_without_extra_keys(args, tool, rule, log), tool, log)


def storable(args: Json, tool: Tool, log: list[Repair]) -> Json:
    """Write an integer that no checkpoint holds as text, if the tool turns it back."""
    if not (tool.validator and tool.validator.converts and has_odd_number(args)):
        return args
    huge = [(path, n) for path, n in leaves(args) if type(n) is int and not is_storable(n)]
    return _retyped(args, [Repair("to_text", path, n, str(n)) for path, n in huge], tool, log)


def _plainly_fits(args: Json, tool: Tool) -> bool:
    schema = tool.schema
    is_declared = args.keys() <= schema.properties.keys() and schema.strict_validator.is_valid(args)
    return bool(is_declared) and not has_odd_number(args)


def _retyped(args: Json, repairs: list[Repair], tool: Tool, log: list[Repair]) -> Json:
    """Make only the repairs that change a type, and only if the tool reads the result alike."""
    lossless = [r for r in repairs if r.kind in _LOSSLESS and value_at(args, r.path) == r.before]
    retyped: Json = plain(args)
    for repair in lossless:
        put(retyped, repair.path, repair.after)
    if not (lossless and tool.reads_alike(args, retyped)):
        return args
    log += lossless
    return retyped


def _without_extra_keys(args: Json, tool: Tool, rule: KeyRule, log: list[Repair]) -> Json:
    accepted, dropped = tool.accepts(args), []
    for extra in rule.extra_keys(args, accepted=accepted):
        fate = rule.fate(extra, accepted=accepted)
        if fate == "reject":
            only_ours = rule.policy == "reject" or (accepted and tool.validator is not None)
            problem = problem_with_key(extra.path[1:80].replace("/", "."), extra.holder)
            if extra.holder.is_closed and not accepted:  # It may not be the only fault.
                problem = problem_with(args, tool.schema)
            raise InvalidArguments(*problem, args, only_ours)
        if fate == "drop":
            dropped.append(extra)
            log.append(Repair("dropped_key", extra.path, extra.value))
        elif fate == "report":
            log.append(Repair("unknown_key", extra.path, extra.value, extra.value))
    return without(args, dropped)


def _validated(args: Json, tool: Tool, log: list[Repair]) -> Json:
    if tool.accepts(args):
        return args
    if tool.validator and tool.accepts(fewer := tool.validator.without_refused_defaults(args)):
        gone = (key for key in args if key not in fewer)
        log += [Repair("dropped_default", pointer("", key), args[key]) for key in gone]
        return fewer
    if tool.schema.accepts(args) and (problem := tool.problem(args)):
        raise InvalidArguments("invalid_arguments", problem, args)
    raise InvalidArguments(*problem_with(args, tool.schema), args)
