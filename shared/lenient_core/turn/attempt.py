"""One request and its reply: takes the pieces as they arrive, then judges them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import ValidationError

from lenient_core.coercers import ToolResult
from lenient_core.events import Call, Event, Progress, Reasoning, Rejection, Repair, Text
from lenient_core.options import DEFAULTS, Options
from lenient_core.parsing.call_objects import guess_name
from lenient_core.parsing.cursor import Tape
from lenient_core.parsing.dialects import BARE_JSON, NATIVE
from lenient_core.parsing.raw import LIMITS, MAX_CALL_SIZE, Marking, RawCall
from lenient_core.parsing.tolerant_json import TooDeep, Unreadable, read_json
from lenient_core.reading import Reading, Reply, Verdict
from lenient_core.repair.catalog import Catalog
from lenient_core.repair.check import new_id
from lenient_core.turn.choice import Choice
from lenient_core.turn.exchange import Ending, NativeCall, Piece, Request, Task

_TOKEN_LIMIT = {"length", "max_tokens", "max_output_tokens", "model_length"}
_LEAKED_ARGUMENTS = re.compile(r"[<({]")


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
        self.written = Tape()
        self.correction = correction
        self.live = live  # prose is shown as it comes
        self.shown = ""
        self.is_empty = False
        self.truncated = False  # by the token limit
        self._unsure = False  # truncated, or ended with no word from the server
        self.verdicts: list[Verdict] = []
        self.ignored: list[Rejection] = []  # calls past the one that was allowed
        self.names_written: list[str | None] = []
        self._separator = self._pending_separator = separator
        self._task = task
        self._results = results
        self._may_hang_up = may_hang_up
        self._notify = notify
        self._reading = Reading(task.catalog, options, results, starts_in_reasoning=False)
        self._scanner = self._reading.scanner
        self._swallowed = False  # the server had a call, and kept it
        self._late: list[Event] = []
        self._reasoning = Tape()  # what the server itself has set apart

    def feed(self, piece: Piece) -> Sequence[Event]:
        """Return what the user may see now."""
        if isinstance(piece, str):
            self.written.append(piece)
            events = self._scanner.feed(piece)
            if self._scanner.stopped:
                self.hung_up = self._may_hang_up
            elif events and type(events[-1]) is Progress:
                self._notify(events.pop())
        elif isinstance(piece, Reasoning):
            self._reasoning.append(piece.text)
            events = [piece]
        else:
            self.ending, events = piece, []
        return events if self.live and not self._pending_separator else self._visible(events)

    def recover(self, text: str | None) -> None:
        """Read as the reply what a server's error quotes of it; with nothing, the error stands."""
        assert self.error
        if text is None or not self.request.native_tools:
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
        if self._pending_separator and any(isinstance(event, Text) for event in events):
            events, self._pending_separator = [Text(self._separator), *events], ""
        return events

    def judge(self, choice: Choice, *, confirming: bool) -> Reply:
        native = [raw for call in self.ending.calls for raw in self._raw(call)]
        self._give_ids(native)
        if self.request.constraint:  # The grammar leaves the model nothing to write but calls.
            for call in self._scanner.calls:
                call.marking = Marking.MARKED
        self.names_written = [call.name for call in (*native, *self._scanner.calls)]
        reply = self._reading.conclude(native, confirming=confirming)
        reply.reasoning = str(self._reasoning) + reply.reasoning
        verdicts = self._reading.verdicts
        answered = reply.fabricated or self.truncated or reply.text.strip()
        self.is_empty = not verdicts and (self._swallowed or not answered)
        if not verdicts and choice.forced and len(choice.allowed) == 1:
            verdicts = self._bare_arguments(reply, choice.allowed[0])
        verdicts = [self._validated(choice.enforce(verdict)) for verdict in verdicts]
        if not self._task.parallel:
            message = "Only one call at a time is allowed."
            self.ignored = [
                Rejection(v.name, "", "extra_call", message, v.args) for v in verdicts[1:]
            ]
            verdicts = verdicts[:1]
        if not verdicts and reply.fabricated:
            verdicts = [Rejection(None, "", "invented_result", "A tool's result was made up.")]
        elif not verdicts and choice.forced:
            verdicts = [Rejection(None, "", "no_call", "A tool call is required.")]
        self.verdicts = verdicts
        return reply

    @property
    def rejections(self) -> list[Rejection]:
        return [verdict for verdict in self.verdicts if isinstance(verdict, Rejection)]

    def _raw(self, call: NativeCall) -> list[RawCall]:
        raw = RawCall(call.name, call.args, NATIVE, "", Marking.TOKEN, id=call.id)
        if isinstance(call.args, str):
            raw.raw = call.args
            self._read_arguments(raw, last=call is self.ending.calls[-1])
        if not raw.args and not raw.problem and _LEAKED_ARGUMENTS.search(call.name):
            return _read_from_name(raw, self._task.catalog)
        return [raw]

    def _read_arguments(self, raw: RawCall, *, last: bool) -> None:
        if len(raw.raw) > MAX_CALL_SIZE:
            raw.problem, raw.detail = "too_large", LIMITS["too_large"]
            return
        try:
            raw.args, kinds = read_json(raw.raw)
            raw.repairs += map(Repair, kinds)
        except TooDeep as error:
            raw.problem, raw.detail = "too_deep", str(error)
        except Unreadable as error:
            if self._unsure and last:
                raw.problem = "cut_off"
            elif raw.raw.strip():
                raw.problem, raw.detail = "syntax", str(error)

    def _give_ids(self, calls: Sequence[RawCall]) -> None:
        """Keep the server's ids, which some models read, unless they fail to tell calls apart."""
        taken = {result.id for result in self._results}
        for call in calls:
            if not call.id or call.id in taken:
                call.id = new_id("call_")
            taken.add(call.id)

    def _bare_arguments(self, reply: Reply, name: str) -> list[Verdict]:
        """Take the JSON object in a reply that had to call `name` as its arguments."""
        start, end = reply.text.find("{"), reply.text.rfind("}") + 1
        if start < 0 or reply.text[:start].rstrip().endswith("["):
            return []
        raw = RawCall(name, None, BARE_JSON.name, reply.text[start:end], Marking.BARE)
        raw.marking = Marking.MARKED if self.request.constraint else raw.marking
        self._read_arguments(raw, last=True)
        raw.repairs.append(Repair("bare_arguments"))
        verdict = self._reading.checker.check(raw)
        if isinstance(verdict, Call):
            unknown = {repair.path for repair in verdict.repairs if repair.kind == "unknown_key"}
            if unknown and unknown >= {f"/{key}" for key in verdict.args}:
                return []  # It shares no key with the tool: {"error": "I cannot"}.
            around = reply.text[:start] + reply.text[end:]
            reply.text = re.sub(r"```\w*\s*```", "", around).strip()
        return [verdict] if raw.raw else []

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


def _read_from_name(call: RawCall, catalog: Catalog) -> list[RawCall]:
    """Read `add<arg_key>a</arg_key>...` or `add(a=1)`, which a server took for a name."""
    scanner = Reading(catalog, DEFAULTS, (), starts_in_reasoning=False).scanner
    scanner.finish(f"<tool_call>{call.name}</tool_call>", truncated=False)
    if len(scanner.calls) != 1 or not scanner.calls[0].args:
        holds_more = re.search(r"[={]|<arg_|\([^)]", call.name or "")
        return [replace(call, problem="syntax") if holds_more else call]
    found = scanner.calls[0]
    repair = Repair("name_held_arguments", "", call.name, found.name)
    return [replace(call, name=found.name, args=found.args, repairs=[repair, *found.repairs])]
