"""Servers' errors and quirks, through the real clients: the agent finishes."""

import datetime
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_index.llms.openai import OpenAIResponses

from lenient_core.turn.steps import STEPS
from llamaindex_lenient import compat
from tests.agents import run_agent
from tests.clients import CLIENTS, Wrapper, inner_model
from tests.helpers import examples, sentinel, tool
from tests.models import quirks
from tests.models.quirks import ANSWER, WHEN, add, server_with
from tests.server import NO_TOOLS, Fail, Say, constraint_of

TOOLS = [tool("add", a="integer", b="integer"), tool("ping")]
ADD, ADDED = sentinel("add", a=1, b=2), [("add", {"a": 1, "b": 2})]
OPENAIS = ["langchain-openai", "llamaindex-openai"]
FAULTS = [
    pytest.param(client, fault, id=f"{client}-{getattr(fault[1], 'message', 'dropped')[:30]}")
    for client in CLIENTS
    for fault in (quirks.OLLAMA_FAULTS if "ollama" in client else quirks.OPENAI_FAULTS)
    + quirks.UNSEEN_FAULTS
]


@pytest.mark.parametrize("way", ["whole", "stream"])
@pytest.mark.parametrize(("client", "fault"), FAULTS)
def test_the_agent_finishes(server, client, way, fault):
    server.script(server_with(fault), chunk=40)
    assert run_agent(client, server.url, [add], "Sum them.", way, system_prompt="Hi.") == ANSWER


@pytest.mark.parametrize(
    "fault",
    [
        Fail(503, "Service Unavailable"),
        Fail(500, "llama runner process has terminated"),
        Fail(401, "Incorrect API key provided"),
        Fail(429, "slow down"),
        Fail(400, "Input is too long for requested model"),
        Fail(404, "model 'weak' not found"),
        Fail(400, "The model `weak` does not exist."),
        Fail(400, "the prompt is longer than the context length currently available to the model"),
        Fail(400, "request (9000 tokens) exceeds the available context size (4096 tokens)"),
        Fail(400, "This model's maximum context length is 4096 tokens. However, you asked more"),
        Fail(400, "Trying to keep the first 9000 tokens when context the overflows", layout="text"),
        quirks.tgi("Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096."),
    ],
    ids=lambda fault: fault.message[:30],
)
def test_an_error_about_something_else_comes_after_one_request(server, wrap, fault):
    server.script(fault)
    with pytest.raises(Exception) as raised:
        wrap().ask(TOOLS)
    assert (getattr(raised.value, "status_code", None), len(server.requests)) == (fault.status, 1)


def test_if_the_plainest_request_fails_the_first_error_is_raised_and_nothing_is_kept(server, wrap):
    server.script(Fail(400, "first fault"), Fail(400, "later fault"))
    wrapper = wrap()
    with pytest.raises(Exception, match="first fault"):
        wrapper.ask(TOOLS)
    server.script(ADD)
    assert wrapper.ask(TOOLS).report["mode"] == "native"


@pytest.mark.parametrize("client", OPENAIS)
@pytest.mark.parametrize(
    "fault",
    [
        Fail(400, "Invalid tool_choice type: 'object'. Supported string values", layout="text"),
        Fail(404, "No endpoints found that support the provided 'tool_choice' value"),
        Fail(400, "nope"),
    ],
)
def test_a_refused_tool_choice_is_enforced_here(server, wrap, fault):
    server.script(lambda r: fault if isinstance(r.get("tool_choice"), dict) else Say(calls=ADDED))
    assert wrap().ask(TOOLS, tool_choice="add").calls == ADDED
    assert [each["function"]["name"] for each in server.requests[1]["tools"]] == ["add"]
    assert "You must call the tool add" in server.said(1)


@pytest.mark.parametrize("client", OPENAIS)
@pytest.mark.parametrize(
    "fault",
    [
        Fail(400, "The provided JSON schema contains features not supported by xgrammar."),
        Fail(400, "Failed to transform json schema into a grammar"),
        Fail(400, "Failed to compile json grammar: x", in_stream=True),
        quirks.tgi("Input validation error: grammar is not valid: x"),
        quirks.tgi("Failed to deserialize the JSON body: missing field `value`"),
    ],
)
def test_a_refused_constraint_is_left_out(server, wrap, fault):
    server.script(sentinel("add", a="one", b=2), lambda r: fault if constraint_of(r) else ADD)
    assert wrap().ask(TOOLS, way="stream").calls == ADDED


@pytest.mark.parametrize("nested", [True, False])
def test_allowed_tools(server, wrap, nested):
    listed = {"mode": "auto", "tools": [{"type": "function", "function": {"name": "add"}}]}
    choice = {"type": "allowed_tools"} | ({"allowed_tools": listed} if nested else listed)
    server.script(sentinel("ping"), ADD)
    answer = wrap().ask(TOOLS, tool_choice=choice)
    assert (answer.calls, answer.reasons) == (ADDED, ["wrong_tool"])
    assert "ping" not in json.dumps(server.requests[0])


@pytest.mark.parametrize("finish", ["abort", "error", "content_filter", "incomplete", "gremlins"])
def test_only_a_known_finish_reason_means_finished(server, wrap, finish):
    server.script(Say("<function=add><parameter=a>1</parameter><parameter=b>2", finish=finish))
    answer = wrap(max_retries=0).ask(TOOLS, way="stream")
    assert (answer.calls, answer.reasons) == ([], ["cut_off"])


@pytest.mark.parametrize("second", [ADD, Say(thinking=f"So I add.\n{ADD}")])
def test_a_call_in_the_reasoning_field_is_asked_for(server, wrap, client, way, second):
    server.script(Say(thinking=f"So I add.\n{ADD}"), second)
    inner = {"reasoning": True} if client == "langchain-ollama" else {}
    answer = wrap(inner=inner).ask(TOOLS, way=way)
    assert (answer.calls, answer.reasons) == (ADDED, ["drafted"])


@pytest.mark.parametrize("client", OPENAIS)
def test_interleaved_fragments(server, wrap):
    calls = [*ADDED, ("add", {"a": 30, "b": 40})]
    server.script(Say(calls=calls, interleaved=True))
    assert wrap().ask(TOOLS, way="stream").calls == calls


def test_a_native_stream_is_closed_at_the_limit_on_calls(server, wrap):
    server.script(Say(calls=[("ping", {})] * 300, then="stall"))
    answer = wrap(max_retries=0).ask(TOOLS, way="astream")
    assert (answer.calls, answer.reasons) == ([], ["too_many_calls"])


def test_a_fallbacks_refusal_is_its_own(server, wrap, client):
    def reply(request):
        if request["model"] == "weak":
            return sentinel("nope")
        return NO_TOOLS if request.get("tools") else ADD

    server.script(reply)
    wrapper = wrap(max_retries=0, fallback=inner_model(client, server.url, "big"))
    assert [wrapper.ask(TOOLS).calls for _ in range(2)] == [ADDED] * 2
    assert [bool(r.get("tools")) for r in server.requests] == [True, True, False, True, False]


@pytest.mark.parametrize("value", [datetime.date(2024, 5, 1), float("nan")])
def test_odd_values_in_the_history(server, wrap, value):
    server.script(ADD)
    history = [("user", "Go."), ("calls", [("c1", "add", {"a": value})]), ("tool", "c1", "3")]
    assert wrap(tool_mode="prompt").ask(TOOLS, history).calls == ADDED


def test_the_responses_api_is_constrained_in_its_own_words():
    client = compat.described(OpenAIResponses("gpt-4o", api_key="none"), {})
    assert client.protocol.constraint({"type": "object"}).keys() == {"text"}


FAULTY = st.builds(Fail, st.sampled_from([400, 422, 500]), st.just("E9"), in_stream=st.booleans())


@examples(40)
@given(
    client=st.sampled_from(CLIENTS),
    way=st.sampled_from(["whole", "stream"]),
    name=st.sampled_from(["weak", "qwen3", "mistral", "granite3.3", "gemma3", "llama3.1"]),
    faults=st.lists(st.tuples(st.sampled_from(sorted(WHEN)), FAULTY), max_size=3),
)
def test_the_wrapped_model_finishes_where_the_bare_one_does(
    _running_server, client, way, name, faults
):
    def finishes(bare):
        _running_server.script(server_with(*faults), chunk=40)
        try:
            given = {"inner": {"model": name}, "bare": bare}
            return run_agent(client, _running_server.url, [add], "Sum.", way, **given) == ANSWER
        except Exception:
            return False

    assert finishes(bare=True) <= finishes(bare=False)
    second_turn = ["sum=" in quirks.said(request) for request in _running_server.requests]
    assert max(second_turn.count(True), second_turn.count(False)) <= 1 + len(STEPS)


@examples(60)
@given(
    replies=st.lists(
        st.sampled_from(
            [
                *("", "I will add them now.", sentinel("nope"), sentinel("add", a="x", b=2)),
                *(Fail(400, "E9"), Fail(500, "EOF"), ADD + ADD),
            ]
        ),
        min_size=1,
        max_size=14,
    ),
    retries=st.integers(0, 3),
)
def test_the_requests_of_a_turn_are_bounded(_running_server, replies, retries):
    _running_server.script(*replies)
    wrapper = Wrapper("langchain-openai", _running_server.url, max_retries=retries)
    try:
        wrapper.ask(TOOLS)
    except Exception as error:
        assert "E9" in str(error) or "EOF" in str(error)
    assert len(_running_server.requests) <= retries + 9
