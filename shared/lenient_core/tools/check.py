"""Takes a raw call through its name, its coercer, repair and validation."""

import json
import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from lenient_core.events import Call, Reason, Rejection, Repair
from lenient_core.syntax.dialects import NATIVE
from lenient_core.syntax.lexing.json_values import plain
from lenient_core.syntax.lexing.tolerant_json import Unreadable
from lenient_core.syntax.raw import Marking, RawCall
from lenient_core.tools import damage
from lenient_core.tools.acceptance import InvalidArguments, settled, storable
from lenient_core.tools.arguments import as_object, with_types
from lenient_core.tools.catalog import Catalog, Tool, resolver_of, tools_of
from lenient_core.tools.names import Match, clean
from lenient_core.tools.read_options import ReadOptions
from lenient_core.tools.results import ToolResult
from lenient_core.tools.schema import Json
from lenient_core.tools.unknown_keys import KeyRule
from lenient_core.tools.values import inexact_numbers, leaves

TEXT_ID = "lenient_"  # Stored histories rely on this prefix to tell a call recovered from text.
PASSED = "passed"  # the mark, among its repairs, of a call that is handed on as it came
_MOST_OFFERED = 20
_EXPLANATIONS: dict[Reason, str] = {
    "cut_off": "The call was cut off before its end.",
    "syntax": "The call could not be read.",
    "no_call": "The list of calls is empty.",
    "definition_echo": "That is the tool's definition. A call gives values for its arguments.",
}


def new_id(prefix: str = TEXT_ID) -> str:
    return prefix + os.urandom(12).hex()


@dataclass(frozen=True, slots=True)
class Precedent:
    """What earlier calls and retries in this conversation say about the next call."""

    keys_taken: Callable[[str], Collection[str]] = lambda tool: ()  # in a call that succeeded
    asked_about: Sequence[Rejection] = ()  # the calls that the model has been asked to correct
    restored: Callable[[Json], Json] = lambda args: args  # without the escapes of our prompt


@dataclass
class Checker:
    _catalog: Catalog
    _options: ReadOptions
    _history: Sequence[ToolResult]
    _precedent: Precedent = field(default_factory=Precedent)

    def __post_init__(self) -> None:
        self.tools = tools_of(self._catalog)
        self._keys: dict[str, Collection[str]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.tools

    def could_name(self, prefix: str) -> bool:
        aliases = self._options.aliases
        aliased = bool(aliases) and any(alias.startswith(prefix) for alias in aliases)
        return aliased or resolver_of(self._catalog).could_name(prefix)

    def keys_of(self, name: str) -> Collection[str]:
        if name not in self._keys:  # The scanner asks about the first word of many sentences.
            match = self._match(name, None)
            self._keys[name] = self.tools[match.name].schema.properties if match else ()
        return self._keys[name]

    def tools_taking(self, args: Any) -> list[str]:
        """Return the tools that declare every key in `args`, and require no other."""
        keys = {key.replace("\\_", "_") for key in args} if isinstance(args, dict) else set()
        schemas = ((name, tool.schema) for name, tool in self.tools.items() if keys)
        return [name for name, each in schemas if {*each.required} <= keys <= {*each.properties}]

    def may_act(self, call: RawCall) -> bool:
        match = self._match(call.name or "", call.args)
        return match is not None and not self.tools[match.name].read_only and self.resolves(call)

    def resolves(self, call: RawCall) -> bool:
        match = self._match(call.name or "", call.args)
        if match and match.kind == "name_fuzzy" and not call.problem:
            return _fits_well(self._arguments(call, self.tools[match.name], []))
        return match is not None

    def check(self, call: RawCall) -> Call | Rejection:
        name = call.name or ""
        match = self._match(name, call.args)
        if call.problem:
            message = f"{_EXPLANATIONS.get(call.problem, '')} {call.detail}".strip()
            return Rejection(match.name if match else call.name, call.raw, call.problem, message)
        if not match:
            return self._unknown_tool(call)
        repairs = [Repair(match.kind, "", name, match.name)] if match.kind else []
        tool = self.tools[match.name]
        verdict = self._arguments(call, tool, repairs)
        asked = ((each.name, each.message) for each in self._precedent.asked_about)
        if isinstance(verdict, Rejection) and (verdict.name, verdict.message) in asked:
            verdict = self._arguments(call, tool, repairs, insists=True)
        if match.kind == "name_fuzzy" and not _fits_well(verdict):
            return self._unknown_tool(call)
        if isinstance(verdict, Call) and self._strict(tool.name) and not _is_exact(verdict, call):
            message = f"{match.name} takes only a marked call, with exactly its name and arguments."
            return Rejection(match.name, call.raw, "not_exact", message, verdict.args)
        return verdict

    def _match(self, name: str, args: Any) -> Match | None:
        if name in self.tools:
            return Match(name, "")
        aliases = self._options.aliases
        if (meant := aliases.get(name) or aliases.get(clean(name))) in self.tools:
            return Match(str(meant), "name_alias")
        values = (value for _, value in islice(leaves(args), 100)) if type(args) is dict else ()
        texts = [value for value in values if isinstance(value, str) and len(value) < 50]
        return resolver_of(self._catalog).resolve(name, texts)

    def _arguments(
        self, call: RawCall, tool: Tool, of_name: Sequence[Repair], *, insists: bool = False
    ) -> Call | Rejection:
        """`insists` says that the model has been told of this very fault, and has kept it."""
        read, rule = damage.without_markdown(call), KeyRule(tool, self._options, insists=insists)
        repairs = [*read.repairs, *of_name]
        try:
            given = self._prepared(read, tool, repairs)
            if problem := self._damage(given, call, tool, insists=insists):
                return Rejection(tool.name, call.raw, "syntax", problem, plain(given))
            args = self._settled(given, tool, rule, repairs)
            _check_digits(given, args, call, repairs)
        except InvalidArguments as error:
            sent = None if error.only_ours else self._as_sent(call, tool)
            return Rejection(tool.name, call.raw, error.reason, error.message, error.given, sent)
        except Unreadable as error:
            return Rejection(tool.name, call.raw, error.reason, str(error))
        except (UnicodeError, RecursionError):
            return Rejection(tool.name, call.raw, "syntax", "The arguments are not valid JSON.")
        args = args if call.dialect == NATIVE else storable(args, tool, repairs)
        return Call(call.id or new_id(), tool.name, args, call.dialect, repairs)

    def _settled(self, given: Json, tool: Tool, rule: KeyRule, repairs: list[Repair]) -> Json:
        """Repair the arguments, and keep any undeclared key that worked in an earlier call."""
        has_others = not given.keys() <= tool.schema.properties.keys()
        proven = rule.proven(given, self._precedent.keys_taken(tool.name)) if has_others else {}
        if proven and not {*tool.schema.required} <= given.keys():
            return dict(plain(given))  # They stand in for a required key.
        rest = {key: value for key, value in given.items() if key not in proven}
        return settled(rest, tool, rule, repairs) | dict(plain(proven))

    def _damage(self, args: Json, call: RawCall, tool: Tool, *, insists: bool) -> str | None:
        if tool.is_answer and not tool.schema.properties:
            return None  # The keys of a map are data, and may hold anything.
        if (problem := damage.broken_key(args, tool.schema)) or insists:
            return problem
        if call.dialect == NATIVE:
            problem = damage.broken_value(args, tool.schema.properties, self._history)
        return problem or damage.split_text(args, tool.schema)

    def _as_sent(self, call: RawCall, tool: Tool | None) -> Call | None:
        """Return a native call, or an answer, as it came; unless `exact` holds it back."""
        answer = tool.name if tool and tool.is_answer else None
        if self._strict(tool.name if tool else call.name) or not (answer or call.dialect == NATIVE):
            return None
        if not (name := answer or call.name) or not isinstance(call.args, dict):
            return None
        return Call(call.id or new_id(), name, plain(call.args), call.dialect, [Repair(PASSED)])

    def _prepared(self, call: RawCall, tool: Tool, repairs: list[Repair]) -> Json:
        """Return the arguments as an object, as the tool's coercer leaves them."""
        given = with_types(as_object(call.args, tool.schema, repairs), tool.schema)
        if call.dialect == NATIVE:
            plain(given)  # What is too deep is refused before anything else walks it.
            given = damage.without_delimiters(given, "", repairs) if "<" in str(given) else given
        if (restored := self._precedent.restored(given)) != given:
            given = restored
            repairs.append(Repair("unescaped_token"))
        return self._coerced(given, call, tool.name, repairs)

    def _coerced(self, given: Json, call: RawCall, name: str, repairs: list[Repair]) -> Json:
        if name not in self._options.coercers:
            return given
        before = plain(given)
        try:
            after = plain(self._options.coercers[name](plain(before), self._history))
            if not isinstance(after, dict):
                raise TypeError(f"it returned {type(after).__name__}, not a dict")
        except Exception as error:
            repairs.append(Repair("coercer_failed", "", None, f"{type(error).__name__}: {error}"))
            return given
        if repr(after) == repr(before):
            return given
        repairs.append(Repair("coercer", "", before, after))
        _check_digits(given, before, call, repairs)
        return after

    def _strict(self, name: str | None) -> bool:
        """Whether the option `exact` covers this tool."""
        return self._options.exact is True or name in (self._options.exact or ())

    def _unknown_tool(self, call: RawCall) -> Rejection:
        name = clean(call.name or "")
        correction = {
            "error": f"There is no tool named {name[:80]!r}.",
            "available": resolver_of(self._catalog).nearest(name, _MOST_OFFERED),
            "hint": "Use one of these names exactly, or answer without a tool.",
        }
        message = json.dumps(correction, ensure_ascii=False)
        args = sent = None
        with suppress(Unreadable):
            args, sent = plain(call.args), self._as_sent(call, None)
        return Rejection(call.name, call.raw, "unknown_tool", message, args, sent)


def _fits_well(verdict: Call | Rejection) -> bool:
    """A guessed name is accepted only if the arguments fit, with no unknown key."""
    doubtful = ("unknown_key", "dropped_key", "only_key")
    return isinstance(verdict, Call) and not any(r.kind in doubtful for r in verdict.repairs)


def _is_exact(checked: Call, call: RawCall) -> bool:
    harmless = ("coercer", "coercer_failed", "unknown_key", "rounded", "to_integer")
    changes = (r.before is not None or r.path for r in checked.repairs if r.kind not in harmless)
    return call.marking >= Marking.MARKED and not any(changes)


def _check_digits(given: Json, args: Json, call: RawCall, repairs: list[Repair]) -> None:
    """Refuse to round a number. In a native call any client would, so it is only reported."""
    inexact = [*inexact_numbers(given)]
    texts = {value for _, value in leaves(args)} if inexact else ()
    may_round = call.dialect == NATIVE or (inexact and Repair("bare_arguments") in repairs)
    for path, number in inexact:
        if number.spelling in texts:
            continue  # It has become text.
        if not may_round:
            raise Unreadable(
                f"`{path[1:]}` has more digits than a number can hold. Give at most 15."
            )
        repairs.append(Repair("rounded", path, number.spelling, float(number)))
