"""To an Ollama, a chat request goes out as /api/chat, and to any other server as a completion."""

import json

import httpx
import ollama
import openai
import pytest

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
    chunk,
    new_model,
    proxy_to,
    whole_of,
)
from tests.server import Fail, Say

CHAT = "/v1/chat/completions"


@pytest.fixture
def sdk(proxy_url):
    return Sdk("openai", proxy_url)


def chat_targets(upstream, pages, ask, **settings):
    def answer(received):
        if received.target == CHAT:
            return whole_of({"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]})
        if received.target == "/api/chat":
            return whole_of(chunk("ollama", "stop", content="Hi."))
        return whole_of(pages.get(received.target), 200 if received.target in pages else 404)

    upstream.script(answer)
    with proxy_to(upstream.url, **settings) as url:
        assert ask(url).text == "Hi."
    return [each.target for each in upstream.requests if "chat" in each.target]


@pytest.mark.parametrize("tools", [TOOLS, None], ids=["tools", "no tools"])
@pytest.mark.parametrize("route", ["openai", *TRANSLATED])
def test_every_route_leads_to_api_chat(upstream, route, tools):
    targets = chat_targets(upstream, OLLAMA_PAGES, lambda url: Sdk(route, url).ask(tools))
    assert targets == ["/api/chat"]


@pytest.mark.parametrize("page", OLLAMA_PAGES)
def test_a_server_that_imitates_one_page_is_no_ollama(upstream, page):
    pages = {page: OLLAMA_PAGES[page]}
    assert chat_targets(upstream, pages, lambda url: Sdk("openai", url).ask()) == [CHAT]


@pytest.mark.parametrize("settings", [{"probe": False}, {"pass_through": [CHAT]}], ids=str)
def test_that_can_be_switched_off(upstream, settings):
    targets = chat_targets(upstream, OLLAMA_PAGES, lambda u: Sdk("openai", u).ask(), **settings)
    assert (targets, len(upstream.requests)) == ([CHAT], 1)


def test_what_api_chat_cannot_hold_is_left_to_v1(upstream):
    audio = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}
    messages = [{"role": "user", "content": [audio]}]
    targets = chat_targets(upstream, OLLAMA_PAGES, lambda u: Sdk("openai", u).ask(None, messages))
    assert targets == [CHAT]


def test_it_is_asked_once_what_it_is(server, sdk):
    server.script("Hi.", pages=OLLAMA_PAGES)
    for model in [new_model()] * 3:
        sdk.ask(None, model=model)
    assert [path for path, _ in server.probes] == ["/api/version", "/api/show"]


def test_a_model_that_was_missing_is_asked_about_again(server, sdk):
    missing, model = Fail(404, "model not found"), new_model()
    server.script(missing, pages=OLLAMA_PAGES | {"/api/show": missing})
    with pytest.raises(openai.NotFoundError):
        sdk.ask(None, model=model)
    server.script("Hi.", pages=OLLAMA_PAGES)
    sdk.ask(None, model=model, max_tokens=9)
    assert server.requests[0]["options"] == {"num_predict": 9}


def test_the_request(server, proxy_url):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGVsbG8="}}
    call = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Look."}, image]},
        {"role": "assistant", "content": None, "reasoning": "Add.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "1"},
    ]
    more = {"temperature": 0, "stop": "END", "max_completion_tokens": 9, "keep_alive": "1h"}
    more |= {"response_format": {"type": "json_object"}, "options": {"num_ctx": 8192}}
    server.script("{}", pages=OLLAMA_PAGES)
    httpx.post(proxy_url + CHAT, json=body(messages=messages, **more), verify=TLS)
    [sent] = server.requests
    system, user, called, result = sent["messages"]
    assert (system["role"], user["content"], user["images"]) == ("system", "Look.", ["aGVsbG8="])
    assert (called["thinking"], result["tool_name"]) == ("Add.", "add")
    assert called["tool_calls"][0]["function"]["arguments"] == {"a": 1}
    assert sent["options"] == {"temperature": 0, "stop": ["END"], "num_predict": 9, "num_ctx": 8192}
    assert (sent["format"], sent["keep_alive"], sent["stream"]) == ("json", "1h", False)


@pytest.mark.parametrize(
    ("capabilities", "effort", "think"),
    [(["thinking"], "max", "high"), (["thinking"], "none", False), (["completion"], "high", None)],
)
def test_only_a_model_that_thinks_is_told_how_hard(server, proxy_url, capabilities, effort, think):
    server.script("Hi.", pages=OLLAMA_PAGES | {"/api/show": {"capabilities": capabilities}})
    thinking = {"type": "disabled" if effort == "none" else "adaptive"}
    for route, more in {
        "openai": {"reasoning_effort": effort},
        "responses": {"reasoning": {"effort": effort}},
        "messages": {"thinking": thinking, "output_config": {"effort": effort}},
    }.items():
        Sdk(route, proxy_url).ask(None, extra_body=more)
    assert [request.get("think") for request in server.requests] == [think] * 3
    assert [request.get("truncate") for request in server.requests] == [None, False, False]


@pytest.mark.parametrize("say", [Say(ADD), Say(calls=ADDED)], ids=["text", "native"])
def test_the_reply(server, sdk, stream, say):
    server.script(Say(f"Adding.{say.text}", say.calls, "Sums."), pages=OLLAMA_PAGES)
    answer = sdk.ask(stream=stream, **{"stream_options": {"include_usage": True}} if stream else {})
    assert (answer.text, answer.reasoning, answer.calls) == ("Adding.", "Sums.", ADDED)
    assert (answer.finish, answer.tokens) == ("tool_calls", 15)


def test_openais_own_accumulator_takes_the_stream(server, sdk):
    server.script(f"Adding.{ADD}", pages=OLLAMA_PAGES)
    state = openai.lib.streaming.chat.ChatCompletionStreamState()
    for part in sdk.client.chat.completions.create(**body(stream=True)):
        state.handle_chunk(part)
    [call] = state.get_final_completion().choices[0].message.tool_calls
    assert [(call.function.name, json.loads(call.function.arguments))] == ADDED


def test_an_error_in_mid_stream_is_raised(server, sdk):
    """Ollama's own /v1 swallows it."""
    server.script(Fail(500, "out of memory", in_stream=True), pages=OLLAMA_PAGES)
    with pytest.raises(openai.APIError, match="out of memory"):
        sdk.ask(None, stream=True)


@pytest.mark.parametrize(("pages", "target"), [(CHAT_PAGES, CHAT), ({}, "/api/chat")])
def test_ollamas_client_is_translated_for_a_server_that_is_known_to_be_another(
    upstream, pages, target
):
    assert chat_targets(upstream, pages, lambda url: Sdk("ollama", url).ask()) == [target]


def test_ollamas_client_works_on_a_server_of_chat_completions(server, proxy_url, stream):
    sdk, model = Sdk("ollama", proxy_url), new_model()
    look = {"role": "user", "content": "Look.", "images": ["iVBORw0K"]}
    server.script(
        Say(f"Adding.{ADD}", thinking="Sums."),
        "It is 3.",
        Fail(429, "Slow down."),
        pages=CHAT_PAGES,
    )
    first = sdk.ask(messages=[look], stream=stream, model=model)
    assert (first.text, first.reasoning, first.calls) == ("Adding.", "Sums.", ADDED)
    assert (first.finish, first.tokens) == ("stop", 15)

    messages, options = (
        [look, first.message, sdk.result(first, 0, "3")],
        {"num_predict": 9, "seed": 1},
    )
    assert sdk.ask(None, messages, stream, model, options=options, format="json").text == "It is 3."
    sent = server.requests[-1]
    user, called, result = sent["messages"]
    assert user["content"][1]["image_url"] == {"url": "data:image/png;base64,iVBORw0K"}
    assert result["tool_call_id"] == called["tool_calls"][0]["id"]
    assert (sent["max_tokens"], sent["seed"], sent["response_format"]) == (
        9,
        1,
        {"type": "json_object"},
    )

    with pytest.raises(ollama.ResponseError, match=r"Slow down. \(status code: 429"):
        sdk.ask(stream=stream, model=model)
