"""What a proxy that is left running meets: odd replies, lost connections and very large input."""

import json
import threading

import httpx
import pytest

from lenient_core import Options
from lenient_proxy import reply as upstream_reply
from tests.helpers import sentinel, tool
from tests.proxy.harness import (
    ADD,
    DROP,
    STALL,
    TLS,
    Bytes,
    Sdk,
    body,
    chunk,
    framed,
    frames,
    message_in,
    proxy_to,
    stream_of,
    whole_of,
)
from tests.server import Say

CHAT, DONE = "/v1/chat/completions", b"data: [DONE]\n\n"
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGVsbG8="}}


def saying(stream, finish="stop", **message):
    if stream:
        return stream_of("openai", chunk("openai", **message), chunk("openai", finish), DONE)
    return whole_of({"choices": [{"index": 0, "message": message, "finish_reason": finish}]})


def native(name, arguments):
    function = {"name": name, "arguments": arguments}
    return [{"index": 0, "id": "c1", "type": "function", "function": function}]


@pytest.mark.parametrize(
    "message",
    [
        {"refusal": "I cannot help with that."},
        {"audio": {"id": "a1", "data": "AAAA"}},
        {"images": [IMAGE]},
        {"content": [IMAGE]},
        {"finish": "content_filter"},
    ],
    ids=lambda message: next(iter(message)),
)
def test_a_reply_with_no_text_need_not_be_empty(upstream, http, stream, message):
    upstream.script(reply := saying(stream, **message))
    assert http.post(CHAT, json=body(stream)).content == b"".join(reply.parts)
    assert len(upstream.requests) == 1


def test_a_repair_keeps_what_came_beside_the_call(upstream, http, stream):
    details = [{"type": "reasoning.encrypted", "data": "opaque"}]
    calls = native("ADD", '{"a": 1, "b": 2}')
    upstream.script(saying(stream, "tool_calls", tool_calls=calls, reasoning_details=details))
    said = [*map(message_in, frames(http.post(CHAT, json=body(stream)).content))]
    assert [each["reasoning_details"] for each in said if "reasoning_details" in each] == [details]
    assert [c["function"]["name"] for each in said for c in each.get("tool_calls", ())] == ["add"]


def test_a_repair_keeps_the_other_parts_of_a_list(upstream, http, stream):
    upstream.script(saying(stream, content=[IMAGE, {"type": "text", "text": f"Look. {ADD}"}]))
    said = [*map(message_in, frames(http.post(CHAT, json=body(stream)).content))]
    [[image, text]] = [each["content"] for each in said if isinstance(each.get("content"), list)]
    assert (image, text["text"].strip()) == (IMAGE, "Look.")


def test_a_long_decimal_keeps_its_digits(upstream, http, stream):
    arguments = '{"amount": 0.12345678901234567890123}'
    upstream.script(saying(stream, "stop", tool_calls=native("pay", arguments)))
    response = http.post(CHAT, json=body(stream, tools=[tool("pay", amount="number")]))
    assert json.dumps(arguments) in response.text
    assert frames(response.content)[-1]["choices"][0]["finish_reason"] == "tool_calls"


@pytest.mark.parametrize("tools", [True, False], ids=["tools", "no tools"])
def test_a_connection_may_drop_after_the_end(upstream, http, protocol, path, tools):
    ending = [chunk(protocol, "stop"), *[DONE] * (protocol == "openai")]
    upstream.script(reply := stream_of(protocol, chunk(protocol, content="Hi."), *ending, DROP))
    response = http.post(path, json=body(True, **{} if tools else {"tools": None}))
    assert response.content == b"".join(reply.parts[:-1])


def test_a_request_is_not_sent_on_every_kept_connection(upstream):
    all_open = threading.Barrier(4, timeout=10)

    def kept(received):
        all_open.wait()
        return Bytes([b"ok"], keep_open=True)

    upstream.script(kept)
    with proxy_to(upstream.url, probe=False) as url, httpx.Client(verify=TLS) as http:
        clients = [threading.Thread(target=http.get, args=[url]) for _ in range(all_open.parties)]
        for client in clients:
            client.start()
        for client in clients:
            client.join()
        upstream.script(Bytes([], before_headers=DROP))
        assert http.post(url + CHAT, json=body()).status_code == 502
    assert len(upstream.requests) <= 2


def test_only_the_first_request_has_the_idempotency_key(upstream):
    replies = iter([saying(False, content=text) for text in (sentinel("subtract", a=1), ADD)])
    upstream.script(lambda got: next(replies) if got.target == CHAT else whole_of({}, 404))
    with proxy_to(upstream.url) as url:
        httpx.post(url + CHAT, json=body(), headers={"Idempotency-Key": "one"}, verify=TLS)
    *probes, first, retry = (each.headers["Idempotency-Key"] for each in upstream.requests)
    assert (set(probes), first, retry) == ({None}, "one", None)


@pytest.mark.parametrize("status", [200, 301, 307])
def test_a_page_in_place_of_a_reply_is_fetched_once(upstream, http, path, status):
    upstream.script(Bytes([b"<html>Moved</html>"], status, {"Location": "/login"}))
    response = http.post(path, json=body())
    assert (response.status_code, response.text) == (status, "<html>Moved</html>")
    assert len(upstream.requests) == 1


@pytest.mark.parametrize("call", [("subtract", {"a": 1}), ("add", {"a": "one", "b": 2})], ids=str)
def test_the_client_has_the_last_word_on_a_native_call(server, sdk, stream, call):
    server.script(Say(calls=[call]))
    assert (sdk.ask(stream=stream).calls, len(server.requests)) == ([call], 2)


def test_the_core_never_runs_on_the_event_loop_for_a_large_reply(server, stream, monkeypatch):
    """The loop is free if it answers another client while the repair stands still."""
    statuses, rows = [], [{"n": str(number)} for number in range(20_000)]
    row = {"type": "object", "properties": {"n": {"type": "integer"}}}

    def ask_the_proxy(arguments, *rest):
        statuses.append(httpx.get(f"{url}/lenient/health", verify=TLS).status_code)
        return arguments

    options = Options(coercers={"load": ask_the_proxy})
    monkeypatch.setattr("lenient_proxy.settings.Settings.options_for", lambda *given: options)
    server.script(sentinel("load", rows=rows), chunk=2000)
    with proxy_to(server.url) as url:
        tools = [tool("load", rows={"type": "array", "items": row})]
        [(_, arguments)] = Sdk("openai", url, timeout=60).ask(tools, stream=stream).calls
    assert (arguments["rows"][-1], set(statuses)) == ({"n": 19_999}, {200})


def test_an_event_of_15_mb_arrives_whole(upstream, http, protocol, path):
    event = framed(protocol, chunk(protocol, content="Hi.") | {"x_padding": "x" * 15 * 2**20})
    parts = [event[start : start + 2**14] for start in range(0, len(event), 2**14)]
    upstream.script(reply := stream_of(protocol, *parts, chunk(protocol, "stop")))
    assert http.post(path, json=body(True)).content == b"".join(reply.parts)


@pytest.mark.parametrize("kind", ["native call", "call as text", "event", "body"])
def test_an_endless_reply_is_ended_at_the_limit(upstream, http, monkeypatch, kind):
    monkeypatch.setattr(upstream_reply, "_LONGEST_REPLY", 2**20)
    monkeypatch.setattr(upstream_reply, "_MOST_KEPT", 2**21)
    filler, opening = "x" * 2**16, '{"a": "'
    first, more = {
        "native call": [chunk("openai", tool_calls=native("add", t)) for t in (opening, filler)],
        "call as text": [chunk("openai", content=t) for t in (ADD[:40] + opening, filler)],
    }.get(kind, [b"data: " + opening.encode(), filler.encode()])
    upstream.script(stream_of("openai", first, *[more] * (17 if "call" in kind else 32), STALL))
    response = http.post(CHAT, json=body(kind != "body"))
    assert frames(response.content)[-1]["error"]["code"] == "reply_too_large"
    assert len(upstream.requests) == 1


@pytest.mark.parametrize("depth", [101, 400, 900])
def test_a_history_that_is_nested_too_deeply_is_forwarded(upstream, http, protocol, path, depth):
    nested = '{"a":' * depth + "1" + "}" * depth
    call = {"id": "c1", "function": {"name": "add", "arguments": "NESTED"}}
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "3"}]
    written = json.dumps(nested) if protocol == "openai" else nested
    sent = json.dumps(body(messages=messages)).replace('"NESTED"', written).encode()
    upstream.script(reply := whole_of(chunk(protocol, "stop", content="Hi.")))
    assert http.post(path, content=sent).content == reply.parts[0]
    assert [each.content for each in upstream.requests] == [sent]
