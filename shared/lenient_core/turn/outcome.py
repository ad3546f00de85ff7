"""Keeps the account of a turn, and makes the outcome from the reply that stands."""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import takewhile
from typing import Any

from lenient_core.conversation import Conversation
from lenient_core.events import Call, Event, Reasoning, Rejection, Retry, Text
from lenient_core.messages import InvalidCall, Outcome, Request, Task
from lenient_core.options import Options
from lenient_core.profiles.failures import Failure
from lenient_core.profiles.profile import Profile
from lenient_core.profiles.servers import Cause
from lenient_core.prompting import corrections
from lenient_core.prompting.wording import NO_ANSWER, WITHHELD
from lenient_core.reading import Verdict
from lenient_core.repair.check import new_id
from lenient_core.repair.names import clean
from lenient_core.report.overflow import Overflow
from lenient_core.report.record import Record, ToolCallError, not_run
from lenient_core.turn.choice import Choice
from lenient_core.turn.judgement import Judgement

_WARNINGS_IN_A_ROW = 2
_BREAK = "\n\n"


class Account:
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
        self._overflow = Overflow(task.catalog)
        self._judged: list[Judgement] = []
        self._after_results = False
        last = next((m for m in reversed(task.messages) if m.role == "assistant"), None)
        self._invention_streak: int = ((last and last.report) or {}).get("invention_streak", 0)
        self.notify = self._record.notify

    @property
    def has_just_invented(self) -> bool:
        """Whether to warn the model. Said more often, the warning only crowds the prompt."""
        return 0 < self._invention_streak <= _WARNINGS_IN_A_ROW

    @property
    def lead_in(self) -> str:
        """What sets new prose off from what a stream has shown already."""
        return _BREAK if self._shown else ""

    def begin(self, conversation: Conversation, remembered: Sequence[str]) -> None:
        self._after_results = bool(conversation.recent)
        for name in remembered:
            self._record.step(name, "it was needed in an earlier turn")

    def check_size(self, request: Request, instructions: str, profile: Profile) -> None:
        self._overflow.before(request, instructions, profile)

    def add(self, judged: Judgement, profile: Profile) -> None:
        self._judged.append(judged)
        if judged.failure and judged.failure.cause is not Cause.REPLY:
            return  # The model has not replied.
        said, reply = judged.transcript, judged.reply
        self._overflow.after(said.ending.usage, profile)
        invented = said.invented_from is not None
        self._invention_streak = self._invention_streak + 1 if invented else 0
        self._record.add(said, judged.mode, bool(judged.request.constraint), reply.fabricated)
        for problems in (judged.rejections, judged.ignored, reply.suspects):
            for problem in problems:
                self._record.note(problem)

    def doubted(self, judged: Judgement) -> None:
        for doubt in judged.doubts:
            self._record.doubt(doubt, [call.name for call in judged.calls])

    def stepped_down(self, name: str, failure: Failure | None) -> None:
        self._record.step(name, (failure.cause if failure else Cause.EMPTY).value)

    def retry(self, reason: str) -> None:
        self.notify(Retry(len(self._record.replies), reason))

    def refusal(self, draft: str, profile: Profile) -> ToolCallError:
        """Return the error for an answer that was a refusal before the turn began."""
        self._record.note(Rejection(None, "", "no_answer", NO_ANSWER))
        report = self._close([], profile, mode="prompt", outcome="failed")
        return ToolCallError(_no_answer(draft), report, [draft])

    def conclude(self, judged: Judgement, profile: Profile) -> Iterator[Event | Outcome]:
        failed = bool(judged.rejections)
        forced = (
            self._task.answer_tools or Choice.read(self._task.choice, self._task.catalog).forced
        )
        raising = failed and bool(self._options.on_failure == "raise" or forced)
        # A valid `delete` must not run after a broken `backup`.
        leading = takewhile(lambda verdict: isinstance(verdict, Call), judged.verdicts)
        calls = [] if raising else [call for call in leading if isinstance(call, Call)]
        left = [_withheld(verdict) for verdict in judged.verdicts[len(calls) :]]
        for rejection in left:
            if rejection.message == WITHHELD or rejection.reason == "no_answer":
                self._record.note(rejection)
        report = self._close(calls, profile, mode=judged.mode, outcome="failed" if failed else "ok")
        prose = judged.reply.text
        if failed and not calls:
            prose = _set_off(prose, self._failure(judged, report, raising=raising))
        elif self._task.answer_as_text and calls and calls[0].name in self._task.answer_tools:
            prose, calls = json.dumps(calls[0].args, ensure_ascii=False), []
        report |= not_run(left)
        text, reasoning = yield from self._rest(judged, prose, report)
        invalid = [_invalid(each) for each in left if each.name or each.raw]
        usage, extra = self._record.usage, judged.transcript.ending.extra
        yield Outcome(text, reasoning, calls, invalid, usage, report, extra)

    @property
    def _shown(self) -> str:
        return _BREAK.join(
            each.reply.text for each in self._judged if each.live and each.reply.text
        )

    def _rest(
        self, judged: Judgement, prose: str, report: dict[str, Any]
    ) -> Generator[Event, None, tuple[str, str]]:
        """Yield what a stream has yet to show, and return the whole text and reasoning.

        A stream cannot take back what it showed of other replies. The report says how much that
        is, so that later requests can leave it out.
        """
        shown, reasoning = self._shown, judged.reply.reasoning
        if not self._streaming:
            return prose, reasoning
        own = judged.reply.text if judged.live else ""
        if shown.endswith(own) and own:
            withdrawn, unsent = len(shown) - len(own), prose[len(own) :]
        elif shown.strip() == prose.strip():  # Asked, the model has said the same again.
            withdrawn, unsent = 0, ""
        else:
            unsent = _BREAK + prose if shown and prose else prose
            withdrawn = len(shown + unsent) - len(prose)
        others = [each for each in self._judged if each.live and each.reply is not judged.reply]
        thought = sum(len(each.reply.reasoning) for each in others)
        if withdrawn or thought:
            report["withdrawn"] = {"text": withdrawn, "reasoning": thought}
        if reasoning and not judged.live:
            yield Reasoning(reasoning)
        if unsent:
            yield Text(unsent)
        return shown + unsent, reasoning

    def _failure(self, judged: Judgement, report: dict[str, Any], *, raising: bool) -> str:
        first, on_failure = judged.rejections[0], self._options.on_failure
        sentence = corrections.failure(
            first, truncated=judged.truncated, after_results=self._after_results
        )
        if not raising:
            return on_failure(report) if callable(on_failure) else sentence
        said = next((each.reply.text for each in reversed(self._judged) if each.reply.text), "")
        message = _no_answer(said) if first.reason == "no_answer" else f"{sentence} {first.message}"
        raise ToolCallError(message, report, self._record.replies, self._record.usage)

    def _close(self, calls: Sequence[Call], profile: Profile, **facts: str) -> dict[str, Any]:
        return self._record.close(
            calls,
            **facts,
            provider=profile.client.provider,
            model=profile.client.model,
            catalog=self._task.catalog.fingerprint,
            invention_streak=self._invention_streak,
            learnt={fact: dict(entry) for fact, entry in profile.learnt.items()},
            **self._overflow.entry,
        )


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
