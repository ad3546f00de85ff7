"""Reads one reply, whole or in chunks: parsing, then repair."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lenient_core.coercers import ToolResult
from lenient_core.events import Call, Event, Rejection, Repair, Suspect
from lenient_core.options import DEFAULTS, Options, grammar_of
from lenient_core.parsing.dialects import NATIVE
from lenient_core.parsing.lone_call import lone_call
from lenient_core.parsing.raw import LIMITS, MAX_CALLS, Marking, RawCall
from lenient_core.parsing.scanner import Scanner
from lenient_core.repair.catalog import Catalog
from lenient_core.repair.check import Checker

Verdict = Call | Rejection

_LAYOUT = re.compile(r"\\[nrt]|[\s\\]+")  # A result may hold the call inside a JSON string.
_HOLDS_ARGUMENTS = re.compile(r"\{|<arg_key|<param|\(\s*[\"'{]|=(?!functions)")
DRAFTED = "The call stood only in your reasoning. Write it after the reasoning, to make it."
_QUOTED = "That call is copied from a tool result. If you mean to make it, send it alone."


@dataclass(slots=True)
class Reply:
    text: str
    reasoning: str
    calls: list[Call]
    rejected: list[Rejection]
    suspects: list[Suspect]
    fabricated: int


class Reading:
    """A `StreamParser` with the further steps that a turn needs."""

    def __init__(
        self,
        catalog: Catalog,
        options: Options,
        history: Sequence[ToolResult],
        starts_in_reasoning: bool,
    ) -> None:
        self.checker = Checker(catalog, options, history)
        self.scanner = Scanner(
            grammar_of(options),
            self.checker,
            allow_unmarked=options.unmarked is not False,
            cut_at_invention=options.after_fabrication == "cut",
            starts_in_reasoning=starts_in_reasoning or options.starts_in_reasoning,
        )
        self.verdicts: list[Verdict] = []  # in the order of the reply
        self._catalog = catalog
        self._history = history

    def conclude(self, native: Sequence[RawCall] = (), *, confirming: bool = False) -> Reply:
        """Judge the calls, once the scanner has finished.

        `confirming` says that the model has been asked about a call that it seemed to be quoting.
        """
        scanner = self.scanner
        text = str(scanner.output.text)
        calls = scanner.calls
        if text.strip() or native or len(calls) > 1:  # An empty list beside an answer is no fault.
            calls = [call for call in calls if call.problem != "no_call"]
        written = [*map(self._checked, calls)]
        if native:
            written = self._beside_native(written, native)
        verdicts = self.verdicts
        for call, verdict in written:
            confirmed = confirming and call.marking >= Marking.MARKED and not text.strip()
            verdicts.append(verdict if confirmed else self.unless_quoted(call, verdict))
        if len(verdicts) > MAX_CALLS:
            verdicts[:] = [Rejection(None, "", "too_many_calls", LIMITS["too_many_calls"])]
        if scanner.drafts and not verdicts and not scanner.output.text_after_reasoning().strip():
            verdicts += [Rejection(d.name, d.raw, "drafted", DRAFTED) for d in scanner.drafts]
        return Reply(
            text,
            str(scanner.output.reasoning),
            [verdict for verdict in verdicts if isinstance(verdict, Call)],
            [verdict for verdict in verdicts if isinstance(verdict, Rejection)],
            scanner.suspects,
            len(scanner.inventions),
        )

    def _checked(self, call: RawCall) -> tuple[RawCall, Verdict]:
        name = call.name or ""
        if name not in self.checker and not call.problem and _HOLDS_ARGUMENTS.search(name):
            call = self._read_from_name(call)
        return call, self.checker.check(call)

    def _read_from_name(self, call: RawCall) -> RawCall:
        """Read `add<arg_key>a</arg_key>...` or `add(a=1)`, which was taken for a name."""
        scanner = Reading(self._catalog, DEFAULTS, (), starts_in_reasoning=False).scanner
        scanner.finish(f"<tool_call>{call.name}</tool_call>", truncated=False)
        if call.args or len(scanner.calls) != 1 or scanner.calls[0].problem:
            return replace(call, problem="syntax")
        found = scanner.calls[0]
        repair = Repair("name_held_arguments", "", call.name, found.name)
        return replace(call, name=found.name, args=found.args, repairs=[repair, *found.repairs])

    def _beside_native(
        self, written: list[tuple[RawCall, Verdict]], native: Sequence[RawCall]
    ) -> list[tuple[RawCall, Verdict]]:
        """Keep the text calls that add something. They come first, as text does in a reply."""
        merged, added = [*map(self._checked, native)], []
        any_valid = any(isinstance(verdict, Call) for _, verdict in merged)
        unpaired = list(range(len(merged)))
        for call, verdict in written:
            same = [i for i in unpaired if merged[i][1].name == verdict.name]
            same = same if isinstance(verdict, Call) else []
            equal = [i for i in same if _canonical(merged[i][1]) == _canonical(verdict)]
            empty = [i for i in same if not merged[i][0].args]
            if equal:
                unpaired.remove(equal[0])
            elif empty:
                unpaired.remove(empty[0])
                merged[empty[0]] = (call, verdict)
            elif any_valid and call.marking < Marking.MARKED:
                self.scanner.suspects.append(Suspect(verdict.name or "", call.raw, "beside_native"))
            else:
                added.append((call, verdict))
        return added + merged

    def unless_quoted(self, call: RawCall, verdict: Verdict) -> Verdict:
        if not self._history or call.dialect == NATIVE or not isinstance(verdict, Call):
            return verdict
        written = _LAYOUT.sub("", call.raw)
        # Looking for the name first spares squeezing every result for every call.
        results = (result.text for result in self._history if (call.name or "") in result.text)
        if any(written in _LAYOUT.sub("", text) for text in results):
            return Rejection(verdict.name, call.raw, "quoted", _QUOTED)
        return verdict


def _canonical(verdict: Verdict) -> object:
    def canonical(value: object) -> object:  # Python finds True equal to 1; JSON does not.
        if isinstance(value, dict):
            return {key: canonical(item) for key, item in value.items()}
        return [*map(canonical, value)] if isinstance(value, list) else (value, type(value) is bool)

    return type(verdict), canonical(verdict.args)


class StreamParser:
    """Reads a reply chunk by chunk. Prose comes out of `feed`, and calls out of `finish`."""

    def __init__(
        self,
        catalog: Catalog,
        *,
        starts_in_reasoning: bool = False,
        options: Options = DEFAULTS,
        history: Sequence[ToolResult] = (),
    ) -> None:
        self._reading = Reading(catalog, options, history, starts_in_reasoning)
        self._scanner = self._reading.scanner
        self._reply: Reply | None = None

    def feed(self, chunk: str) -> list[Event]:
        if self._reply is not None:
            raise RuntimeError("This reply is finished. Use a new StreamParser for the next one.")
        return self._scanner.feed(chunk)

    def finish(self, truncated: bool = False) -> list[Event]:
        """End the reply; `truncated` says that it ended on the token limit."""
        if self._reply is not None:
            return []
        events = self._scanner.finish("", truncated=truncated)
        self._reply = self._reading.conclude()
        return [*events, *self._reading.verdicts, *self._reply.suspects]

    @property
    def reply(self) -> Reply:
        if self._reply is None:
            raise RuntimeError("The reply is not complete yet. Call finish() first.")
        return self._reply


def parse(
    text: str,
    catalog: Catalog,
    truncated: bool = False,
    starts_in_reasoning: bool = False,
    *,
    options: Options = DEFAULTS,
    history: Sequence[ToolResult] = (),
) -> Reply:
    """Read a whole reply; `truncated` says that it ended on the token limit."""
    if not (history or starts_in_reasoning or options.starts_in_reasoning):
        checker = Checker(catalog, options, history)
        if raw := lone_call(text, grammar_of(options), checker):
            verdict = checker.check(raw)
            if isinstance(verdict, Call):
                return Reply("", "", [verdict], [], [], 0)
            return Reply("", "", [], [verdict], [], 0)
    reading = Reading(catalog, options, history, starts_in_reasoning)
    reading.scanner.finish(text, truncated=truncated)
    return reading.conclude()
