"""Reads what may be a call, in any format, and enters it in the ledger with the place it is in."""

import re
from dataclasses import dataclass, field

from lenient_core.syntax.formats import unmarked
from lenient_core.syntax.lexing import prose
from lenient_core.syntax.lexing.cursor import Steps, markers_of
from lenient_core.syntax.raw import MAX_CALL_SIZE, MAX_CALLS, Marking, Place, RawCall
from lenient_core.syntax.readers.bodies import SEPARATORS
from lenient_core.syntax.readers.calls import CallReader
from lenient_core.syntax.scanning.ledger import Ledger, OverLimit
from lenient_core.syntax.scanning.markdown import Markdown
from lenient_core.syntax.scanning.output import Output
from lenient_core.syntax.scanning.template import REASONING_ENDS, Template

_DATA_LINE = re.compile(r'(?m)^\{\s*".*\},?\r?\n\Z')  # as in a log of JSON lines
_SENTENCE_END = re.compile(r" [^\s.]+[.!?:]\Z")  # with no space after it
_CLOSES_QUOTATION = tuple("\"'”“’»›」』》~]")
_AFTER_STATEMENT = ("", "\r", "\n", "`", "<", ";", ".")


@dataclass
class Candidates:
    reader: CallReader
    _output: Output
    _ledger: Ledger
    _markdown: Markdown
    _template: Template
    _allow_unmarked: bool
    start: int | None = None  # of the one that is being read
    batch: list[RawCall] = field(default_factory=list)  # read, but not yet in the ledger
    _draft_undone: bool = False

    def __post_init__(self) -> None:
        self._cursor, self._grammar = self.reader.cursor, self.reader.grammar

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
                output.show(cursor.since(start))
            return False
        yield from self._read_on(calls)
        if output.in_reasoning and (yield from self._is_draft(calls)):
            self.batch = []
            output.show(cursor.since(start))
            return False
        place = yield from self._place(calls, start)
        stands_apart = place not in (Place.INLINE, Place.QUOTED)
        if calls[0].marking is Marking.BARE and stands_apart:
            yield from self.reader.closers()
        self.batch = []
        self._markdown.enter(self._ledger.add(calls, cursor.since(start), place))
        return stands_apart

    def _read_on(self, calls: list[RawCall]) -> Steps[None]:
        """Add the calls that follow with no word between, as long as they are marked alike."""
        cursor, bare = self._cursor, calls[0].marking is Marking.BARE
        if calls[0].is_code:
            return
        self.batch = calls
        while len(calls) <= MAX_CALLS and calls[-1].problem != "too_deep":
            end = cursor.offset
            if not (yield from cursor.skip(SEPARATORS)):
                if not (bare and cursor.since(end).strip()):  # A last comma goes with the calls.
                    cursor.back_to(end)
                return
            more = yield from self._one((yield from cursor.peek(self._grammar.anything)))
            if not more or more[0].is_code or (more[0].marking is Marking.BARE) != bare:
                cursor.back_to(end)
                return
            calls += more

    def _one(self, marker: str) -> Steps[list[RawCall]]:
        """Read one candidate of any format. One that is not marked must name a bound tool."""
        self.start = start = self._cursor.offset
        self.reader.begin()
        calls = []
        if marker:
            calls = yield from self._marked(marker)
        elif self._allow_unmarked:
            calls = yield from unmarked.read(self.reader)
        self.check_size()
        self.start = None
        if calls and calls[0].marking < Marking.MARKED:
            # With no such tool it is text, but a call after it may have been meant to follow it.
            calls[0].is_code |= not any(map(self.reader.tools.resolves, calls))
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
        if (yield from prose.is_mentioned(cursor, self._output.before())):
            return []
        return (yield from reader.broken(start))

    def _place(self, calls: list[RawCall], start: int) -> Steps[Place]:
        """Say where the candidate just read stands."""
        first, before, fence = calls[0], self._output.before(), self._markdown.fence
        # A call that starts with its name, as `add(a=1)` does, may be prose or a program.
        by_name = first.marking is Marking.BARE and self._cursor.since(start)[0].isidentifier()
        place = self._markdown.place(labelled=first.marking is Marking.LABEL)
        if place is Place.QUOTED or (yield from self._is_quoted(calls)):
            return Place.QUOTED
        if fence and fence.is_python:
            goes_on = yield from prose.follows(self._cursor, markers_of(fence.run))
            if goes_on or first.marking is not Marking.BARE or (by_name and first.problem):
                return Place.QUOTED
            return Place.CODE if by_name else place
        if first.dialect == unmarked.NAME_LINE.name and _SENTENCE_END.search(before):
            return place
        return Place.INLINE if (yield from self._is_inline(first, by_name)) else place

    def _is_quoted(self, calls: list[RawCall]) -> Steps[bool]:
        first = calls[0]
        if first.is_code or (first.marking is Marking.BARE and self._template.in_answer):
            return True
        char, _ = yield from prose.next_on_line(self._cursor)
        if char == "|" or (char in _CLOSES_QUOTATION and prose.is_embedded(self._output.before())):
            return True
        if first.marking >= Marking.MARKED or all(c.problem != "definition_echo" for c in calls):
            return False
        # A tool's definition is only taken for a failed call if it is the whole reply.
        if len(calls) > 1 or self._output.text.size:
            return True
        if self._markdown.fence:
            return not (yield from self._markdown.fence_ends_reply())
        return (yield from prose.follows(self._cursor, self._grammar.anything))

    def _is_inline(self, first: RawCall, by_name: bool) -> Steps[bool]:
        cursor, before, bare = self._cursor, self._output.before(), first.marking is Marking.BARE
        if prose.is_embedded(before):
            return True
        if first.marking is Marking.TOKEN:
            return False  # A template sets its token wherever the prose stops.
        char, spaced = yield from prose.next_on_line(cursor)
        if by_name and not (char in _AFTER_STATEMENT and prose.starts_statement(before)):
            return True
        is_operand = not spaced and char in ("(", "[", "]", ":")
        if bare and (is_operand or _DATA_LINE.search(before)):
            return True
        return (yield from prose.mid_sentence(cursor, before, marked=not bare))

    def _is_draft(self, calls: list[RawCall]) -> Steps[bool]:
        """In reasoning, only a marked call that ends a finished reply is made."""
        cursor = self._cursor
        with cursor.looking_ahead():
            goes_on = yield from cursor.skip()
            ends = (yield from cursor.peek(self._grammar.anything)) in self._grammar.endings
        is_last = ends or not (goes_on or cursor.truncated)
        is_plain = calls[0].marking >= Marking.MARKED or not self._output.prose().strip()
        is_draft = calls[0].is_code or not (is_last and is_plain)
        if is_draft and not (self._ledger.drafts or calls[0].is_code):
            self._ledger.drafts = calls
        return is_draft

    def _unless_past_reasoning(self, calls: list[RawCall], start: int) -> list[RawCall]:
        """If a broken draft was read past `</think>`, go back to there and drop the draft."""
        cursor = self._cursor
        end = REASONING_ENDS.pattern.search(cursor.since(start))
        if not end or self._draft_undone:
            return calls
        self._draft_undone = True  # Once only, so that no text is read more than twice.
        cursor.back_to(start + end.start())
        return []
