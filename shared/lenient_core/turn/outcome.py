"""Writes the report of a turn, and makes the outcome from the reply that stands."""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

from lenient_core.events import Call, Event, Reasoning, Rejection, Retry, Text
from lenient_core.guards.order import progress_for
from lenient_core.models.capabilities import Capabilities
from lenient_core.models.failures import Failure
from lenient_core.models.servers import Cause
from lenient_core.options import Options
from lenient_core.prompt import corrections, history
from lenient_core.prompt.wording import WITHHELD
from lenient_core.reply.reading import Verdict
from lenient_core.report.record import Record, ToolCallError
from lenient_core.tools.catalog import tools_of
from lenient_core.tools.check import new_id
from lenient_core.tools.names import clean
from lenient_core.turn.answers import as_json
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.not_run import not_run
from lenient_core.turn.policy import Decision
from lenient_core.turn.state import Followup, State
from lenient_core.turn.steps import Step
from lenient_core.turn.task import InvalidCall, Outcome, Task

_WARNINGS_IN_A_ROW = 2
_BREAK = "\n\n"


class Reporter:
    def __init__(
        self,
        task: Task,
        options: Options,
        trace: Callable[[Event], object] | None,
        *,
        streaming: bool,
    ) -> None:
        self._task = task
        self._options = options
        self._streaming = streaming
        self._record = Record([listener for listener in (options.on_event, trace) if listener])
        self._judged: list[Judgement] = []
        self.overflow: dict[str, Any] = {}  # the entry of that name, if there is one
        self._after_results = False
        self._progress: dict[str, Any] = {}
        last = next((m for m in reversed(task.messages) if m.role == "assistant"), None)
        self._invention_streak: int = ((last and last.report) or {}).get("invention_streak", 0)
        self.notify = self._record.notify

    @property
    def has_just_invented(self) -> bool:
        """Whether to warn the model. Said more often, the warning only crowds the prompt."""
        return 0 < self._invention_streak <= _WARNINGS_IN_A_ROW

    @property
    def has_shown(self) -> bool:
        """Whether a stream has shown any of an earlier reply."""
        return any(each.live and (each.reply.text or each.reply.reasoning) for each in self._judged)

    def begin(self, state: State, remembered: Sequence[Step]) -> None:
        self._after_results = bool(state.conversation.recent)
        self._progress = progress_for(state.guards, state.conversation)
        for step in remembered:
            self._record.step(step.name, "it was needed in an earlier turn")

    def add(self, judged: Judgement) -> None:
        self._judged.append(judged)
        if judged.failure and judged.failure.cause is not Cause.REPLY:
            return  # The model has not replied.
        said, reply = judged.transcript, judged.reply
        invented = said.invented_from is not None
        self._invention_streak = self._invention_streak + 1 if invented else 0
        self._record.add(said, judged.mode, bool(judged.request.constraint), reply.fabricated)
        for problems in (judged.rejections, judged.ignored, reply.suspects):
            for problem in problems:
                self._record.note(problem)

    def decided(self, state: State, judged: Judgement, decision: Decision) -> None:
        """Record the reply's doubts, and why another request follows or an earlier reply stands."""
        steps, failure = decision.steps if isinstance(decision, Followup) else (), judged.failure
        for step in steps:
            why = judged.cause.value if judged.cause else "the same request would fail again"
            self._record.step(step.name, why)
        for doubt in () if steps else judged.doubts:
            self._record.doubt(doubt, [call.name for call in judged.calls])
        if failure and not steps and not isinstance(decision, Exception):
            self.failed("doubt" if state.doubted else "retry", failure)
        if isinstance(decision, Followup):
            self.retry(decision.reason)

    def failed(self, request: str, failure: Failure) -> None:
        self._record.error(request, failure.error, failure.status)

    def retry(self, reason: str) -> None:
        self.notify(Retry(len(self._record.replies), reason))

    def conclude(self, judged: Judgement, state: State) -> Iterator[Event | Outcome]:
        # Beside other tools, an answer that no schema can hold is handed on, as it is unwrapped.
        in_words = bool(state.phases.answer) and judged.reasons == ["no_answer"]
        raising = bool(judged.rejections) and self._raises(in_words=in_words)
        calls = [] if raising else judged.leading_calls
        left = [_withheld(verdict) for verdict in judged.verdicts[len(calls) :]]
        report = self._close(judged, calls, left, state.can)
        prose = judged.reply.text
        if in_words and not raising:
            prose = self._words
        elif left and not calls:
            prose = _set_off(prose, self._failure(judged, report, raising=raising))
        elif self._is_answer_as_text(calls):
            tool = tools_of(self._task.catalog)[calls[0].name]
            prose, calls = as_json(calls[0], tool, judged.transcript.text), []
        text = (yield from self._rest(judged, prose, report)) if self._streaming else prose
        invalid = [_invalid(each) for each in left if each.name or each.raw]
        said, usage = judged.transcript, self._record.usage
        as_written = text == said.text and not left and len(calls) == len(said.calls)
        extra = said.ending.extra
        yield Outcome(
            text, judged.reply.reasoning, calls, invalid, usage, report, extra, as_written
        )

    def _raises(self, *, in_words: bool) -> bool:
        forced = self._task.answer_tools or self._task.choice.forced
        return self._options.on_failure == "raise" or bool(forced and not in_words)

    def _is_answer_as_text(self, calls: Sequence[Call]) -> bool:
        return bool(
            self._task.output.as_text and calls and calls[0].name in self._task.answer_tools
        )

    @property
    def _words(self) -> str:
        """The answer that the model gave before it was asked to put it into a schema."""
        answers = [each for each in self._judged if not (each.failure or each.calls)]
        return next((each.reply.text for each in answers if each.reply.text.strip()), "")

    def _rest(
        self, judged: Judgement, prose: str, report: dict[str, Any]
    ) -> Generator[Event, None, str]:
        """Yield what a stream has yet to show, and return the whole text.

        A stream cannot take back what it showed of other replies. The report says how much that
        is, so that later requests can leave it out.
        """
        live = [each.reply for each in self._judged if each.live]  # There is one with text at most.
        shown = "".join(reply.text for reply in live)
        # A later reply may say the same again, as after an error in the middle of a stream.
        goes_on = prose.startswith(shown) or shown.strip() == prose.strip()
        unsent = prose[len(shown) :] if goes_on else _BREAK * bool(prose) + prose
        withdrawn = 0 if goes_on else len(shown + unsent) - len(prose)
        thought = sum(len(reply.reasoning) for reply in live if reply is not judged.reply)
        if withdrawn or thought:
            report["withdrawn"] = {"text": withdrawn, "reasoning": thought}
            report["withdrawn"]["checksum"] = history.checksum((shown + unsent)[:withdrawn])
        if judged.reply.reasoning and not judged.live:
            yield Reasoning(judged.reply.reasoning)
        if unsent:
            yield Text(unsent)
        return shown + unsent

    def _failure(self, judged: Judgement, report: dict[str, Any], *, raising: bool) -> str:
        first, on_failure = judged.rejections[0], self._options.on_failure
        sentence = corrections.failure(
            first, truncated=judged.truncated, after_results=self._after_results
        )
        if not raising:
            return _worded(on_failure, report) if callable(on_failure) else sentence
        detail = "" if judged.only_reasoned else first.message
        message = (
            _no_answer(self._words)
            if first.reason == "no_answer"
            else f"{sentence} {detail}".strip()
        )
        raise ToolCallError(message, report, self._record.replies, self._record.spent)

    def _close(
        self, judged: Judgement, calls: Sequence[Call], left: Sequence[Rejection], can: Capabilities
    ) -> dict[str, Any]:
        for rejection in left:
            if not any(rejection is each for seen in self._judged for each in seen.verdicts):
                self._record.note(rejection)
        own = (each for each in self._judged if each.request.fallback == judged.request.fallback)
        first = next((each for each in own if each.transcript.ending.usage), judged)
        self._record.count(first.transcript.ending.usage, judged.transcript.ending.usage)
        tools = {*self._task.catalog} - {*self._task.answer_tools}
        rare = {
            "progress": self._progress,
            "not_run": not_run(self._judged, judged, left, tools),
            # Within the tool loop, the reasoning goes back in the tags that it stood in.
            "think_tags": calls and judged.reply.reasoning and "</think>" in judged.transcript.text,
        }
        return self._record.close(
            calls,
            **{key: value for key, value in rare.items() if value},
            store=self._options.store_transcript,
            mode=judged.mode,
            outcome="failed" if left else "ok",
            provider=can.client.provider,
            model=can.client.model,
            catalog=self._task.catalog.fingerprint,
            invention_streak=self._invention_streak,
            learnt={fact: dict(entry) for fact, entry in can.learnt.items()},
            **self.overflow,
        )


def _worded(on_failure: Callable[[dict[str, Any]], str], report: dict[str, Any]) -> str:
    if not isinstance(sentence := on_failure(report), str):
        raise TypeError(f"on_failure must return the text that the user sees, not {sentence!r}.")
    return sentence


def _set_off(before: str, after: str) -> str:
    return before + _BREAK + after if before and after else before + after


def _no_answer(said: str) -> str:
    return f"The model gave no whole answer to put into the schema. It said: {said.strip()[:300]!r}"


def _withheld(verdict: Verdict) -> Rejection:
    if isinstance(verdict, Rejection):
        return verdict
    return Rejection(verdict.name, "", "withheld", WITHHELD, verdict.args)


def _invalid(rejection: Rejection) -> InvalidCall:
    arguments = "" if rejection.args is None else json.dumps(rejection.args, default=str)
    name = clean(rejection.name or "") or "unknown"
    return InvalidCall(new_id(), name, arguments, rejection.message)
