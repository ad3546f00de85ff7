"""One request and its reply: takes the pieces as they arrive, then judges them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import ValidationError

from lenient_core.events import Call, Event, Progress, Reason, Reasoning, Rejection, Text
from lenient_core.messages import Ending, Piece, Request, Task
from lenient_core.options import Options
from lenient_core.parsing.call_objects import guess_name
from lenient_core.reading import DRAFTED, Context, Reading, Reply, Verdict, parse
from lenient_core.repair.check import new_id
from lenient_core.turn.choice import Choice

_TOKEN_LIMIT = {"length", "max_tokens", "max_output_tokens", "model_length"}
_OPENING = 40


class Attempt:
    """The driver calls `feed` with each piece, and sets `error` if the request fails."""

    def __init__(
        self,
        request: Request,
        task: Task,
        options: Options,
        context: Context,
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
        self._results = context.results
        self.invented_from = -1
        self._may_hang_up = may_hang_up
        self._notify = notify
        self._reading = Reading(task.catalog, options, context)
        self._swallowed = False  # the server had a call, and kept it
        self._late: list[Event] = []
        self._reasoning: list[str] = []  # what the server itself has set apart

    def feed(self, piece: Piece) -> Sequence[Event | str]:
        """Return what the user may see now. Text that passes unchanged is returned as it came."""
        if isinstance(piece, str):
            self.written.append(piece)
            if self._direct and self._reading.passes(piece):
                return (piece,)
            events = self._reading.feed(piece)
            if self._reading.stopped:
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
            self._late = [e for e in self._reading.feed(text) if not isinstance(e, Progress)]

    def finish(self, *, signal_expected: bool) -> Sequence[Event]:
        reason = self.ending.finish_reason
        self.truncated = str(reason).lower() in _TOKEN_LIMIT
        lost = signal_expected and not (reason or self.hung_up or self.recovered)
        self._unsure = self.truncated or lost
        return self._visible(self._late + self._reading.finish(truncated=self._unsure))

    def _visible(self, events: list[Event]) -> Sequence[Event]:
        if not self.live:
            return ()
        if not self._direct and any(isinstance(event, Text) for event in events):
            events, self._direct = [Text(self._separator), *events], True
        return events

    def judge(self, choice: Choice, *, call_owed: bool) -> Reply:
        """`call_owed` says that an earlier attempt failed, so that silence is no answer."""
        taken = {result.id for result in self._results}
        native = []
        for call in self.ending.calls:
            unique = call.id and call.id not in taken
            native.append(call if unique else replace(call, id=new_id("call_")))
            taken.add(native[-1].id or "")
        conclusion = self._reading.conclude(native)
        reply, self.names_written = conclusion.reply, [*conclusion.names_written]
        if conclusion.invented_from is not None:
            self.invented_from = conclusion.invented_from
        if self.live and reply.text:
            self.shown = self._separator + reply.text
        reply.reasoning = "".join(self._reasoning) + reply.reasoning
        verdicts = conclusion.verdicts
        answered = reply.fabricated or self.truncated or reply.text.strip()
        self.is_empty = not verdicts and (self._swallowed or not answered)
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
