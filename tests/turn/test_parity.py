"""One behaviour: every client, whole or streamed, sync or async, gives the same answer."""

import pytest

from tests.clients import CLIENTS, WAYS, Wrapper
from tests.helpers import CASES, assert_case_holds, sentinel, tool
from tests.server import NO_TOOLS, Say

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
}


def everywhere(server, replies, tools, **options):
    """Return the one answer that all sixteen combinations give."""
    answers = {}
    for client in CLIENTS:
        for way in WAYS:
            server.script(*replies, chunk=5)
            answer = Wrapper(client, server.url, **options).ask(tools, way=way)
            report = {k: v for k, v in answer.report.items() if k not in ("provider", "transcript")}
            report["calls"] = [call | {"id": None} for call in report["calls"]]
            answers[client, way] = (answer.calls, answer.text, answer.reasoning, report)
    first = answers[CLIENTS[0], WAYS[0]]
    assert answers == dict.fromkeys(answers, first)
    return first


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reported_case(server, case):
    say = Say(case["text"], [(c["name"], c["args"]) for c in case.get("native_calls", [])])
    calls, text, _, _ = everywhere(server, [say], case["tools"], max_retries=0)
    assert_case_holds(case, calls, text)


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_conversation(server, name):
    calls, _, _, report = everywhere(server, CONVERSATIONS[name], TOOLS)
    added = [("add", {"a": 1, "b": 2})]
    assert calls == {"answer": [], "failure": [], "two dice": [("roll", {})] * 2}.get(name, added)
    assert report["outcome"] == ("failed" if name == "failure" else "ok")
