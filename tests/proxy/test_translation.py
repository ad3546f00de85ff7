"""Messages and Responses through their makers' libraries, to a chat server and to an Ollama."""

import json
import threading

import anthropic
import httpx
import openai
import pydantic
import pytest

from lenient_proxy import outlet
from tests.helpers import sentinel
from tests.proxy.harness import (
    ADD,
    ADDED,
    KEY,
    OLLAMA_PAGES,
    TLS,
    TOOLS,
    TRANSLATED,
    Sdk,
    chunk,
    frames,
    new_model,
    proxy_to,
    stream_of,
    whole_of,
)
from tests.server import NO_TOOLS, Fail, Say, constraint_of, text_of

ERRORS = (anthropic.APIError, openai.APIError)
GO = {"role": "user", "content": "Go."}
PNG = "data:image/png;base64,aGVsbG8="


class City(pydantic.BaseModel):
    city: str


@pytest.fixture(params=TRANSLATED)
def route(request):
    return request.param


@pytest.fixture
def sdk(route, proxy_url):
    return Sdk(route, proxy_url)


@pytest.fixture(params=[None, OLLAMA_PAGES], ids=["chat completions", "Ollama"])
def script(request, server):
    return lambda *replies: server.script(*replies, pages=request.param)


@pytest.fixture
def claude(proxy_url):
    return Sdk("messages", proxy_url).client.messages


@pytest.fixture
def responses(proxy_url):
    return Sdk("responses", proxy_url).client.responses


def asking(route, **more):
    given = {"messages": [GO], "max_tokens": 9} if route == "messages" else {"input": "Go."}
    return {"model": new_model()} | given | more


@pytest.mark.parametrize("tools", [TOOLS, None], ids=["tools", "no tools"])
def test_prose_and_reasoning(script, sdk, stream, tools):
    script(Say("Hyvää\u2028päivää.", thinking="A greeting."))
    answer = sdk.ask(tools, stream=stream)
    assert (answer.text, answer.reasoning, answer.tokens) == (
        "Hyvää\u2028päivää.",
        "A greeting.",
        15,
    )
    assert answer.finish == {"messages": "end_turn", "responses": "completed"}[sdk.protocol]


@pytest.mark.parametrize(
    "replies",
    [
        [Say("Adding.", ADDED, finish="tool_calls")],
        [f"Adding.{ADD}"],
        ["Adding." + sentinel("subtract", a=1), ADD],
        [NO_TOOLS, f"Adding.{ADD}"],
    ],
    ids=["native", "text", "retry", "prompt mode"],
)
def test_a_call(script, sdk, stream, replies):
    script(*replies)
    answer = sdk.ask(stream=stream)
    assert answer.calls == ADDED
    assert answer.finish == {"messages": "tool_use", "responses": "completed"}[sdk.protocol]


def test_a_reply_goes_back_as_one_message_with_its_results(server, script, sdk, stream):
    script(Say("Both.", [("roll", {}), *ADDED], thinking="Luck first."), "Done.")
    first = sdk.ask(stream=stream, model=(model := new_model()))
    results = [sdk.result(first, 0, "six"), sdk.result(first, 1, "three")]
    assert sdk.ask(messages=[GO, first.message, *results], model=model).text == "Done."
    *_, called, six, three = server.requests[-1]["messages"]
    assert called["content"] == "Both."
    assert called.get("thinking", called.get("reasoning_content")) == "Luck first."
    assert [(each["tool_call_id"], each["content"]) for each in (six, three)] == [
        (call["id"], text)
        for call, text in zip(called["tool_calls"], ["six", "three"], strict=True)
    ]


@pytest.mark.parametrize(
    "say",
    [Say(ADD[:30]), Say(calls=[("add", '{"a": 1')]), Say(calls=[("roll", "")])],
    ids=["text", "native", "only a name"],
)
@pytest.mark.parametrize("tools", [TOOLS, TOOLS * 2], ids=["repaired", "forwarded"])
def test_a_call_that_hits_the_limit_is_withheld(server, sdk, stream, say, tools):
    server.script(Say(say.text, say.calls, finish="length"))
    answer = sdk.ask(tools, stream=stream)
    assert answer.calls == []
    assert answer.finish == {"messages": "max_tokens", "responses": "incomplete"}[sdk.protocol]


@pytest.mark.parametrize("tools", [TOOLS, TOOLS * 2], ids=["repaired", "forwarded"])
@pytest.mark.parametrize("ending", [{"then": "drop"}, {"finish": None}], ids=str)
def test_a_stream_that_breaks_off_fails_and_shows_no_call(script, sdk, proxy_url, tools, ending):
    script(Say("Adding.", ADDED, **ending))
    with pytest.raises(ERRORS, match="broke off"):
        sdk.ask(tools, stream=True)
    flat = [{"type": "function"} | each["function"] for each in tools]
    given = flat if sdk.protocol == "responses" else [{"name": each["name"]} for each in flat]
    request = asking(sdk.protocol, tools=given, stream=True)
    response = httpx.post(proxy_url + TRANSLATED[sdk.protocol], json=request, verify=TLS)
    assert "Add" in response.text
    assert [kind for kind in ('"tool_use"', '"function_call"') if kind in response.text] == []


def test_a_refusal_is_shown(server, sdk, stream):
    server.script(Say(refusal="I will not."))
    assert sdk.ask(stream=stream).text == "I will not."
    server.script(Say(finish="content_filter"))
    assert sdk.ask(stream=stream).finish in ("refusal", "incomplete")


def test_a_forced_choice_and_one_call_only(script, sdk, stream):
    choice = {"tool_choice": {"type": "function", "name": "add"}, "parallel_tool_calls": False}
    if sdk.protocol == "messages":
        choice = {"tool_choice": {"type": "tool", "name": "add", "disable_parallel_tool_use": True}}
    script(sentinel("roll"), ADD + sentinel("add", a=3, b=4))
    assert sdk.ask(stream=stream, **choice).calls == ADDED


def test_a_forced_call_that_never_comes_is_an_error_that_agents_do_not_repeat(script, sdk):
    script("I would rather chat.")
    with pytest.raises((anthropic.BadRequestError, openai.BadRequestError)) as raised:
        sdk.ask(tool_choice={"type": "any"} if sdk.protocol == "messages" else "required")
    assert raised.value.response.json()["lenient"]["outcome"] == "failed"


@pytest.mark.parametrize("tools", [TOOLS, None], ids=["tools", "no tools"])
def test_a_schema(server, script, sdk, stream, tools):
    given = {"type": "json_schema", "schema": City.model_json_schema()}
    more = {"text": {"format": given | {"name": "City"}}}
    if sdk.protocol == "messages":
        more = {"extra_body": {"output_config": {"format": given}}}
    script(*["It is Oslo."] * bool(tools), '{"city": "Oslo"}')
    assert City.model_validate_json(sdk.ask(tools, stream=stream, **more).text).city == "Oslo"
    assert "city" in json.dumps(constraint_of(server.requests[-1]))


@pytest.mark.parametrize("tools", [TOOLS, None], ids=["tools", "no tools"])
def test_an_error_keeps_its_status_in_the_protocols_form(script, sdk, stream, tools):
    script(Fail(429, "Slow down."))
    with pytest.raises((anthropic.RateLimitError, openai.RateLimitError)) as raised:
        sdk.ask(tools, stream=stream)
    error = raised.value.response.json()["error"]
    assert error["message"] == "Slow down."
    assert (error["type"] == "rate_limit_error") == (sdk.protocol == "messages")


@pytest.mark.parametrize(
    "said",
    [
        "the input length exceeds the context length",
        "request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it",
        "This model's maximum context length is 4096 tokens. However, you requested 9000.",
    ],
    ids=["Ollama", "llama.cpp", "vLLM"],
)
def test_an_overflow_is_the_error_on_which_agents_compact(server, sdk, stream, said):
    server.script(Fail(400, said))
    with pytest.raises(ERRORS) as raised:
        sdk.ask(stream=stream)
    if sdk.protocol == "messages":
        assert raised.value.body["error"]["message"] == f"prompt is too long: {said}"
    else:
        assert raised.value.body["code"] == "context_length_exceeded"
        assert hasattr(raised.value, "status_code") != stream  # Codex knows it only as an event.


@pytest.mark.parametrize(
    "more",
    [
        {"messages": "Go.", "input": 7},
        {"messages": [{"content": "Go."}], "input": [{"content": "Go."}]},
        {"messages": [{"role": "user", "content": [{"type": "text", "text": 7}]}], "input": [[]]},
        {"tools": [{"type": "custom"}]},
        {"tools": 3},
        {"tool_choice": {"type": "tool"}},
    ],
    ids=str,
)
def test_a_malformed_request_is_a_400(upstream, http, route, more):
    response = http.post(TRANSLATED[route], json=asking(route, **more))
    assert (response.status_code, upstream.requests) == (400, [])
    assert response.json()["error"]["type"] == "invalid_request_error"


def test_the_proxys_own_errors_have_anthropics_envelope(http):
    response = http.post("/v1/messages", json={}, headers={"Origin": "https://evil.test"})
    assert (response.status_code, response.json()["type"]) == (403, "error")


def test_a_wait_is_filled_with_an_event(upstream, http, route, monkeypatch):
    monkeypatch.setattr(outlet, "KEEP_ALIVE_SECONDS", 0.005)
    filler, seen = {"messages": b"ping", "responses": b"keepalive"}[route], threading.Event()
    upstream.script(stream_of("openai", seen, chunk("openai", "stop", content="Hi.")))
    tools = [{"name": "roll"} | ({"type": "function"} if route == "responses" else {})]
    request, received = asking(route, tools=tools, stream=True), b""
    with http.stream("POST", TRANSLATED[route], json=request) as response:
        for part in response.iter_bytes():
            received += part
            if filler in received:
                seen.set()
    first, *_, last = (event["type"] for event in frames(received))
    assert (first, last) in [
        ("message_start", "message_stop"),
        ("response.created", "response.completed"),
    ]


def test_a_server_that_neither_streams_nor_counts(upstream, http, route):
    said = {"message": {"content": "Hello there."}, "finish_reason": "stop"}
    upstream.script(whole_of({"choices": [said]}))
    answer = Sdk(route, str(http.base_url)).ask(None, "word " * 400, stream=True)
    assert (answer.text, 400 < answer.tokens < 600) == ("Hello there.", True)
    [received] = upstream.requests
    assert (received.target, received.headers["Authorization"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
    )


def test_a_route_can_be_left_alone(upstream, route):
    upstream.script(reply := whole_of({"any": "thing"}))
    with proxy_to(upstream.url, pass_through=TRANSLATED[route]) as url:
        for path in (TRANSLATED[route], f"{TRANSLATED[route]}/count_tokens"):
            assert httpx.post(url + path, content=b"?", verify=TLS).content == reply.parts[0]
            assert (upstream.requests[-1].target, upstream.requests[-1].content) == (path, b"?")


def test_what_claude_code_sends(server, claude):
    image = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": "aGVsbG8="},
    }
    call = {"type": "tool_use", "id": "t1", "name": "look", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "t1", "is_error": True}
    server.script("Done.")
    claude.create(
        model=new_model(),
        max_tokens=32,
        stop_sequences=["END"],
        system=[
            {"type": "text", "text": "x-anthropic-billing-header: cch=17;"},
            {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}},
        ],
        tools=[{"type": "web_search_20250305", "name": "web_search"}],
        tool_choice={"type": "auto"},
        messages=[
            GO,
            {"role": "assistant", "content": [{"type": "redacted_thinking", "data": "x"}, call]},
            {
                "role": "user",
                "content": [result | {"content": [{"type": "text", "text": "Blurred."}, image]}],
            },
            {"role": "system", "content": "It is Monday."},
        ],
    )
    [sent] = server.requests
    assert (sent["max_tokens"], sent["stop"]) == (32, ["END"])
    assert not {"tools", "tool_choice"} & sent.keys()
    assert [(message["role"], text_of(message)) for message in sent["messages"]] == [
        ("system", "Be brief."),
        ("user", "Go."),
        ("assistant", ""),
        ("tool", "Error:\n\nBlurred."),
        ("user", "It is Monday."),
    ]
    assert sent["messages"][-1]["content"][0] == {"type": "image_url", "image_url": {"url": PNG}}


@pytest.mark.parametrize(
    ("reply", "least", "most"),
    [
        (whole_of({"input_tokens": 77}), 77, 77),
        (whole_of({"error": "no such route"}, 404), 1000, 1500),
        (whole_of({"error": "no such route"}), 1000, 1500),
    ],
    ids=["counted", "404", "an error under 200"],
)
def test_tokens_are_counted_or_estimated(upstream, http, reply, least, most):
    upstream.script(reply)
    claude, message = (
        Sdk("messages", str(http.base_url)).client.messages,
        GO | {"content": "word " * 1000},
    )
    assert least <= claude.count_tokens(model="m", messages=[message]).input_tokens <= most


def test_cached_tokens_are_counted_apart(upstream, http):
    usage = {
        "prompt_tokens": 10,
        "completion_tokens": 5,
        "prompt_tokens_details": {"cached_tokens": 8},
    }
    upstream.script(whole_of(chunk("openai", "stop", content="Hi.") | {"usage": usage}))
    counted = http.post("/v1/messages", json=asking("messages")).json()["usage"]
    assert counted == {"input_tokens": 2, "cache_read_input_tokens": 8, "output_tokens": 5}


def test_what_codex_sends(server, script, responses, stream):
    patch = {
        "type": "custom",
        "name": "apply_patch",
        "format": {"type": "grammar", "definition": "start: x"},
    }
    inner = {"type": "function"} | TOOLS[0]["function"]
    tools = [patch, {"type": "namespace", "name": "math", "tools": [inner]}, {"type": "web_search"}]
    look = {"role": "user", "content": [{"type": "input_image", "image_url": PNG}]}
    given = [{"role": "developer", "content": text} for text in ("One.", "Two.")] + [look]
    script(sentinel("math__add", a=1, b=2) + sentinel("apply_patch", input="*** Begin\n"), "Done.")
    request = {"model": new_model(), "tools": tools, "store": False, "instructions": "Zero."}
    reply = responses.create(input=given, stream=stream, **request)
    items = (
        [e.item for e in reply if e.type.endswith("output_item.done")] if stream else reply.output
    )
    added, patched = items
    assert (added.type, added.namespace, added.name) == ("function_call", "math", "add")
    assert (patched.type, patched.input) == ("custom_tool_call", "*** Begin\n")

    results = [{"type": f"{i.type}_output", "call_id": i.call_id, "output": "ok"} for i in items]
    responses.create(input=[*given, *items, *results], **request)
    sent = server.requests[-1]
    system, user, called, *_ = sent["messages"]
    names = [call["function"]["name"] for call in called["tool_calls"]]
    assert (system["role"], names) == ("system", ["math__add", "apply_patch"])
    assert system["content"].startswith("Zero.\n\nOne.\n\nTwo.")
    assert "aGVsbG8=" in json.dumps(user)
    assert "start: x" in sent["tools"][0]["function"]["description"]


def test_openais_own_parser_takes_a_schema(script, responses):
    script('{"city": "Oslo"}')
    parsed = responses.parse(model=new_model(), input="Where?", text_format=City).output_parsed
    assert parsed == City(city="Oslo")


@pytest.mark.parametrize(
    "more",
    [
        {"previous_response_id": "resp_1"},
        {"conversation": "conv_1"},
        {"background": True},
        {"input": [{"type": "item_reference", "id": "msg_1"}]},
    ],
    ids=str,
)
def test_what_needs_stored_state_is_refused(responses, more):
    with pytest.raises(openai.BadRequestError, match="stores nothing"):
        responses.create(**asking("responses", **more))
