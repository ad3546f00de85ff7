"""Decides what follows a reply: a pure function over a list of rungs.

A rung returns a decision, or None to leave it to the next. If none decides, the reply stands.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from lenient_core.events import Rejection
from lenient_core.profiles.servers import Cause
from lenient_core.prompting.wording import NO_ANSWER
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.step_down import Leeway, Shape, Step, next_step

UNCLEAR = "unclear"  # the doubt about a reply that may or may not have made its call

_MOST_QUESTIONS = 2
# A constraint would force the very call that was stopped for one of these reasons.
_NEVER_FORCED = {"unknown_tool", "forbidden_key", "not_exact", "quoted", "withheld"}


@dataclass(frozen=True, slots=True)
class Rules:
    max_retries: int = 2
    frontier: bool = False
    forced: bool = False  # no reply is free to be prose
    answer_tools: tuple[str, ...] = ()  # only if the answer has a phase of its own
    leeway: Leeway = field(default_factory=Leeway)


@dataclass(frozen=True, slots=True)
class State:
    """All that the next request depends on, beside the task and the model."""

    shape: Shape = field(default_factory=Shape)
    first_error: Exception | None = None  # since the last reply
    retries: int = 0
    questions: int = 0
    may_constrain: bool = True
    call_expected: bool = False  # a call has been lost, so silence is no answer
    rejected: Judgement | None = None  # the reply that the next request corrects
    doubted: Judgement | None = None  # the reply that the next request asks about
    draft: str | None = None  # the answer that the next request puts into a schema


@dataclass(frozen=True, slots=True)
class Again:
    state: State
    reason: str
    step: Step | None = None


@dataclass(frozen=True, slots=True)
class Stand:
    judgement: Judgement


@dataclass(frozen=True, slots=True)
class Raise:
    error: Exception


Decision = Again | Stand | Raise


def _step_down(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    """Send a plainer request if this one was refused, or its reply lost."""
    failure = judged.failure
    cause = failure.cause if failure else Cause.EMPTY if judged.empty else None
    if cause is None or (rules.frontier and cause in (Cause.EMPTY, Cause.UNKNOWN)):
        return None
    if not (step := next_step(state.shape, judged.request, cause, rules.leeway)):
        return None
    state = replace(
        state,
        shape=step.applied(state.shape),
        first_error=state.first_error or (failure.error if failure else None),
        call_expected=state.call_expected or cause is Cause.REPLY or bool(judged.rejections),
    )
    return Again(state, "emptied" if cause in (Cause.EMPTY, Cause.REPLY) else "refused", step)


def _keep_first(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    """After a question, the first reply stands if the second is unusable, or only says no."""
    first = state.doubted
    if first is None or state.draft is not None:
        return None
    doubted = {call.name for call in first.calls}
    if any(
        r.name and r.name not in doubted and r.reason != "unknown_tool" for r in judged.rejections
    ):
        return None  # The model has turned to another tool, and so has given the first reply up.
    says_no = not judged.calls and all(doubt.guard == UNCLEAR for doubt in first.doubts)
    if judged.failure or judged.rejections or judged.empty or says_no:
        return _structure(state, first, rules) or Stand(first)
    return None


def _give_up(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    """The plainest request has failed too. The caller gets what the bare model would have got."""
    if judged.failure is None:
        return None
    unrelated = judged.failure.cause is Cause.OTHER
    return Raise(judged.failure.error if unrelated else state.first_error or judged.failure.error)


def _question(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    """Put the doubts to the model. Its reply stands, unless that makes a call with a new fault."""
    if not judged.doubts or rules.forced or not rules.max_retries:
        return None
    if state.doubted:
        asked = {doubt.guard for doubt in state.doubted.doubts}
        is_new = asked.isdisjoint(doubt.guard for doubt in judged.doubts)
        if not (is_new and judged.calls) or state.questions == _MOST_QUESTIONS:
            return None
    state = replace(state, first_error=None, rejected=None, doubted=judged)
    return Again(replace(state, questions=state.questions + 1), "doubt")


def _structure(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    """The model has answered; have it put that into the schema. A refusal never becomes data."""
    if not rules.answer_tools or judged.calls:
        return None
    answering = state.draft is not None
    if not answering and any(each.name not in rules.answer_tools for each in judged.verdicts):
        return None
    if judged.declines or (judged.cut and not answering):
        return _no_answer(judged)
    if answering:
        return None
    draft = judged.reply.text.strip()
    rejected = judged if judged.rejections else None
    return Again(replace(state, first_error=None, rejected=rejected, draft=draft), "structure")


def _retry(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    reasons = [rejection.reason for rejection in judged.rejections]
    if judged.declines and reasons == ["no_call"]:
        return _no_answer(judged)
    if not reasons or state.retries == rules.max_retries:
        return None
    safe = _NEVER_FORCED.isdisjoint(reasons) and not judged.declines
    state = replace(
        state,
        first_error=None,
        retries=state.retries + 1,
        may_constrain=state.may_constrain and safe,
        call_expected=True,
        rejected=judged,
    )
    return Again(state, reasons[0])


def _no_answer(judged: Judgement) -> Stand:
    return Stand(replace(judged, verdicts=[Rejection(None, "", "no_answer", NO_ANSWER)]))


RUNGS: tuple[Callable[[State, Judgement, Rules], Decision | None], ...] = (
    _step_down,
    _keep_first,
    _give_up,
    _question,
    _structure,
    _retry,
)


def decide(state: State, judged: Judgement, rules: Rules) -> Decision:
    decisions = (rung(state, judged, rules) for rung in RUNGS)
    return next(filter(None, decisions), Stand(judged))
