"""`on_failure="pass"`: whoever runs the tool has the last word."""

import pytest

from lenient_core import ToolCallError
from lenient_core.guards import only_after
from tests.clients import inner_model
from tests.helpers import sentinel, tool
from tests.server import Say

TOOLS = [tool("add", a="integer", b="integer"), tool("find")]
UNKNOWN, UNFIT = ("replace", {"old": "a"}), ("add", {"a": "one", "b": "2"})


@pytest.mark.parametrize("call", [UNKNOWN, UNFIT])
def test_a_call_that_is_sent_twice_goes_on_as_it_came(server, wrap, way, call):
    server.script(Say(calls=[call]))
    answer = wrap(on_failure="pass", constrain=False).ask(TOOLS, way=way)
    assert (answer.calls, answer.text, len(server.requests)) == ([call], "", 2)
    assert answer.report["calls"][0]["repairs"][0]["kind"] == "passed"


def test_the_last_call_goes_on_when_the_retries_are_used_up(server, wrap):
    server.script(Say(calls=[("one", {})]), Say(calls=[UNKNOWN]))
    assert wrap(on_failure="pass", max_retries=1).ask(TOOLS).calls == [UNKNOWN]


def test_the_fallback_comes_first(server, wrap, client):
    server.script(lambda r: sentinel("find") if r["model"] == "big" else Say(calls=[UNKNOWN]))
    wrapper = wrap(on_failure="pass", fallback=inner_model(client, server.url, "big"))
    assert wrapper.ask(TOOLS).calls == [("find", {})]


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        (Say(calls=[UNFIT]), {"exact": "add"}),
        (Say(calls=[UNFIT]), {"guards": [only_after("add", "find")]}),
        (Say(calls=[UNFIT]), {"guards": [only_after("add", "find", force=True)]}),
        (Say(calls=[UNFIT], finish="length"), {}),
        (sentinel("replace", old="a"), {}),
    ],
)
def test_what_is_never_handed_on(server, wrap, reply, options):
    server.script(reply)
    answer = wrap(on_failure="pass", **options).ask(TOOLS)
    assert (answer.calls, answer.report["outcome"]) == ([], "failed")


def test_nor_is_a_call_that_breaks_the_choice(server, wrap):
    server.script(Say(calls=[UNKNOWN]))
    with pytest.raises(ToolCallError):
        wrap(on_failure="pass").ask(TOOLS, tool_choice="add")
