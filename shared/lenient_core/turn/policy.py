"""Decides what follows a reply: a pure function over a list of rungs.

A rung returns the next request, the reply that stands or the error to raise; or None, to leave the
decision to the next rung. If none decides, the reply stands.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from lenient_core.models.servers import Cause
from lenient_core.prompt.corrections import Corrector
from lenient_core.turn.context.estimate import tokens_of
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.state import Followup, State
from lenient_core.turn.steps import NO_CONSTRAINT, PROMPT_MODE, Step, next_step, plainest

Decision = Followup | Judgement | Exception
Rung = Callable[[State, Judgement], Decision | None]

_MOST_QUESTIONS = _MOST_GUESSES = 2
_MOST_HALVINGS = 3
_MOST_OTHER_REQUESTS = 18  # Each rung has its own limit. This one holds if a rung forgets it.
_BLANKS = 16
# A constraint would force the very call that was stopped for one of these reasons.
_NEVER_FORCED = {"unknown_tool", "forbidden_key", "not_exact", "quoted", "withheld"}
_FAULTS_OF_FORM = {"syntax", "invalid_arguments", "definition_echo"}


def _accept_refusal(state: State, judged: Judgement) -> Decision | None:
    """A refusal or a content filter is never asked round."""
    return state.doubted or judged if judged.settled and not judged.verdicts else None


def _step_down(state: State, judged: Judgement) -> Decision | None:
    """Send a plainer request if this one was refused, or its reply lost."""
    cause = judged.cause
    if cause is None or (state.can.clear_errors and cause in (Cause.EMPTY, Cause.UNKNOWN)):
        return None
    if not (steps := _steps(state, judged, cause)):
        return None
    reason = "emptied" if cause in (Cause.EMPTY, Cause.REPLY) else "refused"
    is_lost = cause is Cause.REPLY or bool(judged.rejections)
    return Followup("step", reason, judged, steps=steps, expects_call=is_lost)


def _steps(state: State, judged: Judgement, cause: Cause) -> tuple[Step, ...]:
    """An error of unknown wording earns the next step, and then all the others at once."""
    guesses = 1 + sum(each.after.cause is Cause.UNKNOWN for each in state.followups if each.steps)
    if cause is not Cause.UNKNOWN or guesses < _MOST_GUESSES:
        return tuple(filter(None, [next_step(state.can, judged.request, cause)]))
    # Only a crash may be the server's parser, which a grammar gets round.
    crashed = judged.failure and judged.failure.outage
    can = state.can.patched({} if crashed else {"own_constraints": False})
    return plainest(can, judged.request) if guesses == _MOST_GUESSES else ()


def _fit_again(state: State, judged: Judgement) -> Decision | None:
    """Go back from a context size of ours that has crashed, or halve a prompt that was too long."""
    request = judged.request
    if judged.cause is Cause.CRASH and request.context_size:
        return Followup("step", "refused", judged, steps=(Step("smaller_context"),))
    if judged.cause is not Cause.OVERFLOW or not judged.failure:
        return None
    overflow, sent = state.options.overflow, sum(map(tokens_of, request.messages))
    # Ollama drops the question, and then the template misses it. No agent compacts on that error.
    is_ours = overflow == "shorten" or (
        overflow == "auto" and judged.failure.outage and state.can.trims_silently
    )
    tries = [each.after.request for each in state.followups if each.after.cause is Cause.OVERFLOW]
    has_shrunk = not tries or sent < sum(map(tokens_of, tries[-1].messages))
    if not (is_ours and has_shrunk and state.conversation.results) or len(tries) == _MOST_HALVINGS:
        return None
    return Followup("step", "refused", judged, steps=(Step("shorter", {"most_tokens": sent // 2}),))


def _keep_first(state: State, judged: Judgement) -> Decision | None:
    """After a question, the first reply stands if the second is unusable, or only says no."""
    if (first := state.doubted) is None:
        return None
    # A model that turns to another tool has given the first reply up. A made-up tool is weaker
    # evidence: it counts only against a doubted call, and while it can be corrected.
    may_retry = state.count("retry") < state.options.max_retries
    any_name_counts = bool(first.calls) and may_retry
    tried = {r.name for r in judged.rejections if any_name_counts or r.reason != "unknown_tool"}
    if tried - {None, *(call.name for call in first.calls)} and (first.calls or may_retry):
        return None
    says_no = first.wants_a_call and not judged.calls
    if any((judged.failure, judged.rejections, judged.empty, says_no)):
        return _format(state, first) or first
    return None


def _give_up(state: State, judged: Judgement) -> Decision | None:
    """The plainest request has failed too. The caller gets what the bare model would have got."""
    if judged.failure is None:
        return None
    if state.rejected and state.rejected.leading_calls:
        return state.rejected
    unrelated = judged.failure.cause in (Cause.OTHER, Cause.CRASH, Cause.OVERFLOW)
    return judged.failure.error if unrelated else state.first_error or judged.failure.error


def _question(state: State, judged: Judgement) -> Decision | None:
    """Put the doubts to the model. Its reply stands, unless that makes a call with a new fault."""
    if not judged.questions or not state.options.max_retries:
        return None
    if state.doubted:
        asked = [doubt.source for doubt in state.doubted.questions]
        new = [doubt for doubt in judged.questions if doubt.source not in asked]
        if not (new and judged.calls) or state.count("question") == _MOST_QUESTIONS:
            return None
        judged = replace(judged, questions=new)
    doubts, of_calls = [doubt.message for doubt in judged.questions], bool(judged.calls)
    return Followup(
        "question",
        "doubt",
        judged,
        lambda say: say.question(doubts, of_calls=of_calls),
        calls=_announced(state, judged),
    )


def _announced(state: State, judged: Judgement) -> tuple[str, int] | None:
    """A model that was shown its calls in words makes the next one so too: "I will use find."

    A grammar then gets its arguments, if the tool only reads.
    """
    if not (state.can.family.copies_calls and judged.wants_a_call) or judged.request.native_tools:
        return None
    said = re.findall(r"[\w-]+", judged.reply.text)
    named = [tool for name, tool in state.conversation.tools.items() if name in said]
    return (named[0].name, 1) if len(named) == 1 and named[0].read_only else None


def _format(state: State, judged: Judgement) -> Decision | None:
    """The model has answered in its own words; have it put them into the schema."""
    if not state.phases.answer or judged.calls or judged.only_reasoned:
        return None
    if any(each.name not in state.task.answer_tools for each in judged.verdicts):
        return None
    if judged.cut:
        return judged.without_answer()
    note = _correction(judged, state.count("retry")) if judged.rejections else None
    return Followup("format", "structure", judged, note, formats=True)


def _without_reasoning(state: State, judged: Judgement) -> Decision | None:
    """Reasoning has used up the token limit. Asked in the same way, it would do so again."""
    can = state.can
    if not (
        judged.only_reasoned and can.may_reason and can.reasoning_off and state.options.max_retries
    ):
        return None
    step = Step("no_reasoning", {"may_reason": False})
    return Followup("step", "cut_off", judged, steps=(step,))


def _retry(state: State, judged: Judgement) -> Decision | None:
    reasons, retries = judged.reasons, state.count("retry")
    if not reasons or reasons == ["no_answer"] or judged.only_reasoned or judged.filtered:
        return None  # Asked again, the model would say the same, or reason for as long.
    if judged.may_pass and state.rejected and _sent(state.rejected) == _sent(judged):
        return None  # The model insists.
    is_ours_to_format = state.task.answer_tools and not (
        state.can.holds_format or state.phases.goal
    )
    only_talks = reasons == ["no_call"] and bool(is_ours_to_format)
    if retries >= state.options.max_retries:
        return judged.without_answer() if only_talks and state.phases.formatting else None
    return Followup(
        "retry",
        reasons[0],
        judged,
        _correction(judged, retries + 1),
        steps=_ways_round(state, judged),
        calls=_plainly_chosen(judged),
        frees=not _NEVER_FORCED.isdisjoint(reasons),
        expects_call=True,
        formats=only_talks and not state.phases.formatting,  # The words may be a refusal.
    )


def _ways_round(state: State, judged: Judgement) -> tuple[Step, ...]:
    """Return the steps without which a retry would fail in the same way."""
    request, text, can = judged.request, judged.transcript.text, state.can
    if request.constraint and judged.cut and text[-_BLANKS:].isspace() and len(text) >= _BLANKS:
        return (NO_CONSTRAINT,)  # A grammar allows blanks without end.
    # A server's parser that has lost the same argument twice will do so again.
    again = state.rejected and state.rejected.transcript.calls and judged.transcript.calls
    is_stuck = again and state.rejected and _faults(state.rejected) == _faults(judged)
    is_lost = is_stuck and "missing_argument" in judged.reasons and request.native_tools
    return (PROMPT_MODE,) if is_lost and not (can.stays_native or can.calls_natively) else ()


def _faults(judged: Judgement) -> list[object]:
    return [(each.name, each.reason) for each in judged.rejections]


def _correction(judged: Judgement, retries: int) -> Callable[[Corrector], str]:
    verdicts, truncated = judged.verdicts, judged.truncated
    return lambda say: say.correction(verdicts, truncated=truncated, repeated=retries > 1)


def _plainly_chosen(judged: Judgement) -> tuple[str, int] | None:
    """Return the one tool and the number of its calls, if only their form was wrong."""
    name, *others = {verdict.name for verdict in judged.attempted}
    is_plain = name and not others and judged.exact_names and not judged.truncated
    only_form = _FAULTS_OF_FORM.issuperset(judged.reasons)
    return (str(name), len(judged.attempted)) if is_plain and only_form else None


def _sent(judged: Judgement) -> list[object]:
    return [(each.name, each.args) for each in judged.rejections]


_REFUSALS = (_accept_refusal, _step_down, _fit_again)
WORK = (*_REFUSALS, _keep_first, _give_up, _question, _format, _without_reasoning, _retry)
FORMATTING = (*_REFUSALS, _give_up, _without_reasoning, _retry)


def what_follows(state: State, judged: Judgement) -> Decision:
    rungs: tuple[Rung, ...] = FORMATTING if state.phases.formatting else WORK
    decisions = (rung(state, judged) for rung in rungs)
    is_spent = len(state.followups) >= state.options.max_retries + _MOST_OTHER_REQUESTS
    possible = (
        each
        for each in decisions
        if each is not None and not (is_spent and isinstance(each, Followup))
    )
    return next(possible, judged)
