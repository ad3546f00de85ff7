"""Finds the name and the arguments in a JSON value, however its keys are spelt."""

import re
from collections.abc import Collection, Set
from typing import Any

from lenient_core.events import Repair
from lenient_core.syntax.dialects import Dialect
from lenient_core.syntax.raw import Marking, RawCall, Tools

# In order of rank: beside "tool", a "name" is one of the arguments.
_NAME_KEYS = (
    *("tool_name", "toolName", "function_name", "functionName", "recipient_name"),
    *("func_name", "tool", "function", "func", "name", "action", "call"),
)
_ARGUMENT_KEYS = (
    *("arguments", "parameters", "args", "params", "input", "inputs", "kwargs", "action_input"),
    *("tool_input", "tool_arguments", "tool_args", "tool_parameters", "toolInput"),
    *("function_arguments", "function_args"),
)
_WRAPPER_KEYS = (
    *("tool_calls", "function_calls", "tool_uses", "calls", "toolCalls"),
    *("tool_call", "function_call", "functionCall", "tool_use", "function", "tool"),
)
_ENVELOPE_KEYS = frozenset(("id", "call_id", "tool_call_id", "type", "index"))
_REMARK_KEYS = _ENVELOPE_KEYS | {"description", "strict", "thought", "reasoning", "reason"}
_KEYS = {*_NAME_KEYS, *_ARGUMENT_KEYS, *_WRAPPER_KEYS, *_REMARK_KEYS}
_ESCAPED_KEYS = {key.replace("_", "\\_"): key for key in _KEYS}  # as for Markdown
CALL_KEYS = frozenset({*_KEYS, *_ESCAPED_KEYS})

# A name with its key, a brace, or a string, which may hold either.
_LANDMARK = re.compile(
    rf"""["']?\b(?:{"|".join(_NAME_KEYS)})["']?\s*:\s*["'](?P<name>[^"'\n]{{1,200}})["']"""
    r"""|[{}]|"(?:[^"\\]|\\.)*+"?|(?<!\w)'(?:[^'\\]|\\.)*+'?"""
)
_FIELD_KEYWORDS = frozenset(("type", "description", "title", "enum", "items", "anyOf", "$ref"))


def calls_in(value: Any, raw: str, dialect: Dialect, tools: Tools) -> list[RawCall]:
    """Return the calls that `value` spells out, or none if any part of it is something else."""
    if isinstance(value, list):
        found = [calls_in(item, raw, dialect, tools) for item in value]
        return [call for calls in found for call in calls] if all(found) else []
    if not isinstance(value, dict):
        return []
    value = {_ESCAPED_KEYS.get(key, key): item for key, item in value.items()}
    for key in _WRAPPER_KEYS:
        if isinstance(value.get(key), list | dict) and value.keys() - _REMARK_KEYS == {key}:
            return calls_in(value[key], raw, dialect, tools)
    call = _call(value, raw, dialect, tools)
    return [call] if call else []


def is_envelope(keys: Set[str]) -> bool:
    return not keys.isdisjoint(_NAME_KEYS) and not keys.isdisjoint(_ARGUMENT_KEYS)


def without_wrapper(value: Any) -> Any:
    """Return what `{"arguments": {...}}` holds, or any other value as it is."""
    members = [*value.items()] if isinstance(value, dict) else []
    wraps = len(members) == 1 and members[0][0] in _ARGUMENT_KEYS and type(members[0][1]) is dict
    return members[0][1] if wraps else value


def guess_name(text: str) -> str | None:
    return next(iter(guess_names(text)), None)


def guess_names(text: str) -> list[str]:
    """Return the tool of each call that a broken object, or a list of them, seems to hold.

    Those are the outermost names, since the arguments may come first and have a "name" too.
    """
    names: dict[int, list[str]] = {}
    named: set[int] = set()  # the depths at which the open object has its name
    depth = 0
    for found in _LANDMARK.finditer(text):
        if found[0] == "{":
            named.discard(depth := depth + 1)
        elif found[0] == "}":
            depth -= 1
        elif found["name"] and (level := max(depth, 1)) not in named:
            names.setdefault(level, []).append(found["name"])
            named.add(level)
    return names[min(names)] if names else []


def _call(value: dict[str, Any], raw: str, dialect: Dialect, tools: Tools) -> RawCall | None:
    name_key = next((key for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
    if name_key is None:
        return _keyed_by_name(value, raw, dialect)
    rest, declared = dict(value), tools.keys_of(value[name_key])
    call = RawCall(rest.pop(name_key), {}, dialect.name, raw, dialect.marking)
    has_form = dialect.marking >= Marking.MARKED or not rest.keys().isdisjoint(_ARGUMENT_KEYS)
    if args_key := _arguments_key(rest, declared):
        call.args, call.is_object = rest.pop(args_key), True
    if _is_definition(args_key, call.args, "description" in rest.keys() - {*declared}):
        call.problem = "definition_echo"
        return call if has_form else None
    # With no arguments, {"name": "search"} or {"tool": …, "reason": …} only speaks of a call.
    undeclared = rest.keys() - {*declared} - _ENVELOPE_KEYS
    if not has_form and (name_key in ("name", "action", "call") or undeclared):
        return None
    if dialect.marking is Marking.BARE and _is_signature(call.args):
        return None
    _take_in(call, rest, () if args_key else declared)
    return call


def _keyed_by_name(value: dict[str, Any], raw: str, dialect: Dialect) -> RawCall | None:
    """Read `{"add": {"a": 1}}`."""
    if dialect.marking < Marking.MARKED or len(value) != 1 or value.keys() & CALL_KEYS:
        return None
    ((name, args),) = value.items()
    return RawCall(name, args, dialect.name, raw, dialect.marking) if type(args) is dict else None


def _arguments_key(members: dict[str, Any], declared: Collection[str]) -> str | None:
    """Beside the name, a lone `"input": "x"` is the parameter of that name, if the tool has one."""
    given = (key for key in _ARGUMENT_KEYS if key in members)
    own = {key for key in declared if not isinstance(members.get(key), dict)} - {"arguments"}
    return next((key for key in given if key not in own), None)


def _is_signature(args: Any) -> bool:
    """Whether the arguments are a list of typed fields, as in a contract's ABI."""
    fields = args if isinstance(args, list) else []
    return bool(fields) and all(isinstance(field, dict) and "type" in field for field in fields)


def _take_in(call: RawCall, rest: dict[str, Any], declared: Collection[str]) -> None:
    """Move the arguments that stand beside the name to the others."""
    if rest.get("type") in ("function", "tool_use", "tool_call"):
        del rest["type"]
    beside = {key: item for key, item in rest.items() if key not in _REMARK_KEYS or key in declared}
    if beside and not (isinstance(call.args, dict) and call.args.keys().isdisjoint(beside)):
        call.problem, call.detail = "syntax", 'Put every argument inside "arguments", once.'
    elif beside:
        call.repairs.append(Repair("moved_key", "", call.args, call.args | beside))
        call.args = call.args | beside


def _is_definition(args_key: str | None, args: Any, described: bool) -> bool:
    if args_key not in ("parameters", None) or not isinstance(args, dict):
        return False
    fields = args.get("properties")
    if args.get("type") == "object" and isinstance(fields, dict):
        return all(
            isinstance(field, dict) and field.keys() & _FIELD_KEYWORDS and "value" not in field
            for field in fields.values()
        )
    return described and not args
