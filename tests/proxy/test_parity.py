"""The makers' clients get through the proxy what a framework gets through a wrapper."""

import json
import re
from itertools import product

import httpx
import openai
import pytest

from tests.clients import Wrapper
from tests.helpers import (
    ALL_CASES,
    THOROUGH,
    assert_case_holds,
    report_asks,
    same_json,
    sentinel,
    tool,
)
from tests.proxy.harness import (
    ADD,
    ADDED,
    CHAT_PAGES,
    OLLAMA_PAGES,
    TLS,
    TOOLS,
    TRANSLATED,
    Sdk,
    body,
    frames,
    new_model,
    proxy_to,
)
from tests.server import NO_TOOLS, Fail, Say, constraint_of, text_of
from tests.turn.test_parity import CONVERSATIONS

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def test_every_case_gives_what_a_wrapper_gives(server, proxy_url):
    assert len(ALL_CASES) > 200
    wrapper = Wrapper("langchain-ollama", server.url, max_retries=0)
    ways = [*product([Sdk("openai", proxy_url), Sdk("ollama", proxy_url)], [False, True])]
    model = new_model("once")
    for number, case in enumerate(ALL_CASES):
        calls = [(call["name"], call["args"]) for call in case.get("native_calls", [])]
        server.script(Say(case["text"], calls), chunk=23)
        wanted = wrapper.ask(case["tools"])
        for sdk, stream in ways if THOROUGH else [ways[number % 4]]:
            given = sdk.ask(case["tools"], stream=stream, model=model)
            about = (case["id"], sdk.protocol, stream)
            assert same_json(given.calls, wanted.calls), about
            assert (given.text, given.reasoning) == (wanted.text, wanted.reasoning), about
            assert_case_holds(case, given.calls, given.text, report_asks(wanted.report))


@pytest.mark.parametrize("pages", [CHAT_PAGES, OLLAMA_PAGES], ids=["chat completions", "Ollama"])
def test_every_case_gives_the_same_on_all_routes(server, proxy_url, pages):
    own, other = ("ollama", "openai") if pages is OLLAMA_PAGES else ("openai", "ollama")
    reference, *others = (Sdk(name, proxy_url) for name in [own, other, *TRANSLATED])
    ways, model = [*product(others, [False, True])], new_model("once")
    for number, case in enumerate(ALL_CASES):
        calls = [(call["name"], call["args"]) for call in case.get("native_calls", [])]
        server.script(Say(case["text"], calls), chunk=23, pages=pages)
        wanted = reference.ask(case["tools"], model=model)
        for sdk, stream in ways if THOROUGH else [ways[number % len(ways)]]:
            given = sdk.ask(case["tools"], stream=stream, model=model)
            about = (case["id"], sdk.protocol, stream)
            assert same_json(given.calls, wanted.calls), about
            assert (given.text, given.reasoning) == (wanted.text, wanted.reasoning), about


@pytest.mark.parametrize(("name", "stream"), [*product(CONVERSATIONS, [False, True])])
def test_a_script_gives_a_wrappers_requests_and_answer(server, sdk, stream, name):
    def sent():
        fields = ("tools", "tool_choice", "format", "response_format")
        return [
            ([*map(text_of, request["messages"])], [bool(request.get(key)) for key in fields])
            for request in server.requests
        ]

    server.script(*CONVERSATIONS[name], chunk=5)
    way = "stream" if stream else "whole"
    wanted, requests = Wrapper(f"langchain-{sdk.protocol}", server.url).ask(TOOLS, way=way), sent()
    server.script(*CONVERSATIONS[name], chunk=5)
    given = sdk.ask(stream=stream)
    assert (given.calls, given.text, given.reasoning) == (
        wanted.calls,
        wanted.text,
        wanted.reasoning,
    )
    assert sent() == requests
    assert given.tokens == wanted.tokens


def test_usage_is_that_of_the_last_reply_and_the_reason_is_right(server, sdk, stream):
    server.script(sentinel("subtract", a=1), Say(f"Adding. {ADD}", thinking="Oh."))
    answer = sdk.ask(stream=stream)
    assert (answer.calls, answer.reasoning, answer.tokens) == (ADDED, "Oh.", 15)
    assert answer.finish == {"openai": "tool_calls", "ollama": "stop"}[sdk.protocol]


def test_a_reply_that_hits_the_limit_says_so(server, sdk, stream):
    server.script(Say(ADD[:30], finish="length"))
    answer = sdk.ask(stream=stream)
    assert (answer.calls, answer.finish) == ([], "length")


def test_a_call_that_an_error_quotes_is_saved(server, sdk, stream):
    raw = json.dumps({"name": "add", "arguments": {"a": 1, "b": 2}})
    server.script(Fail(500, f"error parsing tool call: raw='{raw}', err=invalid character"))
    assert sdk.ask(stream=stream).calls == ADDED


def test_an_invented_result_is_cut(server, sdk, stream):
    server.script(f"{ADD}\n<tool_response>3</tool_response>\nIt is 3, as you can see.")
    answer = sdk.ask(stream=stream, model=new_model("prompt"))
    assert (answer.calls, answer.text) == (ADDED, "")


def test_held_text_and_a_fallback_go_by_the_model(server, sdk):
    server.script("Subtracting. " + sentinel("subtract", a=1), ADD)
    assert sdk.ask(stream=True, model=new_model("held")).text == ""
    server.script(sentinel("subtract", a=1), ADD)
    assert sdk.ask(model=new_model("small")).calls == ADDED
    assert server.requests[-1]["model"] == "large"


def test_openais_own_accumulator_takes_a_stream_of_two_attempts(server, proxy_url):
    server.script("First. " + sentinel("subtract", a=1), ADD + sentinel("roll"))
    state = openai.lib.streaming.chat.ChatCompletionStreamState()
    for part in Sdk("openai", proxy_url).client.chat.completions.create(**body(stream=True)):
        state.handle_chunk(part)
    calls = state.get_final_completion().choices[0].message.tool_calls
    assert [call.function.name for call in calls] == ["add", "roll"]


@pytest.fixture
def post(proxy_url, path, stream):
    """Ollama's client has no `tool_choice`, but the proxy takes it on either route."""
    return lambda **more: httpx.post(proxy_url + path, json=body(stream, **more), verify=TLS)


def names_called(response):
    return [call["name"] for call in frames(response.content)[-1]["lenient"]["calls"]]


def test_a_forced_choice_holds(server, post):
    server.script("I would rather chat.", ADD)
    assert names_called(post(tool_choice="required")) == ["add"]
    server.script(sentinel("roll"), ADD)
    assert names_called(post(tool_choice={"type": "function", "function": {"name": "add"}})) == [
        "add"
    ]


def test_a_forced_call_that_never_comes_is_an_error(server, post, stream):
    server.script(sentinel("add", a="one", b=2))
    response = post(tool_choice="required")
    last = frames(response.content)[-1]
    assert (response.status_code, last["lenient"]["outcome"]) == (200 if stream else 422, "failed")
    assert "`a` must be an integer" in str(last["error"])


def test_one_call_only(server, post):
    server.script(Say(calls=[*ADDED, ("roll", {})]))
    assert names_called(post(parallel_tool_calls=False)) == ["add"]


def test_no_tool_is_offered_or_read_under_the_choice_none(server, post):
    server.script(ADD, chunk=500)
    assert 'tool_calls": [{' not in post(tool_choice="none").text
    assert not {"tools", "tool_choice"} & server.requests[0].keys()


def test_tools_come_first_and_then_the_format(server, sdk, stream):
    named = {"type": "json_schema", "json_schema": {"name": "City", "schema": CITY}}
    more = {"format": CITY} if sdk.protocol == "ollama" else {"response_format": named}
    server.script(ADD)
    assert sdk.ask(stream=stream, **more).calls == ADDED
    assert not constraint_of(server.requests[0])
    server.script(fitting := '{\n  "city": "Oslo"\n}')
    assert (sdk.ask(stream=stream, **more).text, len(server.requests)) == (fitting, 1)
    server.script("The city is Oslo.", '{"city": "Oslo"}')
    assert json.loads(sdk.ask(stream=stream, **more).text) == {"city": "Oslo"}
    assert "city" in json.dumps(constraint_of(server.requests[-1]))


def test_images_survive_prompt_mode_and_a_retry(server, sdk):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGVsbG8="}}
    message = {"role": "user", "content": [{"type": "text", "text": "Look."}, image]}
    if sdk.protocol == "ollama":
        message = {"role": "user", "content": "Look.", "images": ["aGVsbG8="]}
    server.script(NO_TOOLS, sentinel("subtract", a=1), ADD)
    assert sdk.ask(messages=[message]).calls == ADDED
    assert ["aGVsbG8=" in json.dumps(request) for request in server.requests] == [True] * 3


def test_results_are_paired_with_their_calls(server, sdk):
    model, asked = new_model("prompt"), {"role": "user", "content": "Go."}
    server.script(sentinel("roll") + ADD, "Done.")
    first = sdk.ask(model=model)
    results = [sdk.result(first, 0, "six"), sdk.result(first, 1, "three")]
    sdk.ask(messages=[asked, first.message, *results], model=model)
    told = text_of(server.requests[-1]["messages"][-1])
    assert told.index("roll") < told.index("six") < told.index("add") < told.index("three")


def test_results_that_name_their_tools_may_come_in_any_order(server, proxy_url):
    calls = [
        {"function": {"name": name, "arguments": args}} for name, args in [("roll", {}), *ADDED]
    ]
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "tool_calls": calls},
        {"role": "tool", "tool_name": "add", "content": "three"},
        {"role": "tool", "content": "six"},
    ]
    server.script("Done.")
    Sdk("ollama", proxy_url).ask(messages=messages, model=new_model("prompt"))
    told = text_of(server.requests[-1]["messages"][-1])
    assert told.index("add") < told.index("three") < told.index("roll") < told.index("six")


def converse(server, sdks, stream):
    """Run an agent whose model looks one thing up again and again, until it is asked why."""

    def model(request):
        if request.get("tools"):
            return NO_TOOLS
        asked_before = [r for r in server.requests[:-1] if not r.get("tools")]
        results = json.dumps(request["messages"]).count("at sea")
        again = asked_before and json.dumps(asked_before[-1]["messages"]).count("at sea") == results
        return "It is at sea." if again else sentinel("get_order", number=7)

    server.script(model)
    name, messages, answers = new_model(), [{"role": "user", "content": "Where is order 7?"}], []
    for turn in range(8):
        sdk = sdks[turn % len(sdks)]
        answers.append(sdk.ask([tool("get_order", number="integer")], messages, stream, name))
        if not answers[-1].calls:
            break
        messages += [answers[-1].message, sdk.result(answers[-1], 0, "at sea")]
    sent = json.dumps([r["messages"] for r in server.requests if not r.get("tools")])
    return answers, re.sub("lenient_[0-9a-f]{24}", "ID", sent)


def test_a_loop_is_seen_and_two_proxies_give_what_one_gives(server, sdk, stream):
    answers, requests = converse(server, [sdk], stream)
    assert (answers[-1].text, answers[-1].calls) == ("It is at sea.", [])
    with proxy_to(server.url + "/v1") as other:
        assert converse(server, [sdk, Sdk(sdk.protocol, other)], stream) == (answers, requests)


def test_a_result_sent_without_tools_reaches_a_model_that_has_none(server, proxy_url):
    """Continue sends tools only after a user's message, and perhaps to another proxy."""
    server.script("It is 3.", pages={"/api/show": {"capabilities": ["completion"]}})
    call = {"function": {"name": "add", "arguments": {"a": 1, "b": 2}}}
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "content": "three"},
    ]
    assert Sdk("ollama", proxy_url).ask(None, messages).text == "It is 3."
    last = server.requests[0]["messages"][-1]
    assert (last["role"], "three" in last["content"]) == ("user", True)


@pytest.mark.parametrize("kind", ["weak", "prompt"])
def test_a_history_keeps_its_reasoning_and_unknown_fields(server, proxy_url, protocol, path, kind):
    thought = "thinking" if protocol == "ollama" else "reasoning_content"
    call = {"function": {"name": "roll", "arguments": {} if protocol == "ollama" else "{}"}}
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "tool_calls": [call], thought: "Luck first.", "x_message": 1},
        {"role": "tool", "content": "six"},
    ]
    server.script("Six.")
    httpx.post(proxy_url + path, json=body(model=new_model(kind), messages=messages), verify=TLS)
    *_, called, result = server.requests[0]["messages"]
    assert (called[thought], called["x_message"]) == ("Luck first.", 1)
    if kind == "weak" and protocol == "ollama":
        assert result["tool_name"] == "roll"
    elif kind == "weak":
        assert result["tool_call_id"] == called["tool_calls"][0]["id"]
