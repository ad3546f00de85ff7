"""Reads one reply, whole or in chunks: parsing, then intent, then repair."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

from lenient_core.events import Call, Event, Reasoning, Rejection, Suspect, Text
from lenient_core.messages import NativeCall
from lenient_core.reply import suspects
from lenient_core.reply.intent.echoes import Source
from lenient_core.reply.intent.situation import Context as Context
from lenient_core.reply.intent.situation import Facts
from lenient_core.reply.intent.table import foresee, set_doubts
from lenient_core.reply.intent.unread import UnreadWatcher
from lenient_core.reply.previews import Previews
from lenient_core.reply.verdicts import Verdict as Verdict
from lenient_core.reply.verdicts import Verdicts
from lenient_core.syntax.dialects import Dialect
from lenient_core.syntax.formats.table import DIALECTS
from lenient_core.syntax.native import native_calls
from lenient_core.syntax.raw import MAX_CALL_SIZE, MAX_NAME_SIZE, Marking, RawCall
from lenient_core.syntax.readers.grammar import Grammar
from lenient_core.syntax.scanning.scanner import Scanner
from lenient_core.syntax.scanning.template import Expected
from lenient_core.tools.catalog import Catalog
from lenient_core.tools.check import Checker
from lenient_core.tools.read_options import DEFAULTS, ReadOptions
from lenient_core.tools.results import ToolResult

DRAFTED = "The call stood only in your reasoning. Write it after the reasoning, to make it."


@dataclass(slots=True)
class Reply:
    text: str
    reasoning: str
    calls: list[Call]
    rejected: list[Rejection]
    suspects: list[Suspect]
    fabricated: int


class Conclusion(NamedTuple):
    reply: Reply
    verdicts: Sequence[Verdict]  # in the order of the reply
    names_written: Sequence[str | None]  # before any was repaired
    invented_from: int | None  # where an invented tool result begins
    previews: Sequence[Event] = ()  # what completes the previews, or withdraws them
    unbound: Sequence[Rejection] = ()  # if the whole reply is unmarked calls to unknown tools


class Reading:
    """A `StreamParser` with the further steps that a turn needs."""

    def __init__(self, catalog: Catalog, options: ReadOptions, context: Context) -> None:
        self._context = context
        self._unmarked = options.unmarked is not False
        self._grammar = grammar_with(options.dialects)
        self._checker = checker = Checker(catalog, options, context.results, context.precedent)
        self._verdicts = Verdicts(checker, self._grammar)
        request = Source(context.user_text)
        results = [Source(result.text, result.name) for result in context.results]
        self._facts = Facts(context, checker, self._verdicts.spellings, request, results)
        quotes = [result.is_quoted_in for result in results]
        self._scanner = Scanner(
            self._grammar,
            checker,
            partial(foresee, facts=self._facts),
            allow_unmarked=self._unmarked,
            expected=Expected(context.family, quotes, options.after_fabrication == "cut"),
            starts_in_reasoning=options.starts_in_reasoning,
        )
        names = tuple(name for name in catalog if self._unmarked and len(name) <= MAX_NAME_SIZE)
        self._unread = UnreadWatcher(self._scanner.output, names, checker)
        self._unread_call: Suspect | None = None
        self._previews = Previews(checker) if options.previews else None
        self._native_sizes = Counter[int]()
        self._native_too_large = False

    def passes(self, chunk: str) -> bool:
        """Take a chunk if it is plainly more of the visible prose. If not, `feed` it."""
        if self._unread.held_from is not None or (self._previews and self._context.only_tool):
            return False
        return not self._scanner.output.in_reasoning and self._scanner.passes(chunk)

    def feed(self, chunk: str) -> list[Event]:
        events: list[Event]
        if self._unread.held_from is None and self._scanner.passes(chunk):
            events = [Reasoning(chunk) if self._scanner.output.in_reasoning else Text(chunk)]
        elif events := self._scanner.feed(chunk):
            events = self._unread.shown(events)
        if self._previews:
            events += self._previews.of_text(self._scanner, self._context.only_tool)
        return events

    def preview_native(self, index: int, name: str, fragment: str) -> list[Event]:
        """Count and preview the next piece of a native call's arguments. `name` may come once."""
        self._native_sizes[index] += len(fragment)
        self._native_too_large |= self._native_sizes[index] + len(name) > MAX_CALL_SIZE
        return self._previews.of_native(index, name, fragment) if self._previews else []

    def check(self, call: RawCall) -> Verdict:
        return self._checker.check(call)

    @property
    def previewed(self) -> bool:
        """Whether any preview has been shown. If the reply is not used, a `Discard` is due."""
        return bool(self._previews and self._previews.shown)

    @property
    def stopped(self) -> bool:
        """Whether the rest of the text will be ignored."""
        return self._scanner.template.stopped

    @property
    def over_limit(self) -> bool:
        """Whether a call has gone past a limit, so that the reply is rejected whatever follows."""
        return self._scanner.over_limit or self._native_too_large

    def finish(self, last_chunk: str = "", *, truncated: bool) -> list[Event]:
        """Decide which candidates are calls, and return the text that was held back for that."""
        scanner, self._facts = self._scanner, replace(self._facts, cut=truncated)
        events = self._unread.shown(scanner.finish(last_chunk, truncated=truncated))
        text, candidates = str(scanner.output.text), scanner.ledger.candidates
        for call in scanner.ledger.likely_calls() if self._context.constrained else ():
            call.marking = Marking.MARKED
        set_doubts(candidates, text, self._facts)
        self._unread_call, invented_from = self._unread.find(text, candidates, self._facts)
        if invented_from is not None:  # The other calls may rest on the invented result.
            for candidate in candidates:
                candidate.doubt = candidate.doubt or "unclear"
        self._unread.hold()
        events += self._unread.shown(scanner.settle([c for c in candidates if not c.doubt]))
        if invented_from is not None:
            scanner.output.text.drop(scanner.output.text.size - invented_from)
            scanner.template.invented.append(invented_from)
        return events + self._unread.release()

    def conclude(self, native: Sequence[NativeCall] = ()) -> Conclusion:
        """Check the calls, after `finish`. Each native call has an id of its own."""
        output, template = self._scanner.output, self._scanner.template
        candidates = self._scanner.ledger.candidates
        made = [call for each in candidates if not each.doubt for call in each.calls]
        text, sent = str(output.text), native_calls(native, cut=self._facts.cut)
        doubted = suspects.among(candidates, self._checker)
        verdicts, beside_native = self._verdicts.of_reply(made, sent, alone=not text.strip())
        reply = Reply(text, str(output.reasoning), [], [], doubted + beside_native, 0)
        verdicts = verdicts or self._without_call(reply)
        reply.calls = [each for each in verdicts if isinstance(each, Call)]
        reply.rejected = [each for each in verdicts if isinstance(each, Rejection)]
        reply.fabricated = len(template.invented)
        # After an invented result the model is told to make its call, which a doubt must prevent.
        is_asked = not verdicts and any(each.reason == "unclear" for each in reply.suspects)
        result_from = None if template.overran or is_asked else next(iter(template.invented), None)
        previews = self._previews.closing(verdicts) if self._previews else ()
        checked = map(self.check, suspects.unbound(candidates, reply.text))
        unbound = [v for v in checked if isinstance(v, Rejection) and v.reason == "unknown_tool"]
        names = [call.name for call in sent + made]
        return Conclusion(reply, verdicts, names, result_from, previews, unbound)

    def _without_call(self, reply: Reply) -> list[Verdict]:
        """Look for an attempt at a call in a reply that has none. This may change `reply`."""
        ledger, context, text = self._scanner.ledger, self._context, reply.text
        if ledger.drafts and not self._scanner.output.answer().strip():
            return [Rejection(each.name, each.raw, "drafted", DRAFTED) for each in ledger.drafts]
        if context.only_tool and not reply.suspects:
            verdicts, reply.text = self._verdicts.of_bare_arguments(
                text, context.only_tool, self._facts.results, constrained=context.constrained
            )
            return verdicts
        unread = suspects.unknown_markup(text, self._checker, self._grammar.closers)
        unread = [self._unread_call] if self._unread_call else unread
        if not reply.suspects:
            nameless = self._unmarked and suspects.nameless(ledger.candidates, text, self._facts)
            reply.suspects = nameless or unread
        elif all(each.reason == "mentioned" for each in reply.suspects):
            reply.suspects = [each for each in unread if each.reason == "unclear"] or reply.suspects
        return []


@lru_cache(maxsize=16)
def grammar_with(dialects: tuple[Dialect, ...] = ()) -> Grammar:
    return Grammar((*dialects, *DIALECTS))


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
