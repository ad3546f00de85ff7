"""The one pass over a reply: shows prose as it comes, and sets calls and inventions aside."""

import re

from lenient_core.events import Event, Progress, Reason, Reasoning, Suspect, Text
from lenient_core.parsing import harmony, quotation, unmarked
from lenient_core.parsing.calls import SEPARATORS, CallReader
from lenient_core.parsing.code_blocks import CodeBlocks
from lenient_core.parsing.cursor import SPACE, Cursor, Markers, Steps
from lenient_core.parsing.dialects import FRAMING, OBSERVATION, PYTHONIC, REACT, REASONING
from lenient_core.parsing.grammar import SENTENCE_ENDS, Grammar
from lenient_core.parsing.output import Output
from lenient_core.parsing.raw import LIMITS, MAX_CALL_SIZE, MAX_CALLS, Marking, RawCall, Tools

_PROGRESS_STEP = 4096
_SLICE = 1 << 20
_MOST_DEFERRED = 256
_REASONING_CLOSERS = frozenset(REASONING.values())
_REASONING_ENDS = Markers(_REASONING_CLOSERS)
_OBSERVATION_ENDS = Markers(["\nThought", "\nAction", "\nAnswer", "\nFinal Answer", "\n\n"])
_INITIALS = re.compile(f"[{re.escape(SENTENCE_ENDS)}]{SPACE.pattern}(?=(.?))")


class _OverLimit(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Scanner:
    def __init__(
        self,
        grammar: Grammar,
        tools: Tools,
        *,
        allow_unmarked: bool,
        cut_at_invention: bool,
        starts_in_reasoning: bool,
    ) -> None:
        self.output = Output(starts_in_reasoning)
        self.calls: list[RawCall] = []
        self.drafts: list[RawCall] = []
        self.suspects: list[Suspect] = []
        self.inventions: list[int] = []  # the offset at which each begins
        self.stopped = False  # nothing that is still to come will be used

        self._grammar = grammar
        self._tools = tools
        self._allow_unmarked = allow_unmarked
        self._cut_at_invention = cut_at_invention
        self._cursor = Cursor()
        self._reader = CallReader(self._cursor, grammar, tools)
        self._code = CodeBlocks(self._cursor, grammar, self.output)
        self._after_action = False
        self._draft_undone = False
        self._in_final_channel = False
        self._call_start: int | None = None
        self._idle = False  # in prose, with nothing held
        self._at_start = True  # of a sentence
        self._awaited: re.Pattern[str] | None = None  # until it comes, reading can be put off
        self._deferred = ""
        self._steps = self._scan()

    def feed(self, chunk: str) -> list[Event]:
        if self.passes(chunk):
            return [Reasoning(chunk) if self.output.in_reasoning else Text(chunk)]
        return self.read(chunk)

    def passes(self, chunk: str) -> bool:
        """Take a chunk if it is plainly more of the prose, as most are. If not, `read` it."""
        if not (self._idle and chunk):
            return False
        if (self._at_start or self._grammar.trigger.search(chunk)) and not self._pass_stops(chunk):
            return False
        self._cursor.base += len(chunk)
        self.output.tape.append(chunk)
        return True

    def read(self, chunk: str) -> list[Event]:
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

    def finish(self, last_chunk: str, *, truncated: bool) -> list[Event]:
        events = []
        if len(last_chunk) > _SLICE:
            events, last_chunk = self.feed(last_chunk), ""
        self._cursor.extend(self._deferred + last_chunk)
        self._cursor.ended, self._cursor.truncated = True, truncated
        self._resume()
        self._idle = False
        self.output.release()
        self.suspects += self.output.unknown_formats(self._tools)
        return events + self.output.drain()

    def _pass_stops(self, chunk: str) -> bool:
        """Move past the sentence ends in a chunk, unless something in it may begin markup."""
        if self._grammar.sign.search(chunk):
            return False
        initials = _INITIALS.findall(f".{chunk}" if self._at_start else chunk)
        for char in initials:
            if char and self._may_open(char):
                return False
        self._at_start = not initials[-1]
        return True

    def _may_open(self, char: str) -> bool:
        """Whether a sentence that begins with this character could be a call or a label."""
        if not (char.isalpha() or char in ("*", "_")):
            return False
        return char in self._grammar.initials or unmarked.could_begin_call(char, self._tools)

    def _resume(self) -> None:
        try:
            self._awaited = next(self._steps, None)
            self._check_size()
        except _OverLimit as over:
            detail = LIMITS[over.reason]
            self.calls = [RawCall(None, None, "", "", problem=over.reason, detail=detail)]
            self.stopped, self._call_start, self._steps = True, None, self._discard()
            self.output.hide()
        if self.stopped:
            self._cursor.forget()

    def _discard(self) -> Steps[None]:
        while not self._cursor.ended:
            self._cursor.pos = len(self._cursor.text)
            yield None

    def _check_size(self) -> None:
        if self._call_start is not None and self._cursor.offset - self._call_start > MAX_CALL_SIZE:
            raise _OverLimit("too_large")

    def _scan(self) -> Steps[None]:
        cursor, show, trigger = self._cursor, self.output.show, self._grammar.trigger
        while not self.stopped:
            if self._at_start:
                self._at_start = yield from self._sentence_start()
                continue
            match = trigger.search(cursor.text, cursor.pos)
            end = match.start() if match else len(cursor.text)
            show(cursor.text[cursor.pos : end])
            cursor.pos = end
            if match:
                self._at_start = yield from self._sign(match[0])
            elif cursor.ended:
                return
            else:
                cursor.forget()
                self._idle = not self.output.waiting
                yield None
                self._idle = False

    def _sentence_start(self) -> Steps[bool]:
        """Deal with what can only begin a sentence; return whether another begins after it."""
        cursor, start = self._cursor, self._cursor.offset
        if self.output.in_prose():
            yield from self.output.showing(cursor, cursor.skip())
        else:
            yield from cursor.skip()
            self.output.hold(cursor.since(start))
        if not self._may_open(cursor.text[cursor.pos : cursor.pos + 1]):
            return False
        marker = yield from cursor.peek(self._grammar.at_sentence_start)
        if marker in OBSERVATION:
            return self._after_action and (yield from self._invention(marker))
        return (yield from self._candidates())

    def _sign(self, char: str) -> Steps[bool]:
        """Deal with a character that may begin markup; return whether a sentence begins next."""
        cursor, grammar, output = self._cursor, self._grammar, self.output
        marker = yield from cursor.peek(grammar.in_prose)
        start = cursor.offset
        if marker and output.in_reasoning and output.lead().endswith("`"):
            pass
        elif marker in grammar.dialects or (not marker and char in "{["):
            if (yield from self._candidates()):
                return True
        elif marker in grammar.results:
            if (yield from self._invention(marker)):
                return True
        elif marker:
            if (yield from self._structure(marker)):
                return True
        elif char in "`~" and not output.in_reasoning:
            return (yield from self._code.read(char))
        if cursor.offset == start:
            if char in "<[" and not marker:
                output.note_unknown_marker()
            cursor.pos += len(marker or char)
            output.show(marker or char)
        return char in SENTENCE_ENDS

    def _candidates(self) -> Steps[bool]:
        """Read the candidates that stand here, one after another, and take or show them."""
        cursor, start = self._cursor, self._cursor.offset
        calls = yield from self._candidate()
        if self.output.in_reasoning and (not calls or calls[-1].problem):
            calls = self._unless_past_reasoning(calls, start)
        if not calls:
            if cursor.offset > start:
                self.output.note_unknown_marker()
                self.output.show(cursor.since(start))
            elif cursor.text[cursor.pos] == "{":
                yield from self._data()
            return False
        bare = calls[0].marking is Marking.BARE
        while len(calls) <= MAX_CALLS and calls[-1].problem != "too_deep":
            end = cursor.offset
            more = (yield from cursor.skip(SEPARATORS)) and (yield from self._candidate())
            if not more or (more[0].marking is Marking.BARE) != bare:
                cursor.back_to(end)
                break
            calls += more
        if (yield from self._only_mentioned(calls, start)):
            self.output.show(cursor.since(start))
            return False
        if bare:
            yield from self._reader.closers()
        self._take(calls)
        return True

    def _unless_past_reasoning(self, calls: list[RawCall], start: int) -> list[RawCall]:
        """Give back what an unfinished draft has swallowed from the end of the reasoning on."""
        cursor = self._cursor
        end = _REASONING_ENDS.pattern.search(cursor.since(start))
        if not end or self._draft_undone:
            return calls
        self._draft_undone = True  # Once only, so that no text is read more than twice.
        cursor.back_to(start + end.start())
        return []

    def _candidate(self) -> Steps[list[RawCall]]:
        """Read one candidate of any format. One that is not marked must name a bound tool."""
        self._call_start = self._cursor.offset
        self._reader.begin()
        marker = yield from self._cursor.peek(self._grammar.anything)
        calls = yield from (self._marked(marker) if marker else self._unmarked())
        self._check_size()
        self._call_start = None
        if (
            calls
            and calls[0].marking < Marking.MARKED
            and not any(map(self._tools.resolves, calls))
        ):
            return []
        return calls

    def _marked(self, marker: str) -> Steps[list[RawCall]]:
        cursor, reader, start = self._cursor, self._reader, self._cursor.offset
        dialects = [REACT] if marker in REACT.openers else self._grammar.dialects.get(marker)
        if not dialects or (dialects[0].marking is Marking.LABEL and not self._allow_unmarked):
            return []
        cursor.pos += len(marker)
        if dialects[0] is REACT:
            calls = yield from unmarked.react(reader, start)
            self._after_action |= bool(calls)
            return calls
        if calls := (yield from reader.marked(marker)):
            return calls
        if self._grammar.dialects[reader.opener][0].marking is Marking.LABEL:
            return []
        if (yield from quotation.mid_sentence(cursor, self.output.lead())):
            return []
        return (yield from reader.broken(start))

    def _unmarked(self) -> Steps[list[RawCall]]:
        reader, char = self._reader, self._cursor.text[self._cursor.pos]
        if not self._allow_unmarked:
            return []
        if char not in "{[":
            if not unmarked.could_begin_call(char, self._tools):
                return []
            if not quotation.starts_statement(self.output.lead()):
                return []
            return (yield from unmarked.named_call(reader))
        if not self._in_final_channel and (yield from unmarked.has_call_keys(reader)):
            return (yield from unmarked.bare_json(reader))
        return (yield from unmarked.python_list(reader)) if char == "[" else []

    def _only_mentioned(self, calls: list[RawCall], start: int) -> Steps[bool]:
        """Whether the candidates just read are drafted or quoted, and not meant to run."""
        cursor, grammar, first = self._cursor, self._grammar, calls[0]
        if self.output.in_reasoning:
            end = cursor.offset
            goes_on = yield from cursor.skip()
            cursor.back_to(end)
            if goes_on and not self.drafts:
                self.drafts = calls
            return bool(goes_on)
        lead, bare = self.output.lead(), first.marking is Marking.BARE
        if first.marking < Marking.TOKEN and lead:
            if (yield from quotation.mid_sentence(cursor, lead, marked=not bare)):
                return True
            if not self._code.fence and quotation.is_embedded(lead):
                return True
        if first.marking < Marking.MARKED and any(c.problem == "definition_echo" for c in calls):
            listed = len(calls) > 1 or self.output.has_text()
            return listed or (yield from self._prose_follows())
        if not bare:
            return (yield from self._code.is_quoting())
        if (
            first.dialect == PYTHONIC.name
            and not self._code.fence
            and cursor.since(start)[0] != "["
        ):
            return (yield from quotation.prose_follows(cursor, grammar))
        asked = lead.rstrip().endswith(("?", "？"))
        if asked or (
            self.output.has_text() and (yield from quotation.question_follows(cursor, grammar))
        ):
            self.suspects += [Suspect(c.name or "", c.raw, "awaits_consent") for c in calls]
            return True
        return False

    def _prose_follows(self) -> Steps[bool]:
        if self._code.fence:
            return (yield from self._code.is_quoting())
        return (yield from quotation.prose_follows(self._cursor, self._grammar))

    def _take(self, calls: list[RawCall]) -> None:
        self.calls += calls
        if calls[-1].problem == "too_deep":
            raise _OverLimit("too_deep")
        if len(self.calls) > MAX_CALLS:
            raise _OverLimit("too_many_calls")
        self._code.hide()

    def _data(self) -> Steps[None]:
        """Show a JSON object that is no call, so that nothing inside it is taken for one."""
        cursor, start = self._cursor, self._cursor.offset
        cursor.pos += 1
        quoted_key = (yield from cursor.skip()) in ('"', "'")
        cursor.back_to(start)
        if quoted_key:
            self.output.note_unknown_marker()
            yield from self.output.showing(cursor, self._grammar.extents.skip(cursor, data=True))

    def _invention(self, opener: str) -> Steps[bool]:
        """Drop the result that the model made up, unless it is only quoting the marker."""
        cursor, start = self._cursor, self._cursor.offset
        closer = self._grammar.results.get(opener)
        ends = self._grammar.result_ends[closer] if closer else _OBSERVATION_ENDS
        cursor.pos += len(opener)
        if self.output.in_reasoning or (yield from self._quotes_result(opener, ends)):
            cursor.back_to(start)
            return False
        self._code.hide()
        if not (yield from cursor.skip()) and self.calls:
            return True  # Some models end their turn with the opener, to ask for the result.
        self.inventions.append(start)
        if self._cut_at_invention:
            self.stopped = True
            if (yield from cursor.find(_REASONING_ENDS)):
                self._end_unopened_reasoning()
            yield from self._discard()
        elif (end := (yield from cursor.find(ends))) and closer:
            cursor.pos += len(end)
        return True

    def _quotes_result(self, opener: str, ends: Markers) -> Steps[bool]:
        cursor, lead, after_opener = self._cursor, self.output.lead(), self._cursor.offset
        if opener in OBSERVATION:
            return (yield from self._code.is_quoting())
        if quotation.has_words(lead) and opener[1] not in "|｜`":
            yield from cursor.find(ends, quotation.LEAD)
            if "\n" in cursor.since(after_opener) or not (yield from cursor.accept(ends)):
                cursor.back_to(after_opener)
            if (yield from quotation.mid_sentence(cursor, lead)):
                return True
            cursor.back_to(after_opener)
        return (yield from self._code.is_quoting())

    def _structure(self, marker: str) -> Steps[bool]:
        """Act on a marker of reasoning, a channel or a stray closer, unless it is quoted."""
        cursor, output, start = self._cursor, self.output, self._cursor.offset
        if marker in harmony.HEADERS:
            return (yield from self._harmony())
        cursor.pos += len(marker)
        ends_reasoning = marker in _REASONING_CLOSERS or marker in (*FRAMING, harmony.MESSAGE_END)
        if output.in_reasoning:
            acts = ends_reasoning or (marker in REASONING and not output.tape.size)
        elif marker in self._grammar.closers and not output.after_markup:
            acts = False
        else:
            acts = not (yield from quotation.mid_sentence(cursor, output.lead()))
            acts = acts and not (yield from self._code.is_quoting())
        if not acts:
            cursor.back_to(start)
            return False
        if marker in _REASONING_CLOSERS and not output.in_reasoning:
            self._end_unopened_reasoning()
        output.hide()
        output.switch(to_reasoning=marker in REASONING)
        return True

    def _harmony(self) -> Steps[bool]:
        cursor, start = self._cursor, self._cursor.offset
        kind = yield from harmony.read_header(cursor)
        if kind is None:
            return False
        if kind != "call" and (yield from self._code.is_quoting()):
            self.output.show(cursor.since(start))
            return False
        calls = []
        if kind == "call":
            self._call_start = start
            self._reader.begin()
            calls = yield from self._reader.marked(harmony.RECIPIENT)
            calls = calls or (yield from self._reader.broken(start))
            self._check_size()
            self._call_start = None
            if not calls or (yield from self._code.is_quoting()):
                self.output.show(cursor.since(start))
                return False
            self._take(calls)
        self.output.hide()
        self.output.switch(to_reasoning=kind == "analysis")
        self._in_final_channel = kind == "final"
        return True

    def _end_unopened_reasoning(self) -> None:
        """The template had opened the reasoning, so the calls so far were only drafts."""
        self.drafts, self.calls = self.drafts or self.calls, []
        self.output.end_unopened_reasoning()
