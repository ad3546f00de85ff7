"""The rules that a user declares: they ask, or with `force` they hold."""

import json
import warnings

import pytest

from lenient_core.guards import do_not_stop_before, only_after
from tests.agents import run_agent
from tests.guards.scenes import DONE, FIND, TOOLS, after, send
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
