"""Timing, errors and hang-ups. Events order what happens, so that nothing rests on a sleep."""

import asyncio
import json
import socket
import threading

import httpx
import ollama
import openai
import pytest

from lenient_proxy import outlet
from tests.helpers import THOROUGH, sentinel
from tests.proxy.harness import (
    ADD,
    ADDED,
    DROP,
    STALL,
    TLS,
    Bytes,
    Sdk,
    body,
    chunk,
    frames,
    message_in,
    proxy_to,
    stream_of,
    whole_of,
)
from tests.server import NO_TOOLS

ERRORS = (openai.APIError, ollama.ResponseError)
WRONG = sentinel("subtract", a=1)


@pytest.fixture
def sdk(protocol, http):
    return Sdk(protocol, str(http.base_url))


@pytest.fixture
def says(protocol):
    """A stream of these texts and other parts, with its proper end."""

    def reply(*parts, **more):
        parts = [
            chunk(protocol, content=part)
            if isinstance(part, str) and part not in (DROP, STALL)
            else part
            for part in parts
        ]
        return stream_of(protocol, *parts, chunk(protocol, "stop"), **more)

    return reply


def test_prose_leaves_as_it_arrives(upstream, http, path, says):
    seen = threading.Event()
    upstream.script(says("Let me add. <tool", seen, ADD.removeprefix("<tool")))
    with http.stream("POST", path, json=body(True)) as response:
        parts = response.iter_bytes()
        assert message_in(frames(next(parts))[0])["content"] == "Let me add. "
        seen.set()
        assert b'"name":"add"' in b"".join(parts)


@pytest.mark.parametrize(
    "wait", ["for the first token", "in a call", "for a retry", "for a retry after an error"]
)
def test_a_wait_is_filled_with_what_clients_skip(upstream, sdk, says, monkeypatch, wait):
    resumed, fillers = threading.Event(), []
    keep_alive = outlet.Outlet.keep_alive

    def counting(self, filler):
        def counted():
            fillers.append(filler())
            if len(fillers) == 3:
                resumed.set()
            return fillers[-1]

        return keep_alive(self, counted)

    monkeypatch.setattr(outlet, "KEEP_ALIVE_SECONDS", 0.005)
    monkeypatch.setattr(outlet.Outlet, "keep_alive", counting)
    late = says(ADD, before_headers=resumed)
    upstream.script(
        *{
            "for the first token": [says(resumed, ADD)],
            "in a call": [says(ADD[:20], resumed, ADD[20:])],
            "for a retry": [says(WRONG), late],
            "for a retry after an error": [whole_of({"error": "failed to parse JSON"}, 500), late],
        }[wait]
    )
    answer = sdk.ask(stream=True)
    assert (answer.calls, answer.text, resumed.is_set()) == (ADDED, "", True)


@pytest.mark.parametrize("before", [[], [whole_of({"error": NO_TOOLS.message}, 400)]], ids=len)
def test_an_error_keeps_its_status_however_late(upstream, http, path, stream, monkeypatch, before):
    monkeypatch.setattr(outlet, "KEEP_ALIVE_SECONDS", 0.001)
    error = whole_of({"error": {"message": "Slow down.", "x": 1}}, 429, **{"Retry-After": "3"})
    error.before_headers = loaded = threading.Event()
    upstream.script(*before, error)
    threading.Timer(0.03, loaded.set).start()
    response = http.post(path, json=body(stream))
    assert (response.status_code, response.content) == (429, error.parts[0])
    assert response.headers["Retry-After"] == "3"


@pytest.mark.parametrize("tools", [True, False], ids=["tools", "no tools"])
@pytest.mark.parametrize("fault", ["drops", "says so"])
def test_a_later_error_is_raised_by_the_client(upstream, sdk, says, fault, tools):
    error = {"error": "out of memory" if sdk.protocol == "ollama" else {"message": "out of memory"}}
    upstream.script(says("It is", DROP if fault == "drops" else error))
    with pytest.raises(ERRORS, match=r"broke off|out of memory"):
        sdk.ask(stream=True, **{} if tools else {"tools": None})


@pytest.mark.parametrize(
    "error", [{"error": "busy"}, {"object": "error", "message": "busy"}, "busy"]
)
def test_an_error_in_a_retry_comes_in_the_protocols_form(upstream, sdk, says, error):
    upstream.script(says(f"Trying. {WRONG}"), whole_of(error, 503))
    with pytest.raises(ERRORS, match="busy"):
        sdk.ask(stream=True)


@pytest.mark.parametrize("rest", [b"", b'data: {"id": "r', b'{"model": "m'], ids=str)
def test_a_stream_that_just_ends_is_an_error(upstream, http, protocol, path, rest):
    upstream.script(stream_of(protocol, chunk(protocol, content="It is <"), *filter(None, [rest])))
    response = http.post(path, json=body(True))
    *said, last = frames(response.content)
    assert "".join(message_in(data)["content"] for data in said) == "It is <"
    assert "broke off" in str(last["error"])
    assert "[DONE]" not in response.text


def test_so_is_one_that_ends_after_a_call(upstream, sdk, protocol):
    upstream.script(stream_of(protocol, chunk(protocol, content=ADD)))
    with pytest.raises(ERRORS, match="broke off"):
        sdk.ask(stream=True)


def test_an_empty_stream_is_a_502_with_no_retry(upstream, http, protocol, path):
    upstream.script(stream_of(protocol))
    assert (http.post(path, json=body(True)).status_code, len(upstream.requests)) == (502, 1)


@pytest.mark.parametrize("route", ["/v1/messages", "/v1/responses"])
def test_a_stream_in_another_protocol_is_cut_where_it_breaks_off(upstream, route):
    upstream.script(stream_of("openai", b"event: ping\ndata: {}\n\n", DROP))
    with (
        proxy_to(upstream.url, pass_through=[route]) as url,
        pytest.raises(httpx.RemoteProtocolError),
    ):
        httpx.post(url + route, json={}, verify=TLS)


@pytest.mark.parametrize("route", ["/api/chat", "/api/embed"])
def test_only_a_kept_connection_that_closes_earns_another(upstream, http, route):
    kept, closes = whole_of(chunk("ollama", "stop", content="Hi.")), Bytes([], before_headers=DROP)
    kept.keep_open = True
    upstream.script(kept, closes, kept, closes)
    statuses = [http.post(route, json=body()).status_code for _ in range(3)]
    assert (statuses, len(upstream.requests)) == ([200, 200, 502], 4)


@pytest.mark.parametrize(
    "content",
    [b"<html>Sign in</html>", b"[]", b'{"choices": 3, "message": 3}', b'{"detail": "Not here"}'],
)
def test_a_reply_in_another_protocol_is_handed_on(upstream, http, path, content):
    upstream.script(Bytes([content], headers={"Content-Type": "text/html"}))
    response = http.post(path, json=body())
    assert (response.status_code, response.content) == (200, content)


@pytest.mark.parametrize(
    "call", ["add", {"id": [1], "function": {"name": "add"}}, {"function": {"name": 7}}]
)
def test_so_is_one_whose_calls_have_another_shape(upstream, http, path, call):
    message = {"tool_calls": [call]}
    upstream.script(reply := whole_of({"message": message, "choices": [{"message": message}]}))
    assert http.post(path, json=body()).content == reply.parts[0]


def test_a_dead_upstream_is_named_without_its_password(caplog):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with proxy_to(f"http://ann:hunter2@{address}/v1") as url, httpx.Client(verify=TLS) as http:
            for path in ("/v1/chat/completions", "/api/chat", "/api/show", "/api/pull"):
                response = http.post(url + path, json=body(True))
                assert (response.status_code, address in str(response.json()["error"])) == (
                    502,
                    True,
                )
                assert "hunter2" not in response.text + caplog.text


@pytest.mark.parametrize("tools", [True, False], ids=["tools", "no tools"])
@pytest.mark.parametrize("when", ["loading", "writing"])
def test_a_hang_up_stops_the_upstream(upstream, http, path, says, stream, when, tools):
    upstream.script(says("It", STALL, before_headers=STALL if when == "loading" else None))
    content = json.dumps(body(stream, **{} if tools else {"tools": None}))
    with socket.create_connection((http.base_url.host, http.base_url.port)) as client:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}"
        client.sendall(f"{head}\r\n\r\n{content}".encode())
        assert upstream.stalled.acquire(timeout=5)
    assert upstream.client_left.acquire(timeout=5)
    assert len(upstream.requests) == 1


async def test_streams_at_once_stay_apart(upstream, http):
    all_open, count = threading.Event(), 200 if THOROUGH else 20

    def echo(received):
        number = int(json.loads(received.content)["messages"][0]["content"])
        protocol, call = "openai" if number % 2 else "ollama", sentinel("add", a=number, b=0)
        if len(upstream.requests) == count:
            all_open.set()
        first, second = (
            chunk(protocol, content=t) for t in (f"For {number}. {call[:20]}", call[20:])
        )
        return stream_of(protocol, first, all_open, second, chunk(protocol, "stop"))

    async def ask(client, number):
        request = body(True, messages=[{"role": "user", "content": str(number)}])
        path = "/v1/chat/completions" if number % 2 else "/api/chat"
        said = [*map(message_in, frames((await client.post(path, json=request)).content))]
        [args] = [call["function"]["arguments"] for m in said for call in m.get("tool_calls", ())]
        args = json.loads(args) if number % 2 else args
        return "".join(each.get("content", "") for each in said).strip(), args["a"]

    upstream.script(echo)
    settings = {"limits": httpx.Limits(max_keepalive_connections=0), "timeout": 20, "verify": TLS}
    async with httpx.AsyncClient(base_url=http.base_url, **settings) as client:
        answers = await asyncio.gather(*(ask(client, number) for number in range(count)))
    assert answers == [(f"For {number}.", number) for number in range(count)]
