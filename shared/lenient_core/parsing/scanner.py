"""The one pass over a reply: shows prose as it comes, and hands each candidate to the ledger."""

import re

from lenient_core.events import Event, Progress, Reasoning, Text
from lenient_core.parsing import quotation
from lenient_core.parsing.calls import SEPARATORS, CallReader, well_formed_call
from lenient_core.parsing.cursor import SPACE, Cursor, Steps
from lenient_core.parsing.formats.headers import HEADERS
from lenient_core.parsing.formats.unmarked import UNMARKED, could_begin_call, named_call
from lenient_core.parsing.grammar import SENTENCE_ENDS, SENTENCE_START, Grammar
from lenient_core.parsing.intent import Conversation, Place
from lenient_core.parsing.ledger import Ledger, OverLimit
from lenient_core.parsing.markdown import Markdown
from lenient_core.parsing.output import Output
from lenient_core.parsing.raw import MAX_CALL_SIZE, MAX_CALLS, Marking, RawCall, Tools
from lenient_core.parsing.template import REASONING_ENDS, Template

_PROGRESS_STEP = 4096
_SLICE = 1 << 20
_MOST_DEFERRED = 256
_SENTENCE_START = re.compile(f"[{re.escape(SENTENCE_ENDS)}]({SPACE.pattern})(?=(.?))")
_GAP = re.compile(SENTENCE_START)
_AFTER_STATEMENT = ("", "\r", "\n", "`", "<", ";", ".")
_INDENTS = (" " * 4, "\t", "\xa0" * 4)


class Scanner:
    def __init__(
        self,
        grammar: Grammar,
        tools: Tools,
        conversation: Conversation,
        *,
        allow_unmarked: bool = True,
        cut_at_fabrication: bool = True,
        starts_in_reasoning: bool = False,
    ) -> None:
        self._cursor = cursor = Cursor()
        self.output = output = Output(starts_in_reasoning)
        self.ledger = ledger = Ledger(output, tools, conversation)
        self._markdown = markdown = Markdown(cursor, grammar, output)
        self.template = Template(cursor, grammar, output, markdown, ledger, cut_at_fabrication)
        self._reader = CallReader(cursor, grammar, tools, output.lead)
        self._grammar = grammar
        self._tools = tools
        self._allow_unmarked = allow_unmarked
        self._draft_undone = False
        self._call_start: int | None = None
        self._batch: list[RawCall] = []  # read, but not yet in the ledger
        self._idle = False  # in prose, with nothing held
        self._at_start = True  # of a sentence
        self._awaited: re.Pattern[str] | None = None  # until it comes, reading can be put off
        self._deferred = ""
        self._steps = self._scan()

    def feed(self, chunk: str) -> list[Event]:
        if self.passes(chunk):
            return [Reasoning(chunk) if self.output.in_reasoning else Text(chunk)]
        return self._read(chunk)

    def passes(self, chunk: str) -> bool:
        """Take a chunk if it is plainly more of the prose, as most are. If not, `feed` it."""
        if not (self._idle and chunk):
            return False
        if (self._at_start or self._grammar.trigger.search(chunk)) and not self._pass_stops(chunk):
            return False
        self._cursor.base += len(chunk)
        self.output.tape.append(chunk)
        return True

    def finish(self, last_chunk: str, *, truncated: bool) -> list[Event]:
        events = []
        if len(last_chunk) > _SLICE:
            events, last_chunk = self.feed(last_chunk), ""
        self._cursor.extend(self._deferred + last_chunk)
        self._cursor.ended, self._cursor.truncated = True, truncated
        self._resume()
        self._idle = False
        self.ledger.close()
        return events + self.output.drain()

    def calls_so_far(self) -> list[RawCall]:
        return self.ledger.likely_calls() + ([] if self.output.in_reasoning else self._batch)

    def arriving(self) -> tuple[int | None, int]:
        """Return where the candidate that is being read began, and how much of it has come."""
        start, cursor = self._call_start, self._cursor
        if start is None or self.output.in_reasoning:
            return None, 0
        return start, cursor.base + len(cursor.text) + len(self._deferred) - start

    def read_ahead(self) -> list[RawCall]:
        """Read the candidate that is arriving as if it ended here. Open strings end in `OPEN`."""
        assert self._call_start is not None
        cursor = self._cursor
        text = cursor.since(self._call_start) + cursor.text[cursor.pos :] + self._deferred
        ahead = Scanner(self._grammar, self._tools, Conversation())
        ahead._reader.completes = True
        ahead.finish(text, truncated=True)
        return ahead.ledger.calls

    def _read(self, chunk: str) -> list[Event]:
        chunk, self._deferred, latest = self._deferred + chunk, "", chunk
        if self._awaited and len(chunk) < _MOST_DEFERRED and not self._awaited.search(latest):
            self._deferred = chunk
            return []
        rest = chunk
        while rest:  # In slices, so that limits stop us early.
            self._cursor.extend(rest[:_SLICE])
            self._resume()
            rest = rest[_SLICE:]
        events = self.output.drain()
        if self._call_start is not None:
            size = self._cursor.offset - self._call_start
            if size >= _PROGRESS_STEP and size % _PROGRESS_STEP < len(chunk):
                events.append(Progress(size))
        return events

    def _pass_stops(self, chunk: str) -> bool:
        """Move past the sentence ends in a chunk, unless something in it may begin markup."""
        if self._grammar.sign.search(chunk):
            return False
        starts = _SENTENCE_START.findall(f".{chunk}" if self._at_start else chunk)
        for gap, char in starts:
            if char and (self._may_open(char) or self._may_indent(gap, chunk)):
                return False
        self._at_start = not starts[-1][1]
        return True

    def _may_indent(self, gap: str, chunk: str) -> bool:
        if self._at_start:
            gap = self.output.tape.tail(4) + chunk[: len(chunk) - len(chunk.lstrip())] + gap
        return "  " in gap or "\t" in gap or "\xa0" in gap

    def _may_open(self, char: str) -> bool:
        """Whether a sentence that begins with this character could be a call or a label."""
        if char in self._grammar.initials:
            return True
        return (char.isalpha() or char == "_") and could_begin_call(char, self._tools)

    def _resume(self) -> None:
        try:
            self._awaited = next(self._steps, None)
            self._check_size()
        except OverLimit as over:
            self.ledger.refuse(over.reason)
            self._batch = []
            self.template.stopped, self._call_start, self._steps = True, None, self._discard()
        if self.template.stopped:
            self._cursor.forget()

    def _discard(self) -> Steps[None]:
        while not self._cursor.ended:
            self._cursor.pos = len(self._cursor.text)
            yield None

    def _check_size(self) -> None:
        if self._call_start is not None and self._cursor.offset - self._call_start > MAX_CALL_SIZE:
            raise OverLimit("too_large")

    def _scan(self) -> Steps[None]:
        cursor, output = self._cursor, self.output
        while not self.template.stopped:
            if cursor.pos == len(cursor.text):
                if cursor.ended:
                    return
                cursor.forget()
                self._idle = output.in_prose() and output.held_from is None
                yield None
                self._idle = False
            elif self._at_start and not self._is_plain(_GAP.match(cursor.text, cursor.pos)):
                self._at_start = yield from self._sentence_start()
            elif sign := self._prose():
                if last := well_formed_call(cursor, self._grammar, self._tools):
                    size = len(cursor.text) - cursor.pos
                    if not cursor.ended:
                        yield None
                    if cursor.ended and len(cursor.text) - cursor.pos == size and self._ends(last):
                        return
                self._at_start = yield from self._sign(sign)
        yield from self._discard()

    def _ends(self, calls: list[RawCall]) -> bool:
        """Take the calls that end the reply, unless anything before them casts a doubt."""
        apart = self._markdown.place(labelled=False) is Place.APART
        return apart and self.ledger.take_last(calls)

    def _prose(self) -> str:
        """Show plain prose as far as it goes, and return the sign that stops it, if one does."""
        cursor, sign = self._cursor, ""
        text, end, self._at_start = cursor.text, len(cursor.text), False
        for stop in self._grammar.stops.finditer(text, cursor.pos):
            if sign := stop["sign"] or "":
                end = stop.start()
                break
            if not self._is_plain(stop):
                end, self._at_start = stop.start("gap"), True
                break
        self.output.show(text[cursor.pos : end])
        cursor.pos = end
        return sign

    def _is_plain(self, start: re.Match[str] | None) -> bool:
        """Whether the white space and the character that start a sentence need no attention."""
        assert start
        gap, char = start.group("gap", "char")
        if start.re is _GAP and (gap or self.output.tape.size):
            return False  # It may be the rest of an indent, or stand between two calls.
        return bool(char) and not gap.endswith(_INDENTS) and not self._may_open(char)

    def _sentence_start(self) -> Steps[bool]:
        """Deal with what can only begin a sentence; return whether another begins after it."""
        cursor, output = self._cursor, self.output
        gap = cursor.run(SPACE)
        (output.show if output.in_prose() else output.wait)(gap)
        if cursor.pos == len(cursor.text):
            return True
        indented = output.tape.tail(4).endswith(_INDENTS)
        if indented and (yield from self._markdown.indented_code()):
            return False
        if not self._may_open(cursor.text[cursor.pos]):
            return False
        marker = yield from cursor.peek(self._grammar.at_sentence_start)
        if marker and marker not in self._grammar.dialects:
            return (yield from self.template.act(marker))
        return (yield from self._candidates(marker))

    def _sign(self, char: str) -> Steps[bool]:
        """Deal with a character that may begin markup; return whether a sentence begins next."""
        cursor, grammar, output, template = self._cursor, self._grammar, self.output, self.template
        marker = yield from cursor.peek(grammar.in_prose)
        start = cursor.offset
        if marker and output.in_reasoning and output.lead().endswith("`"):
            pass
        elif marker in HEADERS or (marker and marker not in grammar.dialects):
            if (yield from template.act(marker)):
                return True
            if marker in grammar.dialects and (yield from self._candidates(marker)):
                return True
        elif (marker or char in UNMARKED) and (yield from self._candidates(marker)):
            return True
        if cursor.offset == start and (not marker or char == ">"):
            if char == "<" and (yield from template.unknown_token(self._tools)):
                return True
            if char in "{[":
                yield from self._data()
            elif not output.in_reasoning and (yield from self._markdown.read(char)):
                return True
        if cursor.offset == start:
            if char in "<[" and not marker:
                self.ledger.note_oddity()
            cursor.pos += len(marker or char)
            output.show(marker or char)
        return char in SENTENCE_ENDS

    def _candidates(self, marker: str) -> Steps[bool]:
        """Read the candidates that stand here, one after another, and enter them as one."""
        cursor, output, start = self._cursor, self.output, self._cursor.offset
        calls = yield from self._candidate(marker)
        if output.in_reasoning and (not calls or calls[-1].problem):
            calls = self._unless_past_reasoning(calls, start)
        if not calls:
            if marker[:1] == ">":
                cursor.back_to(start)
            elif cursor.offset > start:
                self.ledger.note_oddity()
                output.show(cursor.since(start))
            return False
        bare = calls[0].marking is Marking.BARE
        self._batch = [] if calls[0].is_code else calls
        while len(calls) <= MAX_CALLS and calls[-1].problem != "too_deep" and not calls[0].is_code:
            end, more = cursor.offset, []
            if (yield from cursor.skip(SEPARATORS)):
                more = yield from self._candidate((yield from cursor.peek(self._grammar.anything)))
            if not more or more[0].is_code or (more[0].marking is Marking.BARE) != bare:
                cursor.back_to(end)
                break
            calls += more
        if output.in_reasoning and (yield from self._is_draft(calls)):
            self._batch = []
            output.show(cursor.since(start))
            return False
        place = yield from self._place(calls, start)
        if bare and place is not Place.EMBEDDED:
            yield from self._reader.closers()
        self._batch = []
        if candidate := self.ledger.add(calls, cursor.since(start), place):
            self._markdown.enter(candidate)
        return place is not Place.EMBEDDED

    def _candidate(self, marker: str) -> Steps[list[RawCall]]:
        """Read one candidate of any format. One that is not marked must name a bound tool."""
        self._call_start = start = self._cursor.offset
        self._reader.begin()
        calls = yield from (self._marked(marker) if marker else self._unmarked())
        self._check_size()
        self._call_start = None
        if calls and calls[0].marking < Marking.MARKED:
            # With no such tool it is text, but a call after it may have been meant to follow it.
            calls[0].is_code |= not any(map(self._tools.resolves, calls))
            if calls[0].is_code and not calls[0].name:
                if calls[0].problem == "too_deep" and not marker:
                    self._cursor.back_to(start)  # As data it is passed over in one go.
                return []
        return calls

    def _marked(self, marker: str) -> Steps[list[RawCall]]:
        cursor, reader, start = self._cursor, self._reader, self._cursor.offset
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
        if (yield from quotation.is_mentioned(cursor, self.output.lead())):
            return []
        return (yield from reader.broken(start))

    def _unmarked(self) -> Steps[list[RawCall]]:
        cursor, start = self._cursor, self._cursor.offset
        if not self._allow_unmarked:
            return []
        for read in UNMARKED.get(cursor.text[cursor.pos], (named_call,)):
            calls = yield from read(self._reader)
            if calls or cursor.offset > start:
                return calls
        return []

    def _place(self, calls: list[RawCall], start: int) -> Steps[Place]:
        """Say where the candidate just read stands."""
        cursor, first, lead = self._cursor, calls[0], self.output.lead()
        bare, marked = first.marking is Marking.BARE, first.marking >= Marking.MARKED
        if first.is_code or (bare and self.template.in_answer) or quotation.is_embedded(lead):
            return Place.EMBEDDED
        if first.marking < Marking.TOKEN and (
            yield from quotation.mid_sentence(cursor, lead, marked=not bare)
        ):
            return Place.EMBEDDED
        char, spaced = yield from quotation.next_on_line(cursor)
        is_link = (
            not spaced and char in ("(", "[", "]") and (bare or "[" in quotation.line_of(lead))
        )
        if is_link or char == "|":
            return Place.EMBEDDED
        is_named = bare and cursor.since(start)[0] not in UNMARKED  # It starts as prose may.
        if is_named and not (char in _AFTER_STATEMENT and quotation.starts_statement(lead)):
            return Place.EMBEDDED
        if not marked and any(call.problem == "definition_echo" for call in calls):
            listed = len(calls) > 1 or self.output.text.size
            if listed or (yield from self._prose_follows()):
                return Place.EMBEDDED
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
        if goes_on and not (ends or self.ledger.drafts or calls[0].is_code):
            self.ledger.drafts = calls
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

    def _data(self) -> Steps[None]:
        """Show what stands in braces or in a JSON array, so that nothing inside is a call."""
        cursor, start = self._cursor, self._cursor.offset
        opener = cursor.text[cursor.pos]
        cursor.pos += 1
        first = yield from cursor.skip()
        own_line = "\n" in cursor.since(start)
        cursor.back_to(start)
        is_json = first in ('"', "'") or (opener == "[" and (first in ("{", "[") or own_line))
        if is_json:
            self.ledger.note_oddity()
        if is_json or opener == "{":
            skip = self._grammar.extents.skip_data(cursor, is_json=is_json)
            yield from self.output.showing(cursor, skip)
