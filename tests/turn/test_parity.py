"""One behaviour: every client, whole or streamed, sync or async, gives the same answer."""

import json
import os
from pathlib import Path

import pytest

from tests.clients import CLIENTS, WAYS, Wrapper, inner_model
from tests.helpers import CASES, assert_case_holds, cases, report_asks, sentinel, tool
from tests.server import NO_TOOLS, Say

DATA = Path(__file__).parents[1] / "data"
TOOLS = [tool("add", a="integer", b="integer"), tool("roll")]
ADD = sentinel("add", a=1, b=2)
CONVERSATIONS = {
    "answer": ["Nothing to do."],
    "retry": [sentinel("subtract", a=1), f"<think>Oh.</think>Adding.\n{ADD}"],
    "no tool support": [NO_TOOLS, ADD],
    "invention": ["<tool_response>3</tool_response>", ADD],
    "two dice": [Say(calls=[("roll", {}), ("roll", {})])],
    "emptied": ["", ADD],
    "failure": [sentinel("add", a="one", b=2)],
    "question": ["Let me add them.", ADD],
    "question about a call": [ADD * 2, ADD],
}
SUM = {"title": "Sum", "type": "object", "properties": {"sum": {"type": "integer"}}}
SUM["required"] = ["sum"]
FORMAT = {"type": "json_schema", "json_schema": {"name": "Sum", "schema": SUM}}
OF_LANGCHAIN = {
    "structured": (
        ["It is 3.", '{"sum": "three"}', '{"sum": 3}'],
        lambda llm: llm.with_structured_output(SUM, method="json_schema"),
    ),
    "structured as a call": (
        [sentinel("Sum"), sentinel("Sum", sum=3)],
        lambda llm: llm.with_structured_output(SUM, method="function_calling"),
    ),
    "structured after tools": (
        ["It is 3.", '{"sum": 3}'],
        lambda llm: llm.bind_tools(TOOLS, response_format=FORMAT),
    ),
}


def everywhere(server, replies, tools, **options):
    """Return the one answer that all sixteen combinations give."""
    answers = {}
    for client in CLIENTS:
        for way in WAYS:
            server.script(*replies, chunk=5)
            answer = Wrapper(client, server.url, **options).ask(tools, way=way)
            report = {
                k: v for k, v in answer.report.items() if k not in ("provider", "transcript_id")
            }
            report["calls"] = [call | {"id": None} for call in report["calls"]]
            answers[client, way] = (answer.calls, answer.text, answer.reasoning, report)
    first = answers[CLIENTS[0], WAYS[0]]
    assert answers == dict.fromkeys(answers, first)
    return first


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reported_case(server, case):
    say = Say(case["text"], [(c["name"], c["args"]) for c in case.get("native_calls", [])])
    calls, text, _, report = everywhere(server, [say], case["tools"], max_retries=0)
    assert_case_holds(case, calls, text, report_asks(report))


@pytest.mark.parametrize("name", ["doubtful", "families"])
def test_hard_cases_with_every_retry_allowed(server, wrap, name):
    for case in cases(name):
        say = Say(case["text"], [(c["name"], c["args"]) for c in case.get("native_calls", [])])
        for way in ("whole", "stream"):
            # A native call that looks damaged stands if it is sent again, so this model does not.
            is_damaged = say.calls and not case["expect"]["calls"]
            server.script(say, "That call was garbled." if is_damaged else say, chunk=7)
            answer = wrap().ask(case["tools"], way=way)
            assert_case_holds(case, answer.calls, answer.text, len(server.requests) > 1)


@pytest.mark.parametrize(("second", "calls"), [(ADD, 1), ("No, I did not mean it.", 0)])
def test_a_reply_too_close_to_call_is_asked_about(server, second, calls):
    first = f"Tässä:\n{ADD}\nSe on siinä. Jatkanko?"
    server.script(first, second)
    answer = Wrapper(CLIENTS[0], server.url).ask(TOOLS)
    assert (len(answer.calls), answer.text) == (calls, "" if calls else first)
    assert "If you did not, say so." in server.said(1)


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_the_requests_are_as_recorded(server, client, name):
    """After a change that is meant, run with LENIENT_SNAPSHOTS=write and read the diff."""
    server.script(*CONVERSATIONS[name])
    Wrapper(client, server.url).ask(TOOLS)
    assert_as_recorded(server, client, name)


@pytest.mark.parametrize("client", CLIENTS[:2])
@pytest.mark.parametrize("name", OF_LANGCHAIN)
def test_the_requests_for_a_structured_answer_are_as_recorded(server, client, name):
    replies, bound = OF_LANGCHAIN[name]
    server.script(*replies)
    bound(Wrapper(client, server.url).llm).invoke("Add 1 and 2.")
    assert_as_recorded(server, client, name)


def test_the_requests_to_a_fallback_are_as_recorded(server, client):
    server.script(sentinel("subtract"), sentinel("subtract"), ADD)
    fallback = inner_model(client, server.url, "qwen3")
    Wrapper(client, server.url, max_retries=1, fallback=fallback).ask(TOOLS)
    assert_as_recorded(server, client, "fallback")


def assert_as_recorded(server, client, name):
    sent = "\n".join(line for request in server.requests for line in written_out(request))
    path = DATA / "requests" / f"{name.replace(' ', '_')}.{client.partition('-')[2]}.txt"
    if os.environ.get("LENIENT_SNAPSHOTS") == "write":
        path.write_text(sent)
    assert sent == path.read_text()


def written_out(request):
    """What we put into a request. The clients' own fields change with their versions."""
    fields = {key: request.get(key) for key in ("format", "response_format")}
    fields["tools"] = [each["function"]["name"] for each in request.get("tools") or ()]
    fields["repeat_penalty"] = request.get("options", {}).get("repeat_penalty")
    yield "=== request"
    yield from (f"{key}: {json.dumps(value)}" for key, value in fields.items() if value)
    yield from (f"--- {each['role']}\n{each['content']}" for each in request["messages"])
    yield ""


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_conversation(server, name):
    calls, _, _, report = everywhere(server, CONVERSATIONS[name], TOOLS)
    added = [("add", {"a": 1, "b": 2})]
    assert calls == {"answer": [], "failure": [], "two dice": [("roll", {})] * 2}.get(name, added)
    assert report["outcome"] == ("failed" if name == "failure" else "ok")
