"""Reads what may be a call, in any format, and enters it in the ledger with the place it is in."""

import re

from lenient_core.parsing import quotation
from lenient_core.parsing.bodies import SEPARATORS
from lenient_core.parsing.calls import CallReader
from lenient_core.parsing.formats.unmarked import UNMARKED, named_call
from lenient_core.parsing.intent import Place
from lenient_core.parsing.ledger import Ledger, OverLimit
from lenient_core.parsing.markdown import Markdown
from lenient_core.parsing.output import Output
from lenient_core.parsing.raw import MAX_CALL_SIZE, MAX_CALLS, Marking, RawCall
from lenient_core.parsing.syntax.cursor import Steps
from lenient_core.parsing.template import REASONING_ENDS, Template

_DATA_LINE = re.compile(r'(?m)^\{\s*".*\},?\r?\n\Z')  # as in a log of JSON lines
_AFTER_STATEMENT = ("", "\r", "\n", "`", "<", ";", ".")


class Candidates:
    def __init__(
        self,
        reader: CallReader,
        output: Output,
        ledger: Ledger,
        markdown: Markdown,
        template: Template,
        allow_unmarked: bool,
    ) -> None:
        self.reader = reader
        self.start: int | None = None  # of the one that is being read
        self.batch: list[RawCall] = []  # read, but not yet in the ledger
        self._cursor, self._grammar, self._tools = reader.cursor, reader.grammar, reader.tools
        self._output = output
        self._ledger = ledger
        self._markdown = markdown
        self._template = template
        self._allow_unmarked = allow_unmarked
        self._draft_undone = False

    def check_size(self) -> None:
        if self.start is not None and self._cursor.offset - self.start > MAX_CALL_SIZE:
            raise OverLimit("too_large")

    def read(self, marker: str) -> Steps[bool]:
        """Read the candidates that stand here, one after another, and enter them as one."""
        cursor, output, start = self._cursor, self._output, self._cursor.offset
        calls = yield from self._one(marker)
        if output.in_reasoning and (not calls or calls[-1].problem):
            calls = self._unless_past_reasoning(calls, start)
        if not calls:
            if marker[:1] == ">":
                cursor.back_to(start)
            elif cursor.offset > start:
                self._ledger.note_oddity()
                output.show(cursor.since(start))
            return False
        bare = calls[0].marking is Marking.BARE
        self.batch = [] if calls[0].is_code else calls
        while len(calls) <= MAX_CALLS and calls[-1].problem != "too_deep" and not calls[0].is_code:
            end, more = cursor.offset, []
            if (yield from cursor.skip(SEPARATORS)):
                more = yield from self._one((yield from cursor.peek(self._grammar.anything)))
            if not more or more[0].is_code or (more[0].marking is Marking.BARE) != bare:
                cursor.back_to(end)
                break
            calls += more
        if output.in_reasoning and (yield from self._is_draft(calls)):
            self.batch = []
            output.show(cursor.since(start))
            return False
        place = yield from self._place(calls, start)
        if bare and place is not Place.EMBEDDED:
            yield from self.reader.closers()
        self.batch = []
        if candidate := self._ledger.add(calls, cursor.since(start), place):
            self._markdown.enter(candidate)
        return place is not Place.EMBEDDED

    def _one(self, marker: str) -> Steps[list[RawCall]]:
        """Read one candidate of any format. One that is not marked must name a bound tool."""
        self.start = start = self._cursor.offset
        self.reader.begin()
        calls = yield from (self._marked(marker) if marker else self._unmarked())
        self.check_size()
        self.start = None
        if calls and calls[0].marking < Marking.MARKED:
            # With no such tool it is text, but a call after it may have been meant to follow it.
            calls[0].is_code |= not any(map(self._tools.resolves, calls))
            if calls[0].is_code and not calls[0].name:
                if calls[0].problem == "too_deep" and not marker:
                    self._cursor.back_to(start)  # As data it is passed over in one go.
                return []
        return calls

    def _marked(self, marker: str) -> Steps[list[RawCall]]:
        cursor, reader, start = self._cursor, self.reader, self._cursor.offset
        dialect = next(iter(self._grammar.dialects.get(marker, ())), None)
        if not dialect or (dialect.marking is Marking.LABEL and not self._allow_unmarked):
            return []
        cursor.pos += len(marker)
        if dialect.reader:
            return (yield from dialect.reader(reader, dialect, marker))
        if calls := (yield from reader.marked(marker)):
            return calls
        if self._grammar.dialects[reader.opener][0].marking is Marking.LABEL:
            return []
        if (yield from quotation.is_mentioned(cursor, self._output.lead())):
            return []
        return (yield from reader.broken(start))

    def _unmarked(self) -> Steps[list[RawCall]]:
        cursor, start = self._cursor, self._cursor.offset
        if not self._allow_unmarked:
            return []
        for read in UNMARKED.get(cursor.text[cursor.pos], (named_call,)):
            calls = yield from read(self.reader)
            if calls or cursor.offset > start:
                return calls
        return []

    def _place(self, calls: list[RawCall], start: int) -> Steps[Place]:
        """Say where the candidate just read stands."""
        cursor, first, lead = self._cursor, calls[0], self._output.lead()
        bare, marked = first.marking is Marking.BARE, first.marking >= Marking.MARKED
        if first.is_code or (bare and self._template.in_answer) or quotation.is_embedded(lead):
            return Place.EMBEDDED
        if first.marking < Marking.TOKEN and (
            yield from quotation.mid_sentence(cursor, lead, marked=not bare)
        ):
            return Place.EMBEDDED
        char, spaced = yield from quotation.next_on_line(cursor)
        is_link = (
            not spaced and char in ("(", "[", "]", ":") and (bare or "[" in quotation.line_of(lead))
        )
        if is_link or char == "|":
            return Place.EMBEDDED
        is_named = bare and cursor.since(start)[0] not in UNMARKED  # It starts as prose may.
        if is_named and not (char in _AFTER_STATEMENT and quotation.starts_statement(lead)):
            return Place.EMBEDDED
        if not marked and any(call.problem == "definition_echo" for call in calls):
            listed = len(calls) > 1 or self._output.text.size
            if listed or (yield from self._prose_follows()):
                return Place.EMBEDDED
        if bare and _DATA_LINE.search(lead):
            return Place.ADJOINING
        return self._markdown.place(labelled=first.marking is Marking.LABEL)

    def _prose_follows(self) -> Steps[bool]:
        if self._markdown.fence:
            return not (yield from self._markdown.fence_ends_reply())
        return (yield from quotation.prose_follows(self._cursor, self._grammar.anything))

    def _is_draft(self, calls: list[RawCall]) -> Steps[bool]:
        """In reasoning, only a call that ends the reply is made."""
        end = self._cursor.offset
        goes_on = yield from self._cursor.skip()
        ends = (yield from self._cursor.peek(self._grammar.anything)) in self._grammar.endings
        self._cursor.back_to(end)
        if goes_on and not (ends or self._ledger.drafts or calls[0].is_code):
            self._ledger.drafts = calls
        return calls[0].is_code or (bool(goes_on) and not ends)

    def _unless_past_reasoning(self, calls: list[RawCall], start: int) -> list[RawCall]:
        """Give back what an unfinished draft has swallowed from the end of the reasoning on."""
        cursor = self._cursor
        end = REASONING_ENDS.pattern.search(cursor.since(start))
        if not end or self._draft_undone:
            return calls
        self._draft_undone = True  # Once only, so that no text is read more than twice.
        cursor.back_to(start + end.start())
        return []
