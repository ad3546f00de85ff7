"""Reads one reply, whole or in chunks: parsing, then intent, then repair."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple

from lenient_core.events import Call, Event, Rejection, Repair, Suspect
from lenient_core.messages import NativeCall
from lenient_core.reply.intent.echoes import Source
from lenient_core.reply.intent.situation import Setting
from lenient_core.reply.intent.table import Ruling, decide, foresee
from lenient_core.reply.intent.unread import Unread
from lenient_core.reply.previews import Previews
from lenient_core.syntax.attempts import SIGNS
from lenient_core.syntax.dialects import Dialect
from lenient_core.syntax.formats.table import DIALECTS
from lenient_core.syntax.native import (
    bare_arguments,
    nameless_arguments,
    native_calls,
    unread_markup,
)
from lenient_core.syntax.raw import LIMITS, MAX_CALLS, Marking, RawCall
from lenient_core.syntax.readers.grammar import Grammar
from lenient_core.syntax.scanning.scanner import Scanner
from lenient_core.syntax.scanning.template import Expected
from lenient_core.tools.catalog import Catalog, tools_of
from lenient_core.tools.check import Checker, Precedent
from lenient_core.tools.read_options import DEFAULTS, ReadOptions
from lenient_core.tools.results import ToolResult

Verdict = Call | Rejection

_HOLDS_ARGUMENTS = re.compile(r"\{|</?arg_key|<param|\(\s*[\"'{]|=(?!functions)")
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


@dataclass(frozen=True, slots=True)
class Context:
    """What the conversation and the request say about the reply that is being read."""

    results: Sequence[ToolResult] = ()
    ran: frozenset[str] = frozenset()  # the tools that have run since the user last spoke
    user_text: str = ""  # what the user last said
    confirming: bool = False  # the model has been asked whether it meant its call
    constrained: bool = False  # a grammar leaves the model nothing to write but calls
    only_tool: str | None = None  # the reply has to call this, so bare JSON is its arguments
    precedent: Precedent = field(default_factory=Precedent)
    family: str = "default"  # the name of the model's family


class Conclusion(NamedTuple):
    reply: Reply
    verdicts: Sequence[Verdict]  # in the order of the reply
    names_written: Sequence[str | None]  # before any was repaired
    invented_from: int | None  # where an invented result begins; a further turn is not one
    previews: Sequence[Event] = ()  # what completes the previews, or withdraws them
    unbound: Sequence[Rejection] = ()  # if the whole reply is unmarked calls to unknown tools


class Reading:
    """A `StreamParser` with the further steps that a turn needs."""

    def __init__(self, catalog: Catalog, options: ReadOptions, context: Context) -> None:
        self._checker = Checker(catalog, options, context.results, context.precedent)
        self._checks: dict[int, tuple[RawCall, Verdict]] = {}  # by the id of a written call
        self._setting = Setting(
            self._checker,
            self._spellings,
            context.family,
            context.ran,
            [(each.name, each.args) for each in context.results if each.name in context.ran],
            Source(context.user_text),
            [Source(result.text, result.name) for result in context.results],
            confirming=context.confirming,
            demanded=context.constrained or context.only_tool is not None,
        )
        self._grammar = grammar_with(options.dialects)
        self._scanner = Scanner(
            self._grammar,
            self._checker,
            partial(foresee, setting=self._setting),
            allow_unmarked=options.unmarked is not False,
            expected=Expected(
                context.family,
                [result.is_quoted_in for result in self._setting.results],
                cut_at_invention=options.after_fabrication == "cut",
            ),
            starts_in_reasoning=options.starts_in_reasoning,
        )
        self._unmarked = options.unmarked is not False
        names = tuple(tools_of(catalog)) if self._unmarked else ()
        self._unread = Unread(self._scanner.output, names, self._checker)
        self._attempt: Suspect | None = None
        self._context = context
        self._previews = Previews(catalog, self._checker) if options.previews else None
        self._truncated = False
        self._rulings: list[Ruling] = []
        self._suspects: list[Suspect] = []

    def passes(self, chunk: str) -> bool:
        """Take a chunk if it is plainly more of the visible prose. If not, `feed` it."""
        if self._previews and self._context.only_tool:
            return False
        if self._unread.held_from is not None or SIGNS.search(chunk):
            return False
        return not self._scanner.output.in_reasoning and self._scanner.passes(chunk)

    def feed(self, chunk: str) -> list[Event]:
        events = self._unread.shown(self._scanner.feed(chunk))
        if self._previews:
            events += self._previews.of_text(self._scanner, self._context.only_tool)
        return events

    def preview_native(self, index: int, name: str, fragment: str) -> list[Event]:
        """Preview a native call from the next fragment of its arguments. `name` may come once."""
        return self._previews.of_native(index, name, fragment) if self._previews else []

    def check(self, call: RawCall) -> Verdict:
        return self._checker.check(call)

    @property
    def previewed(self) -> bool:
        """Whether previews stand, which a `Discard` must withdraw if the reply is not used."""
        return bool(self._previews and self._previews.shown)

    @property
    def stopped(self) -> bool:
        """Whether nothing that is still to come will be used."""
        return self._scanner.template.stopped

    def finish(self, last_chunk: str = "", *, truncated: bool) -> list[Event]:
        self._truncated = truncated
        scanner = self._scanner
        events = self._unread.shown(scanner.finish(last_chunk, truncated=truncated))
        text = str(scanner.output.text)
        for call in scanner.ledger.likely_calls() if self._context.constrained else ():
            call.marking = Marking.MARKED
        setting = replace(self._setting, cut=truncated)
        self._rulings = decide(scanner.ledger.candidates, text, setting)
        invented_from = self._look_for_an_attempt(text)
        self._suspects = [
            Suspect(call.name or "", call.raw, doubt)
            for candidate, doubt in self._rulings
            for call in candidate.calls
            if doubt and not call.is_code and self._checker.resolves(call)
        ]
        self._unread.hold()
        events += self._unread.shown(scanner.settle([c for c, doubt in self._rulings if not doubt]))
        if invented_from is not None:
            scanner.output.text.drop(scanner.output.text.size - invented_from)
            scanner.template.invented.append(invented_from)
        return events + self._unread.release()

    def _look_for_an_attempt(self, text: str) -> int | None:
        """Note an attempt that no reader knows; return where a result beside it begins."""
        found = self._unread.find(text, self._scanner.ledger.candidates, self._setting)
        self._attempt, result = found or (None, None)
        if result is not None:  # The other calls may rest on that result.
            self._rulings = [Ruling(each, doubt or "unclear") for each, doubt in self._rulings]
        return result

    def conclude(self, native: Sequence[NativeCall] = ()) -> Conclusion:
        """Check the calls, after `finish`. Each native call has an id of its own."""
        output, template = self._scanner.output, self._scanner.template
        made = [call for each, doubt in self._rulings if not doubt for call in each.calls]
        text, sent = str(output.text), native_calls(native, cut=self._truncated)
        verdicts = self._verdicts(made, sent, alone=not text.strip())
        if not verdicts:
            verdicts, text = self._without_call(text)
        reply = Reply(
            text,
            str(output.reasoning),
            [each for each in verdicts if isinstance(each, Call)],
            [each for each in verdicts if isinstance(each, Rejection)],
            self._suspects,
            len(template.invented),
        )
        # A call that is in doubt needs its question, and no demand to make it.
        is_asked = not verdicts and any(each.reason == "unclear" for each in self._suspects)
        result_from = None if template.overran or is_asked else next(iter(template.invented), None)
        previews = self._previews.closing(verdicts) if self._previews else ()
        names = [call.name for call in sent + made]
        return Conclusion(reply, verdicts, names, result_from, previews, self._unknown(text))

    def _without_call(self, text: str) -> tuple[list[Verdict], str]:
        """Look for an attempt at a call in a reply that has none; also return the text left."""
        drafts, only_tool = self._scanner.ledger.drafts, self._context.only_tool
        if drafts and not self._scanner.output.answer().strip():
            return [Rejection(each.name, each.raw, "drafted", DRAFTED) for each in drafts], text
        if only_tool and not self._suspects:
            return self._bare_arguments(text, only_tool)
        self._suspects = self._suspects_in(text)
        return [], text

    def _suspects_in(self, text: str) -> list[Suspect]:
        unread = unread_markup(text, self._checker, self._grammar.closers)
        unread = [self._attempt] if self._attempt else unread
        if not self._suspects:
            return self._nameless(text) or unread
        unclear = [each for each in unread if each.reason == "unclear"]
        only_mentions = all(each.reason == "mentioned" for each in self._suspects)
        return unclear if unclear and only_mentions else self._suspects

    def _unbound(self, text: str) -> list[RawCall]:
        """Return the calls to unknown tools, if the reply holds nothing else."""
        for candidate, doubt in self._rulings[:1]:
            alone = candidate.opens and not text[candidate.end :].strip("` \r\n")
            if doubt and alone and candidate.calls[0].is_code:
                return candidate.calls
        return []

    def _unknown(self, text: str) -> list[Rejection]:
        checked = map(self._checker.check, self._unbound(text))
        return [v for v in checked if isinstance(v, Rejection) and v.reason == "unknown_tool"]

    def _nameless(self, text: str) -> list[Suspect]:
        """A reply that is one tool's arguments, with no name or a wrong one, is asked about."""
        values = [call.args for call in self._unbound(text)[:1]]
        values = values or (nameless_arguments(text) if self._unmarked else [])
        fitting = [*map(self._checker.tools_taking, values[:MAX_CALLS])]
        if not fitting or any(
            len(names) != 1 or names[0] in self._context.ran for names in fitting
        ):
            return []
        return [Suspect(fitting[0][0], text.strip(), "unclear")]

    def _verdicts(self, calls: list[RawCall], sent: list[RawCall], *, alone: bool) -> list[Verdict]:
        """Check the written and the native calls. `alone` says that no prose stands beside them."""
        # An empty list beside an answer is no fault.
        only_call = alone and not sent and len(calls) == 1
        checked = [self._written(call) for call in calls if only_call or call.problem != "no_call"]
        if sent:
            checked = self._beside_native(checked, sent)
        if len(checked) > MAX_CALLS:
            return [Rejection(None, "", "too_many_calls", LIMITS["too_many_calls"])]
        return [verdict for _, verdict in checked]

    def _bare_arguments(self, text: str, name: str) -> tuple[list[Verdict], str]:
        """Take the JSON object in `text` as the arguments of `name`; also return the prose left."""
        found = bare_arguments(text, name, self._checker.keys_of(name))
        if not found:
            return [], text
        call, prose = found
        call.marking = Marking.MARKED if self._context.constrained else call.marking
        verdict = self._checker.check(call)
        if isinstance(verdict, Call):
            unknown = {repair.path for repair in verdict.repairs if repair.kind == "unknown_key"}
            if unknown and unknown >= {f"/{key}" for key in verdict.args}:
                return [], text  # It shares no key with the tool: {"error": "I cannot"}.
            if prose and any(each.holds(name, call.args) for each in self._setting.results):
                return [Rejection(name, call.raw, "quoted", _QUOTED)], prose
        return [verdict], prose

    def _written(self, call: RawCall) -> tuple[RawCall, Verdict]:
        """Check a candidate's call once, since a coercer may be slow or count its calls."""
        if id(call) not in self._checks:
            self._checks[id(call)] = self._checked(call)
        return self._checks[id(call)]

    def _spellings(self, call: RawCall) -> list[RawCall]:
        _, verdict = self._written(call)
        if isinstance(verdict, Call) and verdict.repairs:
            return [call, replace(call, name=verdict.name, args=verdict.args)]
        return [call]

    def _checked(self, call: RawCall) -> tuple[RawCall, Verdict]:
        name = call.name or ""
        if name not in self._checker and not call.problem and _HOLDS_ARGUMENTS.search(name):
            call = self._read_from_name(call)
        return call, self._checker.check(call)

    def _read_from_name(self, call: RawCall) -> RawCall:
        """Read `add<arg_key>a</arg_key>...` or `add(a=1)`, which was taken for a name."""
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

    def _beside_native(
        self, written: list[tuple[RawCall, Verdict]], native: Sequence[RawCall]
    ) -> list[tuple[RawCall, Verdict]]:
        """Keep the text calls that add something. They come first, as text does in a reply."""
        merged, added = [*map(self._checked, native)], []
        any_valid = any(isinstance(verdict, Call) for _, verdict in merged)
        unpaired = list(range(len(merged)))
        for call, verdict in written:
            same = [i for i in unpaired if _is_call_to(merged[i][1].name, verdict)]
            if equal := [i for i in same if _canonical(merged[i][1]) == _canonical(verdict)]:
                unpaired.remove(equal[0])
            elif empty := [i for i in same if not merged[i][0].args]:
                unpaired.remove(empty[0])
                merged[empty[0]] = (call, verdict)
            elif any_valid and call.marking < Marking.MARKED:
                self._suspects.append(Suspect(verdict.name or "", call.raw, "beside_native"))
            else:
                added.append((call, verdict))
        return added + merged


@lru_cache(maxsize=16)
def grammar_with(dialects: tuple[Dialect, ...] = ()) -> Grammar:
    return Grammar((*dialects, *DIALECTS))


def _is_call_to(name: str | None, verdict: Verdict) -> bool:
    return isinstance(verdict, Call) and verdict.name == name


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
        options: ReadOptions = DEFAULTS,
        history: Sequence[ToolResult] = (),
    ) -> None:
        self._reading = _reading(catalog, options, history, starts_in_reasoning)
        self._reply: Reply | None = None

    def feed(self, chunk: str) -> list[Event]:
        if self._reply is not None:
            raise RuntimeError("This reply is finished. Use a new StreamParser for the next one.")
        return self._reading.feed(chunk)

    def finish(self, truncated: bool = False) -> list[Event]:
        """End the reply; `truncated` says that it ended on the token limit."""
        if self._reply is not None:
            return []
        events = self._reading.finish(truncated=truncated)
        conclusion = self._reading.conclude()
        self._reply = conclusion.reply
        return [*events, *conclusion.previews, *conclusion.verdicts, *self._reply.suspects]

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
    options: ReadOptions = DEFAULTS,
    history: Sequence[ToolResult] = (),
) -> Reply:
    """Read a whole reply; `truncated` says that it ended on the token limit."""
    reading = _reading(catalog, options, history, starts_in_reasoning)
    reading.finish(text, truncated=truncated)
    return reading.conclude().reply


def _reading(
    catalog: Catalog, options: ReadOptions, history: Sequence[ToolResult], starts_in_reasoning: bool
) -> Reading:
    if not isinstance(catalog, Catalog):
        raise TypeError(f"Give the tools as Catalog(tools), not as {type(catalog).__name__}.")
    if starts_in_reasoning:
        options = options.model_copy(update={"starts_in_reasoning": True})
    context = Context(history, frozenset(each.name for each in history))
    return Reading(catalog, options, context)
