"""The policy alone: no adapter and no server."""

from dataclasses import replace

import pytest

from lenient_core.events import Call, Doubt, Rejection
from lenient_core.messages import Message
from lenient_core.models.failures import Failure
from lenient_core.models.servers import Cause
from lenient_core.reply.reading import Reply
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.policy import Raise, Rules, Stand, State, decide
from lenient_core.turn.task import Request

CALL = Call("1", "add", {}, "native", [])
MESSAGES = [Message("system", "Hi."), Message("user", "Go.")]


def judged(*verdicts, text="", native=True, **facts):
    request = Request(MESSAGES, tools=("add",) if native else None)
    return Judgement(request, Reply(text, "", [], [], [], 0), verdicts, **facts)


def test_a_sound_reply_stands():
    assert decide(State(), judged(CALL), Rules()) == Stand(judged(CALL))


@pytest.mark.parametrize(("reason", "constrained"), [("syntax", True), ("unknown_tool", False)])
def test_a_rejection_is_retried_until_the_retries_are_spent(reason, constrained):
    reply, rules = judged(Rejection("add", "", reason)), Rules(max_retries=1)
    again = decide(State(), reply, rules)
    assert (again.reason, again.state.may_constrain) == (reason, constrained)
    assert decide(again.state, reply, rules) == Stand(reply)


def test_a_refusal_leads_down_the_steps_and_ends_in_the_first_error():
    state, steps, errors = State(), [], []
    while True:
        errors.append(OSError(len(errors)))
        reply = judged(native=state.shape.native, failure=Failure(errors[-1], Cause.UNKNOWN, 500))
        if isinstance(decision := decide(state, reply, Rules()), Raise):
            break
        state, steps = decision.state, [*steps, [step.name for step in decision.steps]]
    assert steps == [["prompt_mode"], ["neutral_form", "no_system_role", "json_only"]]
    assert decision.error is errors[0]


def test_a_doubt_is_asked_once_and_the_first_reply_is_kept_in_reserve():
    first = judged(CALL, questions=[Doubt("repeats", "?")])
    state = decide(State(), first, Rules()).state
    assert decide(state, replace(first), Rules()) == Stand(first)
    assert decide(state, judged(text="Done."), Rules()) == Stand(judged(text="Done."))
    assert decide(state, judged(Rejection("add", "", "syntax")), Rules()) == Stand(first)
    assert decide(State(), first, Rules(max_retries=0)) == Stand(first)


def test_only_a_whole_answer_goes_into_the_schema():
    rules = Rules(answer_tools=("Person",), two_phases=True)
    assert decide(State(), judged(text="Ada."), rules).state.draft == "Ada."
    standing = decide(State(), judged(text="Ad", cut=True), rules).judgement
    assert [each.reason for each in standing.rejections] == ["no_answer"]
