"""One turn, as a generator with no I/O.

It yields each `Attempt` for a driver to carry out, the text that the user may see, and last the
`Outcome`. The cheapest fix comes first: local repair, a corrective retry, a constrained retry, and
then the fallback model.
"""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from lenient_core.events import Call, Event, Reasoning, Rejection, Retry, Text
from lenient_core.messages import InvalidCall, Outcome, Request, Task
from lenient_core.options import Options
from lenient_core.prompting import corrections
from lenient_core.prompting.corrections import Setback
from lenient_core.reading import Context, Reply
from lenient_core.repair.catalog import tools_of
from lenient_core.repair.check import new_id
from lenient_core.repair.names import clean
from lenient_core.repair.schema import Json
from lenient_core.report.record import Record, ToolCallError
from lenient_core.turn import server_errors
from lenient_core.turn.attempt import Attempt
from lenient_core.turn.choice import Choice, call_schema, tool_to_constrain
from lenient_core.turn.models import Memo, Model
from lenient_core.turn.requests import Composer

Step = Attempt | Event | Outcome

_DIRECTIVES_IN_A_ROW = 2
_WITHHELD = "Another call in the same reply was rejected."
# A constraint would force the very call that was stopped for these reasons.
_GATED = {"unknown_tool", "forbidden_key", "not_exact", "quoted"}


@dataclass(slots=True)
class _Answer:
    attempt: Attempt
    reply: Reply
    model: Model

    @property
    def mode(self) -> str:
        return "native" if self.attempt.request.native_tools else "prompt"


class Turn:
    def __init__(
        self,
        task: Task,
        options: Options,
        models: Sequence[Callable[[], Model]],
        memo: Memo,
        *,
        streaming: bool,
    ) -> None:
        """`models` describe the wrapped model and any fallback, which can take a request."""
        self._task = task
        self._options = options
        self._models = models
        self._memo = memo
        self._streaming = streaming
        self._choice = Choice.read(task.choice, task.catalog)
        self._record = Record(options.on_event)
        self._live = streaming and not (options.hold_text or self._choice.forced)
        self._shown = ""  # the prose of earlier attempts, which a stream cannot take back
        self._call_owed = False
        last = next((m for m in reversed(task.messages) if m.role == "assistant"), None)
        self._invention_streak = ((last and last.report) or {}).get("invention_streak", 0)

    def plain_request(self) -> Request | None:
        """Return the request to pass straight through, if no tool may be called."""
        if self._choice.allowed:
            return None
        composer = self._composer(0)
        offered = self._task.server_tools and not len(self._task.catalog)
        return Request(composer.conversation(native=composer.native), False, offered, {})

    def __iter__(self) -> Iterator[Step]:
        for index in range(len(self._models)):
            if index:
                self._record.notify(Retry(len(self._record.replies), "fallback"))
            answer = yield from self._climb(self._composer(index))
            if not answer.attempt.rejections:
                break
        yield from self._conclude(answer)

    def _composer(self, index: int) -> Composer:
        model = self._models[index]()
        return Composer(self._task, self._choice, self._options, model, self._memo, bool(index))

    def _climb(self, composer: Composer) -> Generator[Step, None, _Answer]:
        """Ask one model until it gives a usable reply, or its retries are spent."""
        options, retries = self._options, 0
        may_constrain = options.constrain and not self._task.response_format
        schema, setback = self._schema(None, composer) if may_constrain else None, None
        while True:
            schema = None if composer.has_refused("constraint") else schema
            attempt = self._attempt(composer, setback, schema)
            yield attempt
            if attempt.error:
                # Neither refusal can happen twice, which bounds the requests that are free.
                if self._is_refusal_of_tools(attempt, composer):
                    continue
                if self._is_refusal_of_constraint(attempt, composer):
                    schema, may_constrain = None, False
                    continue
                attempt.recover(server_errors.unparsed_reply(attempt.error))
            answer = yield from self._judge(attempt, composer, setback)
            if attempt.is_empty and attempt.request.native_tools and not composer.model.is_frontier:
                self._record.notify(Retry(len(self._record.replies), "emptied"))
                composer.native = False
                continue
            if not attempt.rejections or retries == options.max_retries:
                return answer
            retries += 1
            self._record.notify(Retry(len(self._record.replies), attempt.rejections[0].reason))
            setback = Setback(attempt.verdicts, answer.reply.text, attempt.truncated, retries > 1)
            may_constrain &= _GATED.isdisjoint(each.reason for each in attempt.rejections)
            schema = self._schema(attempt, composer) if may_constrain else None

    def _attempt(self, composer: Composer, setback: Setback | None, schema: Json | None) -> Attempt:
        directive = 0 < self._invention_streak <= _DIRECTIVES_IN_A_ROW
        request, correction = composer.request(setback, schema, directive=directive)
        options = self._options
        if request.constraint:
            options = options.model_copy(update={"unmarked": True, "starts_in_reasoning": False})
        elif self._task.response_format or (
            options.unmarked == "auto" and composer.model.is_frontier
        ):
            options = options.model_copy(update={"unmarked": False})
        earlier, choice = setback.verdicts if setback else (), self._choice
        context = Context(
            composer.results,
            confirming=any(isinstance(v, Rejection) and v.reason == "quoted" for v in earlier),
            constrained=bool(request.constraint),
            only_tool=choice.allowed[0] if choice.forced and len(choice.allowed) == 1 else None,
        )
        return Attempt(
            request,
            self._task,
            options,
            context,
            correction=correction,
            live=self._live and not request.constraint,
            separator="\n\n" if self._shown else "",
            may_hang_up=self._streaming and not request.native_tools,
            notify=self._record.notify,
        )

    def _schema(self, failed: Attempt | None, composer: Composer) -> Json | None:
        """Return what to constrain the next request to, in the few cases where that is safe."""
        task, choice = self._task, self._choice
        if task.schema_output:
            return tools_of(task.catalog)[choice.allowed[0]].schema.node
        if failed is None:
            return None
        if choice.forced:
            names = {name: composer.names[name] for name in choice.allowed}
            return call_schema(task.catalog, names, count=None if task.parallel else 1)
        name = tool_to_constrain(failed.verdicts, failed.names_written, composer.names)
        if name is None or failed.truncated:
            return None
        return call_schema(task.catalog, {name: composer.names[name]}, count=len(failed.verdicts))

    def _is_refusal_of_tools(self, attempt: Attempt, composer: Composer) -> bool:
        assert attempt.error
        may_change = self._options.tool_mode == "auto" and attempt.request.native_tools
        if not may_change or not server_errors.refuses_tools(attempt.error):
            return False
        composer.note_refusal("tools")
        composer.native = False
        return True

    @staticmethod
    def _is_refusal_of_constraint(attempt: Attempt, composer: Composer) -> bool:
        assert attempt.error
        if not attempt.request.constraint or not server_errors.refuses_constraint(attempt.error):
            return False
        if not server_errors.refuses_one_schema(attempt.error):
            composer.note_refusal("constraint")
        return True

    def _judge(
        self, attempt: Attempt, composer: Composer, setback: Setback | None
    ) -> Generator[Step, None, _Answer]:
        yield from attempt.finish(signal_expected=composer.model.api is not None)
        reply = attempt.judge(self._choice, call_owed=self._call_owed)
        self._call_owed |= bool(attempt.rejections)
        answer = _Answer(attempt, reply, composer.model)
        self._record.add(attempt, answer.reply, answer.mode)
        self._invention_streak = self._invention_streak + 1 if answer.reply.fabricated else 0
        self._shown += attempt.shown
        return answer

    def _conclude(self, answer: _Answer) -> Iterator[Step]:
        attempt, reply, on_failure = answer.attempt, answer.reply, self._options.on_failure
        failed = bool(attempt.rejections)
        raising = failed and (on_failure == "raise" or self._choice.forced)
        # A valid `delete` must not run after a broken `backup`.
        leading = takewhile(lambda verdict: isinstance(verdict, Call), attempt.verdicts)
        calls = [] if raising else [call for call in leading if isinstance(call, Call)]
        left = attempt.verdicts[len(calls) :]
        for verdict in left:
            if isinstance(verdict, Call):
                self._record.note(Rejection(verdict.name, "", "withheld", _WITHHELD, verdict.args))
        report = self._record.close(
            calls,
            mode=answer.mode,
            outcome="failed" if failed else "ok",
            provider=answer.model.provider,
            model=answer.model.name,
            catalog=self._task.catalog.fingerprint,
            invention_streak=self._invention_streak,
        )
        sentence = ""
        if failed and not calls:
            first = attempt.rejections[0]
            sentence = corrections.failure(first, truncated=attempt.truncated)
            if raising:
                raise ToolCallError(f"{sentence} {first.message}", report, self._record.replies)
            sentence = on_failure(report) if callable(on_failure) else sentence
        # A stream has shown the prose of every live attempt; a whole reply has only the last one's.
        unsent = _set_off("" if attempt.live else reply.text, sentence)
        text = _set_off(self._shown, unsent)
        if self._streaming and reply.reasoning and not attempt.live:
            yield Reasoning(reply.reasoning)
        if self._streaming and unsent:
            yield Text(text[len(self._shown) :])
        invalid = [_invalid(v) for v in left if v.name or getattr(v, "raw", "")]
        usage, extra = self._record.usage, attempt.ending.extra
        yield Outcome(text, reply.reasoning, calls, invalid, usage, report, extra)


def _set_off(before: str, after: str) -> str:
    return f"{before}\n\n{after}" if before and after else before + after


def _invalid(verdict: Call | Rejection) -> InvalidCall:
    error = verdict.message if isinstance(verdict, Rejection) else _WITHHELD
    arguments = "" if verdict.args is None else json.dumps(verdict.args)
    return InvalidCall(new_id(), clean(verdict.name or "") or "unknown", arguments, error)
