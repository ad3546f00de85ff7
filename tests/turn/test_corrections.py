"""What a retry shows the model, and what it must not lose."""

from typing import Literal

import pytest
from pydantic import BaseModel

from lenient_core import Catalog, explain, parse
from lenient_core.api import Binding, Validator
from tests.helpers import sentinel, tool
from tests.models.test_probes import llama_cpp
from tests.server import NO_TOOLS, Fail, Say, constraint_of

TOOLS = [tool("write", path="string", text="string")]
FILE = "A long file, which took a minute to write."


def write(path):
    return sentinel("write", path=path, text=FILE)


@pytest.mark.parametrize(
    "first",
    [
        Say(calls=[("write", {"text": FILE})]),
        Say(calls=[("write", {"path": "<path>", "text": FILE})]),
        sentinel("write", text=FILE),
        write("a").replace('"a",', '"a" "b",'),
    ],
    ids=["native", "doubted", "text", "unreadable"],
)
def test_a_correction_shows_the_call_that_it_is_about(server, wrap, first):
    server.script(first, write("a"))
    answer = wrap().ask(TOOLS)
    assert (len(answer.calls), FILE in server.said(1)) == (1, True)
    assert "not_run" not in answer.report


@pytest.mark.parametrize("way", ["whole", "stream"])
def test_calls_that_a_retry_leaves_out_are_named(server, wrap, way):
    batch = "".join(map(write, "abcde"))
    server.script(Say(batch[:-30], finish="length"), write("e"), "Done.", chunk=50)
    answer = wrap().ask(TOOLS, way=way)
    wrap().ask(TOOLS, [("user", "Go."), answer, ("tool", answer.ids[0], "ok")])
    assert len(answer.report["not_run"]) == 4
    for told in (server.said(2), str(explain(answer.raw)).partition("\nResult")[2]):
        assert [f'"path": "{path}"' in told for path in "abcde"] == [True] * 4 + [False]


@pytest.mark.parametrize("way", ["whole", "stream"])
@pytest.mark.parametrize(
    "reply",
    [
        Say("<think>Let me see", finish="length"),
        Say(thinking="Let me see", finish="length"),
        Say(f"<think>Perhaps {write('a')} or else", finish="length"),
    ],
    ids=["tags", "field", "draft"],
)
def test_reasoning_that_meets_the_token_limit_is_not_generated_again(
    server, wrap, client, way, reply
):
    server.script(reply)
    answer = wrap().ask(TOOLS, way=way)
    switches = [None, False] if "ollama" in client else [None]  # An unknown server has none.
    assert [request.get("think") for request in server.requests] == switches
    assert (answer.calls, answer.report["outcome"]) == ([], "failed")
    assert ("reasoning" in answer.text, "max_tokens" in answer.text) == (True, True)


def test_another_call_of_the_same_tool_does_not_stand_for_a_valid_one(server, wrap):
    server.script(write("a") + sentinel("write", path="b"), write("b") + write("c"))
    [entry] = wrap().ask(TOOLS).report["not_run"]
    assert '"path": "a"' in entry["message"]


def test_so_is_an_unclear_call_beside_one_that_runs(server, wrap):
    server.script(
        Say(f"I will not run this one:\n{write('b')}", [("write", {"path": "a", "text": FILE})])
    )
    answer = wrap().ask(TOOLS)
    assert (len(answer.calls), [each["name"] for each in answer.report["not_run"]]) == (
        1,
        ["write"],
    )


def test_each_further_request_is_an_event_with_its_reason(server, wrap):
    events = []
    server.script(NO_TOOLS, sentinel("write"), write("<path>"), write("a"))
    wrap(on_event=events.append).ask(TOOLS)
    reasons = [event.reason for event in events if event.type == "retry"]
    assert reasons == ["refused", "missing_argument", "doubt"]


def test_valid_calls_outlive_a_retry_that_fails(server, wrap):
    server.script(write("a") + sentinel("write"), Fail(429, "slow down"))
    answer = wrap().ask(TOOLS)
    assert (len(answer.calls), answer.report["errors"][0]["status"]) == (1, 429)


@pytest.mark.parametrize(
    "field",
    [
        {"type": "string", "enum": ["a", "b"], "default": "auto"},
        {"type": "integer", "minimum": 1, "default": 0},
        {"type": "integer", "default": "auto"},
    ],
)
def test_a_default_is_never_rejected(field):
    rows = {"type": "array", "items": {"type": "object", "properties": {"mode": field}}}
    catalog = Catalog([tool("run", mode=field, rows=rows)])
    args = {"mode": field["default"], "rows": [{"mode": field["default"]}]}
    assert [call.args for call in parse(sentinel("run", **args), catalog).calls] == [args]
    [rejection] = parse(sentinel("run", mode=field["default"]), catalog).rejected
    assert "mode" not in rejection.message


def test_nor_is_it_by_a_tools_own_model():
    class Run(BaseModel):
        mode: Literal["a", "b"] = "auto"

    catalog = Catalog(
        [Binding({"name": "run", "parameters": Run.model_json_schema()}, Validator(Run))]
    )
    [call] = parse(sentinel("run", mode="auto"), catalog).calls
    assert Run(**call.args).mode == "auto"


BROKEN_LIST = (
    '<tool_call>[{{"name": "write", "arguments": {{"path": "a" "b", "text": "c"}}}}, '
    '{{"name": "{}", "arguments": {{"path": "d", "text": "e"}}}}]</tool_call>'
)


def test_a_retry_can_hold_every_call_of_a_broken_list(server, wrap):
    server.script(BROKEN_LIST.format("append"), write("a"))
    answer = wrap().ask([*TOOLS, tool("append", path="string", text="string")])
    assert not {"format", "response_format"} & {k for k, v in server.requests[1].items() if v}
    assert [entry["name"] for entry in answer.report["not_run"]] == ["append"]


@pytest.mark.parametrize("max_retries", [0, 1])
def test_each_call_of_a_list_that_stays_broken_is_reported_once(server, wrap, max_retries):
    server.script(BROKEN_LIST.format("write"))
    answer = wrap(max_retries=max_retries).ask(TOOLS)
    assert [entry["name"] for entry in answer.report["not_run"]] == ["write", "write"]


def test_the_copies_in_a_list_that_looped_are_not_asked_for_again(server, wrap):
    call = '{"name": "write", "arguments": {"path": "a", "text": "b"}}'
    server.script(Say(f"[{call}, {call}, {call}, {call[:30]}", finish="length"), write("a"))
    answer = wrap().ask(TOOLS)
    assert (len(answer.calls), answer.report["attempts"]) == (1, 2)
    assert "not_run" not in answer.report


def test_our_own_words_are_taken_out_beside_a_call(server, wrap):
    server.script(sentinel("write", text=FILE), f"No tool was run. Here it is.\n{write('a')}")
    answer = wrap().ask(TOOLS)
    assert "No tool was run." in server.said(1)
    assert (len(answer.calls), answer.text.strip()) == (1, "Here it is.")


@pytest.mark.parametrize("options", [{}, {"constrain": False}])
def test_a_parser_that_keeps_losing_an_argument_is_left(server, wrap, options):
    lossy = Say(calls=[("write", {"path": "a"})])
    server.script(lambda request: lossy if request.get("tools") else write("a"))
    answer = wrap(**options).ask(TOOLS, way="stream")
    assert (answer.calls, len(server.requests)) == ([("write", {"path": "a", "text": FILE})], 3)


def test_a_constraint_that_leads_to_endless_blanks_is_dropped(server, wrap):
    blanks = Say('{"name": "write", "arguments": {' + " \n" * 200, finish="length")
    server.script("No.", lambda request: blanks if constraint_of(request) else write("a"))
    answer = wrap().ask(TOOLS, tool_choice="any")
    assert [bool(constraint_of(request)) for request in server.requests] == [False, True, False]
    assert answer.calls == [("write", {"path": "a", "text": FILE})]


def test_reasoning_that_uses_up_the_limit_is_switched_off_once(server, wrap):
    def thinks(request):
        settings = request.get("chat_template_kwargs", {})
        return request.get("think", settings.get("enable_thinking")) is not False

    endless = Say(thinking="Hmm. " * 50, finish="length")
    server.script(lambda request: endless if thinks(request) else write("a"), pages=llama_cpp())
    wrapper = wrap()
    for _ in range(2):
        assert len(wrapper.ask(TOOLS).calls) == 1
    assert [*map(thinks, server.requests)] == [True, False] * 2
    server.script(endless, pages=llama_cpp())
    assert (wrapper.ask(TOOLS).report["outcome"], len(server.requests)) == ("failed", 2)
