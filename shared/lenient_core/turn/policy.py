"""Decides what follows a reply: a pure function over a list of rungs.

A rung returns a decision, or None to leave it to the next. If none decides, the reply stands.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from lenient_core.models.servers import Cause
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.step_down import Leeway, Shape, Step, next_step, plainest

_MOST_QUESTIONS = _MOST_GUESSES = 2
# A constraint would force the very call that was stopped for one of these reasons.
_NEVER_FORCED = {"unknown_tool", "forbidden_key", "not_exact", "quoted", "withheld"}


@dataclass(frozen=True, slots=True)
class Rules:
    max_retries: int = 2
    frontier: bool = False
    answer_tools: tuple[str, ...] = ()  # the schemas of a structured answer
    two_phases: bool = False  # there are other tools, so prose is no fault
    leeway: Leeway = field(default_factory=Leeway)


@dataclass(frozen=True, slots=True)
class State:
    """All that the next request depends on, beside the task and the model."""

    shape: Shape = field(default_factory=Shape)
    first_error: Exception | None = None  # since the last reply
    retries: int = 0
    questions: int = 0
    guesses: int = 0  # plainer requests after errors of unknown wording
    may_constrain: bool = True
    call_expected: bool = False  # a call has been lost, so silence is no answer
    rejected: Judgement | None = None  # the reply that the next request corrects
    doubted: Judgement | None = None  # the reply that the next request asks about
    draft: str | None = None  # the answer that the next request puts into a schema


@dataclass(frozen=True, slots=True)
class Again:
    state: State
    reason: str
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True, slots=True)
class Stand:
    judgement: Judgement


@dataclass(frozen=True, slots=True)
class Raise:
    error: Exception


Decision = Again | Stand | Raise


def _accept_refusal(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    """A refusal or a content filter is never asked round."""
    return Stand(state.doubted or judged) if judged.settled and not judged.verdicts else None


def _step_down(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    """Send a plainer request if this one was refused, or its reply lost."""
    failure = judged.failure
    cause = failure.cause if failure else Cause.EMPTY if judged.empty else None
    if cause is None or (rules.frontier and cause in (Cause.EMPTY, Cause.UNKNOWN)):
        return None
    guesses = state.guesses + (cause is Cause.UNKNOWN)
    steps = _steps(state.shape, judged, cause, guesses, rules.leeway)
    if not steps:
        return None
    state = replace(
        state,
        shape=state.shape.after(steps),
        guesses=guesses,
        first_error=state.first_error or (failure.error if failure else None),
        call_expected=state.call_expected or cause is Cause.REPLY or bool(judged.rejections),
    )
    return Again(state, "emptied" if cause in (Cause.EMPTY, Cause.REPLY) else "refused", steps)


def _steps(
    shape: Shape, judged: Judgement, cause: Cause, guesses: int, leeway: Leeway
) -> tuple[Step, ...]:
    if cause is not Cause.UNKNOWN or guesses < _MOST_GUESSES:
        return tuple(filter(None, [next_step(shape, judged.request, cause, leeway)]))
    # Only a crash may be the server's parser, which a grammar gets round.
    crashed = bool(judged.failure and judged.failure.outage)
    leeway = replace(leeway, grammar=leeway.grammar and crashed)
    return plainest(shape, judged.request, leeway) if guesses == _MOST_GUESSES else ()


def _keep_first(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    """After a question, the first reply stands if the second is unusable, or only says no."""
    first = state.doubted
    if first is None or state.draft is not None:
        return None
    # A model that turns to another tool has given the first reply up. A made-up tool is weaker
    # evidence: it counts only against a doubted call, and while it can be corrected.
    may_retry = state.retries < rules.max_retries
    any_name_counts = bool(first.calls) and may_retry
    tried = {r.name for r in judged.rejections if any_name_counts or r.reason != "unknown_tool"}
    if tried - {None, *(call.name for call in first.calls)} and (first.calls or may_retry):
        return None
    says_no = first.wants_a_call and not judged.calls
    if any((judged.failure, judged.rejections, judged.empty, says_no)):
        return _structure(state, first, rules) or Stand(first)
    return None


def _give_up(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    """The plainest request has failed too. The caller gets what the bare model would have got."""
    if judged.failure is None:
        return None
    if state.rejected and state.rejected.leading_calls:
        return Stand(state.rejected)
    unrelated = judged.failure.cause is Cause.OTHER
    return Raise(judged.failure.error if unrelated else state.first_error or judged.failure.error)


def _question(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    """Put the doubts to the model. Its reply stands, unless that makes a call with a new fault."""
    if not judged.questions or not rules.max_retries:
        return None
    if state.doubted:
        asked = [(doubt.guard, doubt.source) for doubt in state.doubted.questions]
        new = [doubt for doubt in judged.questions if (doubt.guard, doubt.source) not in asked]
        if not (new and judged.calls) or state.questions == _MOST_QUESTIONS:
            return None
        judged = replace(judged, questions=new)
    state = replace(state, first_error=None, rejected=None, doubted=judged)
    return Again(replace(state, questions=state.questions + 1), "doubt")


def _structure(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    """The model has answered in its own words; have it put them into the schema."""
    if not rules.two_phases or judged.calls or judged.only_reasoned or state.draft is not None:
        return None
    if any(each.name not in rules.answer_tools for each in judged.verdicts):
        return None
    if judged.cut:
        return Stand(judged.without_answer())
    draft = judged.reply.text.strip()
    rejected = judged if judged.rejections else None
    return Again(replace(state, first_error=None, rejected=rejected, draft=draft), "structure")


def _retry(state: State, judged: Judgement, rules: Rules) -> Decision | None:
    reasons = judged.reasons
    if not reasons or reasons == ["no_answer"] or judged.only_reasoned or judged.filtered:
        return None  # Asked again, the model would say the same, or reason for as long.
    if judged.may_pass and state.rejected and _sent(state.rejected) == _sent(judged):
        return None  # The model insists.
    only_talks = reasons == ["no_call"] and bool(rules.answer_tools)
    if state.retries == rules.max_retries:
        return Stand(judged.without_answer()) if only_talks and state.draft is not None else None
    if only_talks and state.draft is None:  # The words may be a refusal: see `_structure`.
        state = replace(state, draft=judged.reply.text.strip())
    state = replace(
        state,
        first_error=None,
        retries=state.retries + 1,
        may_constrain=state.may_constrain and _NEVER_FORCED.isdisjoint(reasons),
        call_expected=True,
        rejected=judged,
    )
    return Again(state, reasons[0])


def _sent(judged: Judgement) -> list[object]:
    return [(each.name, each.args) for each in judged.rejections]


RUNGS: tuple[Callable[[State, Judgement, Rules], Decision | None], ...] = (
    _accept_refusal,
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
