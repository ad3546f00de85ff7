"""What is refused is refused at once, in the protocol's shape, and never reaches the upstream."""

import json
import socket

import httpx
import pytest

from tests.helpers import sentinel, tool
from tests.proxy.harness import ADD, TLS, Bytes, body, chunk, new_model, proxy_to, whole_of
from tests.server import Say


def refusal(response, protocol):
    error = response.json()["error"]
    return response.status_code, error if protocol == "ollama" else error["message"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (b'{"model": "m", "messages": [', "not JSON"),
        (b'{"model": "\xff"}', "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "JSON object"),
        (body(messages="Hello"), "at messages"),
        (body(messages=[{"content": "Hello"}]), "at messages.0.role"),
        (body(messages=[{"role": "user", "content": 7}]), "at messages.0.content"),
        (body(messages=[{"role": "assistant", "tool_calls": ["add"]}]), "at messages.0.tool_calls"),
        (body(tools={"name": "add"}), "at tools"),
        (body(tool_choice="subtract"), "no tool of that name"),
        (body(tool_choice=["add"]), "tool_choice"),
        (body(tool_choice={"type": "allowed_tools"}), "tool_choice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_request_is_a_400(upstream, http, protocol, path, content, cause):
    content = content if isinstance(content, bytes) else json.dumps(content)
    status, message = refusal(http.post(path, content=content), protocol)
    assert (status, cause in message, upstream.requests) == (400, True, [])


def test_a_body_over_the_limit_is_a_413(upstream, http, protocol, path):
    for content in (b" " * (2**20 + 1), iter([b" " * 2**19] * 3)):
        status, message = refusal(http.post(path, content=content), protocol)
        assert (status, "over 1 MB" in message, upstream.requests) == (413, True, [])


def test_a_stated_length_is_refused_before_the_body_comes(http):
    with socket.create_connection((http.base_url.host, http.base_url.port), timeout=5) as client:
        client.sendall(
            b"POST /api/chat HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
        )
        assert client.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    "schema", ["text", {"type": "strang"}, {"properties": {"a": {"$ref": "#/nowhere"}}}], ids=str
)
@pytest.mark.filterwarnings("ignore::UserWarning")  # The command logs it.
def test_a_tool_with_an_unusable_schema_is_forwarded(server, proxy_url, path, schema):
    tools = [{"type": "function", "function": {"name": new_model("add"), "parameters": schema}}]
    server.script(sentinel(tools[0]["function"]["name"], a=1))
    response = httpx.post(proxy_url + path, json=body(tools=tools), verify=TLS)
    assert len(response.json()["lenient"]["calls"]) == 1
    assert server.requests[0]["tools"] == tools


def test_odd_but_legal_text_is_no_fault(server, proxy_url, path, stream):
    server.script(Say(f"Half a pair: \ud83d \x00. {ADD}"))
    messages = [
        {"role": "developer", "content": None},
        {"role": "tool", "content": "Of no call. \ud83d"},
        {"role": "assistant", "tool_calls": [{"function": {"name": "roll", "arguments": ""}}]},
        {"role": "tool", "content": None},
        {"role": "critic", "content": "\ud83d"},
    ]
    request = body(stream, messages=messages, tools=[tool("add", a="integer", b="integer")])
    response = httpx.post(proxy_url + path, content=json.dumps(request), verify=TLS)
    assert '"outcome":"ok"' in response.text


ALLOWED = [
    {"Host": "localhost:11435"},
    {"Host": "[::1]:11435"},
    {"Host": "192.168.1.7"},
    {"Host": "host.docker.internal:11435"},
    {"Host": socket.gethostname()},
    {"Origin": "http://localhost:3000"},
    {"Origin": "vscode-webview://abc"},
    {"Origin": "https://chat.example.com"},
    {"Origin": "http://192.168.1.7:11435", "Host": "192.168.1.7:11435"},
]
FOREIGN = [
    {"Host": "evil.test"},
    {"Host": "localhost.evil.test:11435"},
    {"Host": "127.0.0.1.evil.test"},
    {"Host": "evil.test", "Origin": "http://evil.test"},
    {"Origin": "https://evil.test"},
    {"Origin": "http://localhost.evil.test"},
    {"Origin": "https://chat.example.com.evil.test"},
    {"Origin": "null"},
]


@pytest.mark.parametrize("headers", FOREIGN, ids=str)
def test_a_foreign_host_or_origin_is_a_403_on_every_route(upstream, http, headers):
    routes = ["POST /api/chat", "POST /v1/chat/completions", "DELETE /api/delete", "GET /"]
    for route in [*routes, "OPTIONS /api/chat", "GET /lenient/health"]:
        response = http.request(*route.split(), json=body(), headers=headers)
        assert (response.status_code, "is not allowed" in response.text) == (403, True)
    assert upstream.requests == []


@pytest.mark.parametrize("headers", ALLOWED, ids=str)
def test_a_local_or_listed_one_is_let_in(upstream, http, headers):
    upstream.script(Bytes([b"ok"], headers={"Access-Control-Allow-Origin": "*"}))
    response = http.get("/api/tags", headers=headers)
    assert response.text == "ok"
    assert response.headers.get("Access-Control-Allow-Origin") == headers.get("Origin")


def test_a_browsers_preflight_is_answered(http):
    asked = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    response = http.options("/api/chat", headers={"Origin": "http://localhost:3000"} | asked)
    assert response.headers["Access-Control-Allow-Headers"] == "authorization"


@pytest.mark.parametrize(
    ("given", "chat", "tags"),
    [
        ("/", "/v1/chat/completions", "/api/tags"),
        ("/v1/", "/v1/chat/completions", "/api/tags"),
        ("/llm/v1", "/llm/v1/chat/completions", "/llm/api/tags"),
        ("/paas/v4", "/paas/v4/chat/completions", "/paas/v4/api/tags"),
    ],
)
def test_the_upstream_may_have_a_path_and_a_login(upstream, given, chat, tags):
    upstream.script(whole_of(chunk("ollama", "stop")))
    address = upstream.url.replace("//", "//ann:a%40b@") + given
    with proxy_to(address) as url, httpx.Client(base_url=url, verify=TLS) as http:
        http.post("/v1/chat/completions", json={}, headers={"Authorization": "Bearer none"})
        http.get("/api/tags")
    sent = [(each.target, each.headers.get_all("Authorization")) for each in upstream.requests]
    assert sent == [(chat, ["Basic YW5uOmFAYg=="]), (tags, ["Basic YW5uOmFAYg=="])]
