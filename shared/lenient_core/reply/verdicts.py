"""Checks the calls that a reply makes, and merges the written ones with the native ones."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lenient_core.events import Call, Rejection, Repair, Suspect
from lenient_core.reply.intent.echoes import Source
from lenient_core.syntax.native import bare_arguments
from lenient_core.syntax.raw import LIMITS, MAX_CALLS, Marking, RawCall
from lenient_core.syntax.readers.grammar import Grammar
from lenient_core.syntax.scanning.scanner import Scanner
from lenient_core.tools.check import Checker
from lenient_core.tools.pointers import pointer

Verdict = Call | Rejection

_HOLDS_ARGUMENTS = re.compile(r"\{|</?arg_key|<param|\(\s*[\"'{]|=(?!functions)")
_QUOTED = "That call is copied from a tool result. If you mean to make it, send it alone."


class Verdicts:
    def __init__(self, checker: Checker, grammar: Grammar) -> None:
        self._checker = checker
        self._grammar = grammar
        self._known: dict[int, tuple[RawCall, Verdict]] = {}  # by the id of a written call

    def spellings(self, call: RawCall) -> list[RawCall]:
        """Return a call as it was written, and as it is repaired."""
        _, verdict = self._written(call)
        if isinstance(verdict, Call) and verdict.repairs:
            return [call, replace(call, name=verdict.name, args=verdict.args)]
        return [call]

    def of_reply(
        self, written: list[RawCall], native: list[RawCall], *, alone: bool
    ) -> tuple[list[Verdict], list[Suspect]]:
        """Keep the native calls, and before them the written ones that add something.

        `alone` says that the reply has no prose. Beside an answer, an empty list is no fault.
        """
        only_call = alone and not native and len(written) == 1
        checked = [
            self._written(call) for call in written if only_call or call.problem != "no_call"
        ]
        sent, added, suspects = [*map(self._checked, native)], [], []
        any_valid = any(isinstance(verdict, Call) for _, verdict in sent)
        unpaired = list(range(len(sent)))
        for call, verdict in checked:
            same = [
                i for i in unpaired if type(verdict) is Call and sent[i][1].name == verdict.name
            ]
            if equal := [i for i in same if _canonical(sent[i][1]) == _canonical(verdict)]:
                unpaired.remove(equal[0])
            elif empty := [i for i in same if not sent[i][0].args]:
                unpaired.remove(empty[0])
                sent[empty[0]] = (call, verdict)
            elif any_valid and call.marking < Marking.MARKED:
                suspects.append(Suspect(verdict.name or "", call.raw, "beside_native"))
            else:
                added.append(verdict)
        if len(added) + len(sent) > MAX_CALLS:
            return [Rejection(None, "", "too_many_calls", LIMITS["too_many_calls"])], suspects
        return added + [verdict for _, verdict in sent], suspects

    def of_bare_arguments(
        self, text: str, name: str, results: Sequence[Source], *, constrained: bool
    ) -> tuple[list[Verdict], str]:
        """Take the JSON object in `text` as the arguments of `name`; also return the prose left."""
        found = bare_arguments(text, name, self._checker.keys_of(name))
        if not found:
            return [], text
        call, prose = found
        call.marking = Marking.MARKED if constrained else call.marking
        verdict = self._checker.check(call)
        if isinstance(verdict, Call):
            unknown = {repair.path for repair in verdict.repairs if repair.kind == "unknown_key"}
            if unknown and unknown >= {pointer("", key) for key in verdict.args}:
                return [], text  # It shares no key with the tool: {"error": "I cannot"}.
            if prose and any(each.holds(name, call.args) for each in results):
                return [Rejection(name, call.raw, "quoted", _QUOTED)], prose
        return [verdict], prose

    def _written(self, call: RawCall) -> tuple[RawCall, Verdict]:
        """Check a written call only once, since a coercer may be slow or count its calls."""
        if id(call) not in self._known:
            self._known[id(call)] = self._checked(call)
        return self._known[id(call)]

    def _checked(self, call: RawCall) -> tuple[RawCall, Verdict]:
        name = call.name or ""
        if name not in self._checker and not call.problem and _HOLDS_ARGUMENTS.search(name):
            call = self._read_from_name(call)
        return call, self._checker.check(call)

    def _read_from_name(self, call: RawCall) -> RawCall:
        """Read `add<arg_key>a</arg_key>...` or `add(a=1)`, which a server took for a name."""
        scanner = Scanner(self._grammar, self._checker)
        scanner.finish(f"<tool_call>{call.name}</tool_call>", truncated=False)
        calls = scanner.ledger.likely_calls()
        if len(calls) != 1 or calls[0].problem:
            return replace(call, problem="syntax")
        found = calls[0]
        args = found.args | call.args if type(found.args) is type(call.args) is dict else found.args
        if call.args and (args is found.args or args | found.args != args):
            return replace(call, problem="syntax")  # The name and the arguments disagree.
        repair = Repair("name_held_arguments", "", call.name, found.name)
        return replace(call, name=found.name, args=args, repairs=[repair, *found.repairs])


def _canonical(verdict: Verdict) -> object:
    def canonical(value: object) -> object:  # Python finds True equal to 1; JSON does not.
        if isinstance(value, dict):
            return {key: canonical(item) for key, item in value.items()}
        return [*map(canonical, value)] if isinstance(value, list) else (value, type(value) is bool)

    return type(verdict), canonical(verdict.args)
