"""The one pass over a reply: shows prose as it comes, and hands each candidate to the ledger."""

from lenient_core.events import Event, Progress
from lenient_core.syntax.formats.unmarked import UNMARKED, could_begin_call
from lenient_core.syntax.lexing.cursor import SPACE, Cursor, Steps
from lenient_core.syntax.raw import Candidate, Outlook, RawCall, Tools
from lenient_core.syntax.readers.calls import CallReader
from lenient_core.syntax.readers.grammar import SENTENCE_ENDS, Grammar
from lenient_core.syntax.scanning.candidates import Candidates
from lenient_core.syntax.scanning.ledger import Foresee, Ledger, OverLimit
from lenient_core.syntax.scanning.markdown import Markdown
from lenient_core.syntax.scanning.output import Output
from lenient_core.syntax.scanning.template import Expected, Template
from lenient_core.syntax.tokens import HEADERS

_PROGRESS_STEP = 4096
_SLICE = 1 << 20
_INDENTS = (" " * 4, "\t", "\xa0" * 4)


class Scanner:
    def __init__(
        self,
        grammar: Grammar,
        tools: Tools,
        foresee: Foresee = lambda candidate: Outlook.OPEN,
        *,
        allow_unmarked: bool = True,
        expected: Expected = Expected(),  # noqa: B008 (it is frozen)
        starts_in_reasoning: bool = False,
    ) -> None:
        self._cursor = cursor = Cursor()
        self.output = output = Output(starts_in_reasoning)
        self.ledger = ledger = Ledger(output, foresee)
        reader = CallReader(cursor, grammar, tools, output.before)
        self._markdown = markdown = Markdown(reader, output)
        self.template = Template(cursor, grammar, output, markdown, ledger, expected)
        self._candidates = Candidates(
            reader, output, ledger, markdown, self.template, allow_unmarked
        )
        self._grammar = grammar
        self._tools = tools
        self.over_limit = False
        self._idle = False  # in prose, with nothing held
        self._at_start = True  # of a sentence
        self._steps = self._scan()

    def passes(self, chunk: str) -> bool:
        """Take a chunk if it is plainly more of the prose, as most are. If not, `feed` it."""
        if not (self._idle and chunk) or self._at_start or self._grammar.notable.search(chunk):
            return False
        self._cursor.base += len(chunk)
        self.output.tape.append(chunk)
        return True

    def finish(self, last_chunk: str, *, truncated: bool) -> list[Event]:
        """Read to the end. Text from the first open candidate on is held until `settle`."""
        events = self.feed(last_chunk)
        self._cursor.ended, self._cursor.truncated = True, truncated
        self._resume()
        self._idle = False
        self.ledger.reject_cut_value(self._grammar.value_ends)
        return events + self.output.drain()

    def settle(self, made: list[Candidate]) -> list[Event]:
        """Release the rest of the text, without the candidates that are calls."""
        self.ledger.settle(made)
        self.output.release()
        return self.output.drain()

    def calls_so_far(self) -> list[RawCall]:
        batch = [] if self.output.in_reasoning else self._candidates.batch
        return self.ledger.likely_calls() + batch

    def arriving(self) -> tuple[int | None, int]:
        """Return where the candidate that is being read began, and how much of it has come."""
        start, cursor = self._candidates.start, self._cursor
        if start is None or self.output.in_reasoning:
            return None, 0
        return start, cursor.base + len(cursor.text) - start

    def read_ahead(self) -> list[RawCall]:
        """Read the candidate that is arriving as if it ended here. Open strings end in `OPEN`."""
        assert self._candidates.start is not None
        cursor = self._cursor
        text = cursor.since(self._candidates.start) + cursor.text[cursor.pos :]
        ahead = Scanner(self._grammar, self._tools)
        ahead._candidates.reader.completes = True
        ahead.finish(text, truncated=True)
        return ahead.ledger.likely_calls()

    def feed(self, chunk: str) -> list[Event]:
        rest = chunk
        while rest:  # In slices, so that limits stop us early.
            self._cursor.extend(rest[:_SLICE])
            self._resume()
            rest = rest[_SLICE:]
        events = self.output.drain()
        if self._candidates.start is not None:
            size = self._cursor.offset - self._candidates.start
            if size >= _PROGRESS_STEP and size % _PROGRESS_STEP < len(chunk):
                events.append(Progress(size))
        return events

    def _may_open(self, char: str) -> bool:
        """Whether a sentence that begins with this character could be a call or a label."""
        if char == "(" or char in self._grammar.at_sentence_start.initials:
            return True
        return (char.isalpha() or char == "_") and could_begin_call(char, self._tools)

    def _resume(self) -> None:
        try:
            next(self._steps)
            self._candidates.check_size()
        except StopIteration:  # Whatever else comes is ignored.
            self._cursor.pos = len(self._cursor.text)
        except OverLimit as over:
            self.ledger.refuse(over.reason)
            self._candidates.start, self._candidates.batch = None, []
            self.over_limit = self.template.stopped = True
            self._steps.close()
        if self.template.stopped:
            self._cursor.forget()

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
            elif self._at_start:
                self._at_start = yield from self._sentence_start()
            elif sign := self._prose():
                self._at_start = yield from self._sign(sign)

    def _prose(self) -> str:
        """Show plain prose as far as it goes, and return the sign that stops it, if one does."""
        cursor, sign = self._cursor, ""
        text, end, self._at_start = cursor.text, len(cursor.text), False
        for stop in self._grammar.stops.finditer(text, cursor.pos):
            gap, char = stop.groups()
            if gap is None:
                sign, end = stop[0], stop.start()
                break
            if not char or gap.endswith(_INDENTS) or self._may_open(char):
                end, self._at_start = stop.start("gap"), True
                break
        self.output.show(text[cursor.pos : end])
        cursor.pos = end
        return sign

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
        return (yield from self._candidates.read(marker))

    def _sign(self, char: str) -> Steps[bool]:
        """Deal with a character that may begin markup; return whether a sentence begins next."""
        cursor, output = self._cursor, self.output
        marker = yield from cursor.peek(self._grammar.in_prose)
        start = cursor.offset
        in_span = marker and output.in_reasoning and output.before().endswith("`")
        if not in_span and (yield from self._markup(marker, char)):
            return True
        may_quote = cursor.offset == start and (not marker or char == ">")
        if may_quote and (yield from self._container(char)):
            return True
        if cursor.offset == start:
            cursor.pos += len(marker or char)
            output.show(marker or char)
        return char in SENTENCE_ENDS

    def _markup(self, marker: str, char: str) -> Steps[bool]:
        """Act on a template's token, or read a candidate. A header may begin either."""
        opens_call = marker in self._grammar.dialects if marker else char in UNMARKED
        is_token = marker in HEADERS or (marker and not opens_call)
        if is_token and (yield from self.template.act(marker)):
            return True
        return opens_call and (yield from self._candidates.read(marker))

    def _container(self, char: str) -> Steps[bool]:
        if char == "<" and (yield from self.template.unknown_token(self._tools)):
            return True
        if char in "{[":
            yield from self._data()
            return False
        return not self.output.in_reasoning and (yield from self._markdown.read(char))

    def _data(self) -> Steps[None]:
        """Show what stands in braces or in a JSON array, so that nothing inside is a call."""
        cursor, opener = self._cursor, self._cursor.text[self._cursor.pos]
        with cursor.looking_ahead() as start:
            cursor.pos += 1
            first = yield from cursor.skip()
            own_line = "\n" in cursor.since(start)
        is_json = first in ('"', "'") or (opener == "[" and (first in ("{", "[") or own_line))
        if is_json or opener == "{":
            skip = self._grammar.extents.skip_data(cursor, is_json=is_json)
            yield from self.output.showing(cursor, skip)
