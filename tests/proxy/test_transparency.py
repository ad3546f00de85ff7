"""With nothing to mend, each side gets the other's bytes. Unknown fields travel in any case."""

import gzip
import json
import threading

import httpx
import pytest

from tests.proxy.harness import (
    ADD,
    DROP,
    TOOLS,
    Bytes,
    body,
    chunk,
    framed,
    frames,
    message_in,
    stream_of,
    whole_of,
)

DONE = b"data: [DONE]\n\n"
ODD = {"x_top": {"kept": [1, 2.50]}}
ARGUMENTS = '{ "b":2, "a":1 }'


def parts_of(protocol, text, name):
    """A reply's chunks, with a field that nobody knows at every level."""
    said = [chunk(protocol, role="assistant", content=text[:4], x_message="é")]
    said += [chunk(protocol, content=text[4:]) | ODD]
    if protocol == "ollama":
        call = {"id": "c1", "function": {"name": name, "arguments": {"b": 2, "a": 1}}, "x_call": 1}
        calls = [chunk(protocol, tool_calls=[call])] if name else []
        return [*said, *calls, chunk(protocol, "stop") | {"eval_count": 5, "x_end": 1}]
    head = {"index": 0, "id": "c1", "type": "function", "function": {"name": name}, "x_call": 1}
    rest = {"index": 0, "function": {"arguments": ARGUMENTS}}
    calls = [chunk(protocol, tool_calls=[call]) for call in (head, rest) if name]
    usage = chunk(protocol) | {"choices": [], "usage": {"completion_tokens": 5, "x_end": 1}}
    finish = chunk(protocol, "tool_calls" if name else "stop")
    return [b": waiting\n\n", *said, *calls, finish, usage, DONE]


def reply_of(protocol, stream, text, name=None):
    if stream:
        return stream_of(protocol, *parts_of(protocol, text, name))
    arguments = json.loads(ARGUMENTS) if protocol == "ollama" else ARGUMENTS
    call = {"id": "c1", "function": {"name": name, "arguments": arguments}, "x_call": 1}
    message = {"role": "assistant", "content": text, "x_message": "é"}
    message |= {"tool_calls": [call]} if name else {}
    if protocol == "ollama":
        return whole_of(chunk(protocol, "stop", **message) | ODD | {"x_end": 1})
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if name else "stop"}
    return whole_of({"id": "r1", "choices": [choice], "usage": {"x_end": 1}} | ODD)


@pytest.mark.parametrize(
    ("text", "name"),
    [("Hyvää päivää. ", None), ("I will do that.\n\n", "add"), ("", "add")],
)
def test_an_unchanged_exchange_is_the_same_bytes(
    upstream, http, protocol, path, stream, text, name
):
    reply = reply_of(protocol, stream, text, name)
    reply.headers["X-Request-Id"] = "17"
    upstream.script(reply)
    message = {"role": "user", "content": "Go.", "x_message": 1}
    sent = json.dumps(body(stream, messages=[message], top_k=1e-7, **ODD), indent=2).encode()
    response = http.post(f"{path}?beta=a%2Fb", content=sent, headers={"X-Trace": "9"})
    assert response.content == b"".join(reply.parts)
    assert [response.headers[name] for name in reply.headers] == [*reply.headers.values()]
    [received] = upstream.requests
    assert (received.content, received.target) == (sent, f"{path}?beta=a%2Fb")
    assert received.headers["X-Trace"] == "9"


@pytest.mark.parametrize(("text", "name"), [(f"Sure. {ADD}", None), ("Sure.", "ADD")])
def test_unknown_fields_survive_a_repair(upstream, http, protocol, path, stream, text, name):
    upstream.script(reply_of(protocol, stream, text, name))
    response = http.post(path, json=body(stream))
    [call] = [
        c for data in frames(response.content) for c in message_in(data).get("tool_calls", ())
    ]
    assert (call["function"]["name"], call.get("x_call")) == ("add", name and 1)
    assert [
        key for key in ("x_top", "x_message", "x_end", "lenient") if key not in response.text
    ] == []


def test_unknown_fields_reach_the_upstream_in_a_retry(upstream, http, protocol, path):
    upstream.script(reply_of(protocol, False, "", "subtract"), reply_of(protocol, False, "", "add"))
    message = {"role": "user", "content": "Go.", "x_message": 1}
    tools = [TOOLS[0] | {"x_tool": 1}]
    http.post(path, json=body(messages=[message], tools=tools, options={"seed": 3}, **ODD))
    second = json.loads(upstream.requests[1].content)
    assert (second["x_top"], second["tools"], second["options"]["seed"]) == (ODD["x_top"], tools, 3)
    assert second["messages"][0]["x_message"] == 1


@pytest.mark.parametrize(
    "more",
    [
        {"tools": None},
        {"messages": []},
        {"n": 2},
        {"tools": [*TOOLS, {"type": "custom", "custom": {"name": "patch"}}]},
        {"tools": [TOOLS[0], TOOLS[0]]},
        {"tools": [{"type": "function", "function": {}}]},
    ],
    ids=["no tools", "no messages", "two choices", "custom tool", "one name twice", "no name"],
)
def test_what_cannot_be_repaired_passes_through(upstream, http, protocol, path, stream, more):
    reply, sent = reply_of(protocol, stream, ADD), json.dumps(body(stream, **more)).encode()
    upstream.script(reply)
    assert http.post(path, content=sent).content == b"".join(reply.parts)
    assert [received.content for received in upstream.requests] == [sent]


@pytest.mark.parametrize(
    ("method", "target"),
    [
        ("GET", "/v1/models"),
        ("GET", "/v1/models/org%2Fname?verbose=1"),
        ("GET", "/api/tags"),
        ("GET", "/api/chat"),
        ("POST", "/v1/embeddings"),
        ("POST", "/api/embed"),
        ("POST", "/v1/messages/batches?beta=true"),
        ("DELETE", "/api/delete"),
    ],
)
def test_other_routes_pass_through(upstream, http, method, target):
    packed = gzip.compress(b"any bytes")
    upstream.script(Bytes([packed], 201, {"Content-Encoding": "gzip", "Set-Cookie": "a=1"}))
    sent = b"" if method == "GET" else b"not even JSON"
    response = http.request(method, target, content=sent)
    http.cookies.clear()
    assert (response.status_code, response.content) == (201, b"any bytes")
    [received] = upstream.requests
    assert (received.method, received.target, received.content) == (method, target, sent)
    assert "Cookie" not in received.headers  # No client gets another's.


def test_a_pull_is_streamed_and_an_upload_has_no_limit(upstream, http):
    seen = threading.Event()
    upstream.script(stream_of("ollama", {"status": "pulling"}, seen, {"status": "success"}))
    with http.stream("POST", "/api/pull", content=iter([b"x" * 2**20] * 3)) as response:
        lines = response.iter_lines()
        assert "pulling" in next(lines)
        seen.set()
        assert "success" in next(lines)
    assert len(upstream.requests[0].content) == 3 * 2**20


def test_a_download_that_breaks_off_is_not_a_clean_end(upstream, http):
    upstream.script(Bytes([b"half", DROP]))
    with pytest.raises(httpx.RemoteProtocolError):
        http.get("/file")


def test_a_redirect_is_handed_on_and_not_followed(upstream, http, path):
    upstream.script(Bytes([], 307, {"Location": f"{upstream.url}/elsewhere"}))
    assert (http.post(path, json=body()).status_code, len(upstream.requests)) == (307, 1)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (["completion"], ["completion", "tools"]),
        (["tools"], ["tools"]),
        (["embedding"], ["embedding"]),
    ],
)
def test_a_chat_model_is_shown_to_take_tools(upstream, http, given, shown):
    upstream.script(whole_of({"capabilities": given} | ODD))
    assert http.post("/api/show", json={"model": "m"}).json() == {"capabilities": shown} | ODD


def test_a_base_url_without_v1_works(upstream, http):
    upstream.script(reply_of("openai", False, ADD))
    assert "lenient" in http.post("/chat/completions", json=body()).json()
    assert upstream.requests[0].target == "/v1/chat/completions"


def test_a_client_may_offer_http2_as_javas_does(upstream, http, protocol, path):
    upstream.script(reply_of(protocol, False, ADD))
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    assert "lenient" in http.post(path, json=body(), headers=offer).json()
    assert not set(offer) & {name.title() for name in upstream.requests[0].headers}


def test_a_line_separator_is_escaped(upstream, http, protocol, path):
    upstream.script(reply_of(protocol, True, "One\u2028two\x85three"))
    response = http.post(path, json=body(True))
    lines = [line.removeprefix("data: ") for line in response.iter_lines()]
    said = [message_in(json.loads(line)).get("content", "") for line in lines if line[:1] == "{"]
    assert "".join(said) == "One\u2028two\x85three"


def test_a_stream_may_be_cut_anywhere_and_use_crlf(upstream, http, protocol, path):
    content = b"".join(reply_of(protocol, True, f"Hyvä. {ADD}").parts)
    content = content.replace(b"\n", b"\r\n").replace(b"data: ", b"data:").rstrip()
    upstream.script(stream_of(protocol, *(content[i : i + 3] for i in range(0, len(content), 3))))
    said = [
        *map(message_in, frames(http.post(path, json=body(True)).content.replace(b"data:{", b"{")))
    ]
    assert "".join(each.get("content", "") for each in said).strip() == "Hyvä."
    assert [call["function"]["name"] for m in said for call in m.get("tool_calls", ())] == ["add"]


@pytest.mark.parametrize("fault", ["one index", "no id", "stop", "object", "not streamed"])
def test_calls_that_clients_would_miss_are_written_anew(upstream, http, fault):
    calls = [
        {
            "index": 0 if fault == "one index" else index,
            "id": None if fault == "no id" else f"c{index}",
            "function": {
                "name": name,
                "arguments": args if fault == "object" else json.dumps(args),
            },
        }
        for index, (name, args) in enumerate([("add", {"a": 1, "b": 2}), ("roll", {})])
    ]
    finish = "stop" if fault == "stop" else "tool_calls"
    reply = stream_of("openai", chunk("openai", tool_calls=calls), chunk("openai", finish), DONE)
    if fault == "not streamed":
        reply = whole_of({"choices": [{"message": {"tool_calls": calls}, "finish_reason": finish}]})
    upstream.script(reply)
    response = http.post("/v1/chat/completions", json=body(True))
    opening, *written, last = (data["choices"][0] for data in frames(response.content))
    calls = [call for choice in written for call in choice["delta"]["tool_calls"]]
    assert (opening["delta"], last["finish_reason"]) == ({"role": "assistant"}, "tool_calls")
    assert [(call["index"], bool(call["id"])) for call in calls] == [(0, True), (1, True)]
    assert calls[0]["function"]["arguments"] == '{"a": 1, "b": 2}'
    assert response.content.endswith(framed("openai", "[DONE]"))
    assert response.headers["content-type"] == "text/event-stream"
