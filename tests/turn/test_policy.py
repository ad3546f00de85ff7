"""The policy alone: no adapter and no server."""

import pytest

from lenient_core import Catalog, Options
from lenient_core.api import Binding, Choice, Client, Message, Request, Task, protocols
from lenient_core.events import Call, Doubt, Rejection
from lenient_core.models.failures import Failure
from lenient_core.models.servers import Cause
from lenient_core.models.sources import capabilities_of
from lenient_core.reply.reading import Reply
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.policy import what_follows
from lenient_core.turn.state import State

CALL = Call("1", "add", {}, "native", [])
MESSAGES = [Message("system", "Hi."), Message("user", "Go.")]


def start(*answers, **options):
    catalog = Catalog([{"name": "add"}, *(Binding({"name": n}, is_answer=True) for n in answers)])
    can = capabilities_of(Client("openai", "weak", protocols.OPENAI, True), {})
    return State.first(Task(MESSAGES, catalog, Choice(tuple(catalog))), Options(**options), can)


def judged(*verdicts, text="", native=True, **facts):
    request = Request(MESSAGES, tools=("add",) if native else None)
    return Judgement(request, Reply(text, "", [], [], [], 0), verdicts, **facts)


def test_a_sound_reply_stands():
    assert what_follows(start(), judged(CALL)) == judged(CALL)


@pytest.mark.parametrize(("reason", "calls"), [("syntax", ("add", 1)), ("unknown_tool", None)])
def test_a_rejection_is_retried_until_the_retries_are_spent(reason, calls):
    reply, state = judged(Rejection("add", "", reason)), start(max_retries=1)
    followup = what_follows(state, reply)
    assert (followup.reason, followup.calls) == (reason, calls)
    assert what_follows(state.after(followup), reply) == reply


def test_a_refusal_leads_down_the_steps_and_ends_in_the_first_error():
    state, steps, errors = start(), [], []
    while True:
        errors.append(OSError(len(errors)))
        failure = Failure(errors[-1], Cause.UNKNOWN, 500)
        decision = what_follows(state, judged(native=state.can.shows_tools, failure=failure))
        if isinstance(decision, Exception):
            break
        state, steps = state.after(decision), [*steps, [step.name for step in decision.steps]]
    assert steps == [["prompt_mode"], ["neutral_form", "no_system_role", "json_only"]]
    assert decision is errors[0]


def test_a_doubt_is_asked_once_and_the_first_reply_is_kept_in_reserve():
    first = judged(CALL, questions=[Doubt("repeats", "?")])
    state = start().after(what_follows(start(), first))
    assert what_follows(state, first) == first
    assert what_follows(state, judged(text="Done.")) == judged(text="Done.")
    assert what_follows(state, judged(Rejection("add", "", "syntax"))) == first
    assert what_follows(start(max_retries=0), first) == first


def test_only_a_whole_answer_goes_into_the_schema():
    state = start("Person")
    assert state.after(what_follows(state, judged(text="Ada."))).phases.draft == "Ada."
    assert what_follows(state, judged(text="Ad", cut=True)).reasons == ["no_answer"]
