"""One request and its reply: takes the pieces as they arrive, then judges them."""

from collections.abc import Callable, Sequence

from pydantic import ValidationError

from lenient_core.coercers import ToolResult
from lenient_core.events import Call, Event, Progress, Reason, Reasoning, Rejection, Text
from lenient_core.options import Options
from lenient_core.parsing.call_objects import guess_name
from lenient_core.parsing.raw import Marking
from lenient_core.reading import DRAFTED, Reading, Reply, Verdict, parse
from lenient_core.turn.choice import Choice
from lenient_core.turn.exchange import Ending, Piece, Request, Task
from lenient_core.turn.native import bare_arguments, native_calls

_TOKEN_LIMIT = {"length", "max_tokens", "max_output_tokens", "model_length"}
_OPENING = 40


class Attempt:
    """The driver calls `feed` with each piece, and sets `error` if the request fails."""

    def __init__(
        self,
        request: Request,
        task: Task,
        options: Options,
        results: Sequence[ToolResult],
        *,
        correction: str,
        live: bool,
        separator: str,
        may_hang_up: bool,
        notify: Callable[[Event], None],
    ) -> None:
        self.request = request
        self.error: Exception | None = None
        self.ending = Ending()
        self.hung_up = False  # the rest of the reply is not worth its tokens
        self.recovered = False  # the reply came out of a server error
        self.written: list[str] = []
        self.correction = correction
        self.live = live  # prose is shown as it comes
        self.shown = ""
        self.is_empty = False
        self.truncated = False  # by the token limit
        self._unsure = False  # truncated, or ended with no word from the server
        self.verdicts: list[Verdict] = []
        self.ignored: list[Rejection] = []  # calls past the one that was allowed
        self.names_written: list[str | None] = []
        self._separator = separator
        self._direct = live and not separator  # prose is shown, with nothing to put before it
        self._task = task
        self._results = results
        self._may_hang_up = may_hang_up
        self._notify = notify
        self._reading = Reading(task.catalog, options, results, starts_in_reasoning=False)
        self._scanner = self._reading.scanner
        self._swallowed = False  # the server had a call, and kept it
        self._late: list[Event] = []
        self._reasoning: list[str] = []  # what the server itself has set apart

    def feed(self, piece: Piece) -> Sequence[Event | str]:
        """Return what the user may see now. Text that passes unchanged is returned as it came."""
        if isinstance(piece, str):
            self.written.append(piece)
            scanner = self._scanner
            if not self._direct or scanner.output.in_reasoning:
                events = scanner.feed(piece)
            elif scanner.passes(piece):
                return (piece,)
            else:
                events = scanner.read(piece)
            if scanner.stopped:
                self.hung_up = self._may_hang_up
            elif events and type(events[-1]) is Progress:
                self._notify(events.pop())
        elif isinstance(piece, Reasoning):
            self._reasoning.append(piece.text)
            events = [piece]
        else:
            self.ending, events = piece, []
        return events if self._direct else self._visible(events)

    def recover(self, text: str | None) -> None:
        """Read as the reply what a server's error quotes of it; with nothing, the error stands."""
        assert self.error
        if text is None:
            raise self.error
        self.recovered = True
        nameless = text.lstrip().startswith(("{", "[")) and not guess_name(text)
        self._swallowed = nameless or not text
        self.written.append(text)
        if not nameless:
            self._late = [e for e in self._scanner.feed(text) if not isinstance(e, Progress)]

    def finish(self, *, signal_expected: bool) -> Sequence[Event]:
        reason = self.ending.finish_reason
        self.truncated = str(reason).lower() in _TOKEN_LIMIT
        lost = signal_expected and not (reason or self.hung_up or self.recovered)
        self._unsure = self.truncated or lost
        events = self._visible(self._late + self._scanner.finish("", truncated=self._unsure))
        if self.live and self._scanner.output.has_text():
            self.shown = self._separator + str(self._scanner.output.text)
        return events

    @property
    def invented_from(self) -> int:
        return self._scanner.inventions[0] if self._scanner.inventions else -1

    def _visible(self, events: list[Event]) -> Sequence[Event]:
        if not self.live:
            return ()
        if not self._direct and any(isinstance(event, Text) for event in events):
            events, self._direct = [Text(self._separator), *events], True
        return events

    def judge(self, choice: Choice, *, confirming: bool, call_owed: bool) -> Reply:
        """`call_owed` says that an earlier attempt failed, so that silence is no answer."""
        taken = {result.id for result in self._results}
        native = native_calls(self.ending.calls, taken, cut=self._unsure)
        if self.request.constraint:  # The grammar leaves the model nothing to write but calls.
            for call in self._scanner.calls:
                call.marking = Marking.MARKED
        self.names_written = [call.name for call in (*native, *self._scanner.calls)]
        reply = self._reading.conclude(native, confirming=confirming)
        reply.reasoning = "".join(self._reasoning) + reply.reasoning
        verdicts = self._reading.verdicts
        answered = reply.fabricated or self.truncated or reply.text.strip()
        self.is_empty = not verdicts and (self._swallowed or not answered)
        if not verdicts and choice.forced and len(choice.allowed) == 1 and not reply.suspects:
            verdicts = self._bare_arguments(reply, choice.allowed[0])
        if not verdicts and (missing := self._missing_call(reply, choice.forced, call_owed)):
            verdicts = [Rejection(None, "", *missing)]
        self.verdicts = [self._validated(choice.enforce(verdict)) for verdict in verdicts]
        if not self._task.parallel:
            extra, self.verdicts = self.verdicts[1:], self.verdicts[:1]
            message = "Only one call at a time is allowed."
            self.ignored = [Rejection(v.name, "", "extra_call", message, v.args) for v in extra]
        return reply

    @property
    def rejections(self) -> list[Rejection]:
        return [verdict for verdict in self.verdicts if isinstance(verdict, Rejection)]

    def _missing_call(self, reply: Reply, forced: bool, owed: bool) -> tuple[Reason, str] | None:
        """Say why a reply with no call is not an answer either, if it is not."""
        text = reply.text.strip()
        if reply.fabricated:
            return "invented_result", "A tool's result was made up."
        if self.correction and _opening(text) == _opening(self.correction):
            reply.text = ""
            return "no_call", "The reply only repeated the correction."
        if self.request.constraint and text.startswith(("{", "[")):
            reply.text, self._swallowed = "", True
        if self.truncated and (self._swallowed or not text):
            return "cut_off", "The reply was cut off."
        if self._swallowed:
            return "syntax", "The call could not be read."
        if not text and parse("".join(self._reasoning), self._task.catalog).calls:
            return "drafted", DRAFTED
        owed |= self._unsure and not self.request.native_tools  # Natively, it counts as emptied.
        return ("no_call", "The reply held no call.") if forced or (owed and not text) else None

    def _bare_arguments(self, reply: Reply, name: str) -> list[Verdict]:
        """Take the JSON object in a reply that had to call `name` as its arguments."""
        checker = self._reading.checker
        found = bare_arguments(reply.text, name, checker.keys_of(name))
        if not found:
            return []
        call, prose = found
        call.marking = Marking.MARKED if self.request.constraint else call.marking
        verdict = checker.check(call)
        if isinstance(verdict, Call):
            unknown = {repair.path for repair in verdict.repairs if repair.kind == "unknown_key"}
            if unknown and unknown >= {f"/{key}" for key in verdict.args}:
                return []  # It shares no key with the tool: {"error": "I cannot"}.
        reply.text = prose
        return [self._reading.unless_quoted(call, verdict) if prose else verdict]

    def _validated(self, verdict: Verdict) -> Verdict:
        validate = self._task.validators.get(verdict.name or "")
        if validate and isinstance(verdict, Call):
            try:
                validate(verdict.args)
            except ValidationError as error:
                problems = (
                    f"`{'.'.join(map(str, e['loc']))}`: {e['msg']}." for e in error.errors()
                )
                message = " ".join(problems).replace("``: ", "")
                return Rejection(verdict.name, "", "invalid_arguments", message, verdict.args)
        return verdict


def _opening(text: str) -> str:
    return "".join(text[: _OPENING * 4].split())[:_OPENING]
