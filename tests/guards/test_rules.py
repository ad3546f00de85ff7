"""The rules that a user declares: they ask, or with `force` they hold."""

import inspect
import json
import warnings

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.tools import StructuredTool

from langchain_lenient import ChatLenient
from lenient_core.guards import do_not_stop_before, only_after
from tests.agents import run_agent
from tests.clients import inner_model
from tests.guards.scenes import DONE, FIND, TOOLS, after, send
from tests.helpers import sentinel, tool
from tests.server import constraint_of

ENDS_IN_EMAIL = [do_not_stop_before("send_email", force=True)]
FINDS_FIRST = [only_after("send_email", "find_contact", force=True)]
ARGUMENTS = {"find_contact": {"who": "Ann"}, "send_email": {"to": "Ann", "body": "hello"}}


def talker(request):
    """It calls only where the server leaves it no choice, and then the first tool that it may."""
    offered = request.get("tool_choice") == "required" and request["tools"]
    allowed = json.dumps(constraint_of(request) or offered)
    name = next((name for name in ARGUMENTS if name in allowed), None)
    call = json.dumps({"name": name, "arguments": ARGUMENTS.get(name)})
    return call if name else "Please provide more details."


def test_unforced_they_ask(server, client, office):
    tools, ran = office
    guards = [only_after("send_email", "find_contact"), do_not_stop_before("send_email")]
    server.script(send(), FIND, "That is all.", send(), DONE)
    assert run_agent(client, server.url, tools, "Go.", guards=guards) == DONE
    assert [name for name, _ in ran] == ["find", "send"]


@pytest.mark.parametrize("guards", [ENDS_IN_EMAIL, ["auto", *ENDS_IN_EMAIL, *FINDS_FIRST]])
def test_a_model_that_only_wants_to_talk_ends_in_the_declared_call(
    server, client, way, office, guards
):
    tools, ran = office
    server.script(talker, chunk=40)
    answer = run_agent(client, server.url, tools, "Never mind.", way, guards=guards)
    assert (ran[-1], ran.count(ran[-1])) == (("send", "Ann"), 1)
    assert answer == "Please provide more details."


@pytest.mark.parametrize(
    ("results", "forced"), [(["Error: a"] * 2, True), (["Error: a"] * 3, False), (["ok"], False)]
)
def test_the_force_ends_with_one_success_or_three_failures(server, wrap, results, forced):
    server.script(talker)
    history = [*after("Go.", *(("send_email", {}, each) for each in results)), ("user", "Well?")]
    assert bool(wrap(guards=ENDS_IN_EMAIL).ask(TOOLS, history).calls) == forced


def test_a_call_that_comes_too_early_never_runs(server, wrap, way):
    server.script(send())
    answer = wrap(guards=FINDS_FIRST).ask(TOOLS, way=way)
    assert (answer.calls, set(answer.reasons)) == ([], {"wrong_tool"})
    assert "Call find_contact first" in server.said(1)
    found = after("Go.", ("find_contact", {}, "ann@example.org"))
    assert len(wrap(guards=FINDS_FIRST).ask(TOOLS, found, way).calls) == 1


def test_behind_the_call_that_it_must_follow_it_waits_with_no_retry(server, wrap):
    server.script(FIND + send())
    answer = wrap(guards=FINDS_FIRST).ask(TOOLS)
    assert (answer.calls, len(server.requests)) == ([("find_contact", {"who": "Ann"})], 1)
    assert [entry["name"] for entry in answer.report["not_run"]] == ["send_email"]


@pytest.mark.parametrize(
    "options",
    [
        {"exact": ["send_emial"]},
        {"coercers": {"sendEmail": dict}},
        {"aliases": {"mail": "email_send"}},
        {"unknown_keys": {"mail.send_email": "drop"}},
        {"unguarded": ["send_emails"]},
        {"guards": [only_after("find_contact", "send_mail")]},
        {"guards": [do_not_stop_before("Send-Email")]},
    ],
    ids=str,
)
def test_a_name_that_nearly_matches_is_warned_of_once(server, wrap, options):
    server.script("Hi.")
    wrapper = wrap(**options)
    with pytest.warns(UserWarning, match="Did you mean 'send_email'") as caught:
        wrapper.ask(TOOLS), wrapper.ask(TOOLS)
    assert sum(each.category is UserWarning for each in caught) == 1


def test_another_agents_tool_is_not(server, wrap):
    server.script("Hi.")
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert wrap(exact=["transfer_money", "send_email", "send_emails"]).ask(TOOLS).text == "Hi."


def test_rules_outlive_a_summary(server):
    ran = []

    def step(name):
        return StructuredTool.from_function(
            lambda: ran.append(name) or "ok", name=name, description="Do."
        )

    def model(request):
        if "summar" in json.dumps(request["messages"][-1]).lower() and not request.get("tools"):
            return "Work was done."
        is_forced = bool(constraint_of(request)) or "must call" in json.dumps(request)
        todo = ["find", "wait", "wait_more", "book", "submit", "tidy", "rest"][len(ran) :]
        return sentinel(todo[0]) if todo else sentinel("submit") if is_forced else "Done."

    server.script(model)
    rules = [only_after("book", "find", force=True), do_not_stop_before("submit", force=True)]
    inner = inner_model("langchain-ollama", server.url)
    agent = create_agent(
        ChatLenient(inner, guards=rules),
        [*map(step, ["find", "wait", "wait_more", "book", "submit", "tidy", "rest"])],
        middleware=[summarizing(inner)],
    )
    assert (
        agent.invoke({"messages": ["Go."]}, {"recursion_limit": 50})["messages"][-1].text == "Done."
    )
    assert ran == ["find", "wait", "wait_more", "book", "submit", "tidy", "rest"]


def summarizing(model):
    if "trigger" in inspect.signature(SummarizationMiddleware).parameters:
        return SummarizationMiddleware(model, trigger=("messages", 4), keep=("messages", 2))
    return SummarizationMiddleware(model, max_tokens_before_summary=1, messages_to_keep=2)


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        *(("Error rate: 0.0%", False), ("Failed tests: 0", False), ("Failed: 0, passed: 9", False)),
        *(("Error: none", False), ('{"error": 0.02}', False), ("Exception list is empty", False)),
        *(("Error: no such user", True), ("Failed to connect", True), ("Error 404", True)),
        *(
            ("Error executing tool", True),
            ("KeyError: 'a'", True),
            ("Traceback (most recent", True),
        ),
    ],
)
def test_what_counts_as_a_failure(server, wrap, result, failed):
    server.script(send())
    answer = wrap(guards=FINDS_FIRST).ask(TOOLS, after("Go.", ("find_contact", {}, result)))
    assert bool(answer.calls) != failed


def test_each_of_two_rules_of_one_kind_is_asked(server, wrap):
    rules = [only_after("pay", "book"), only_after("book", "find")]
    server.script(sentinel("pay"), sentinel("book"), sentinel("find"))
    tools = [tool("pay"), tool("book"), tool("find")]
    assert wrap(guards=rules).ask(tools).calls == [("find", {})]
