"""A proxy in a thread, the makers' own clients, and an upstream that is scripted byte by byte."""

import asyncio
import itertools
import json
import select
import ssl
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic
import httpx
import ollama
import openai

from lenient_proxy.server import ProxyServer
from lenient_proxy.settings import Settings
from tests.helpers import sentinel, tool

TOOLS = [tool("add", a="integer", b="integer"), tool("roll")]
ADD, ADDED = sentinel("add", a=1, b=2), [("add", {"a": 1, "b": 2})]
PATHS = {"openai": "/v1/chat/completions", "ollama": "/api/chat"}
TRANSLATED = {"messages": "/v1/messages", "responses": "/v1/responses"}
# The pages by which the scripted server passes for an Ollama.
OLLAMA_PAGES = {
    "/api/version": {"version": "0.24.0"},
    "/api/show": {"capabilities": ["completion", "tools", "thinking"]},
}
CHAT_PAGES = {"/v1/models": {"data": [{"id": "weak"}]}}  # for a server of chat completions alone
KEY = "sk-secret-of-the-client"
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used, but the default takes 50 ms to load.

_numbers = itertools.count()


def new_model(kind="weak"):
    """A name of which no proxy has learnt anything yet."""
    return f"{kind}-{next(_numbers)}"


@contextmanager
def proxy_to(upstream, **settings):
    server = ProxyServer(Settings.of({"upstream": upstream, "port": 0} | settings))
    threading.Thread(target=asyncio.run, args=(server.serve(),), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.should_exit = True


@dataclass
class Answer:
    text: str
    reasoning: str
    calls: list
    finish: str
    tokens: int
    message: object = field(compare=False)  # as the client would send it back
    report: dict | None = field(default=None, compare=False)  # Ollama's client drops it.


class _WholeSchemas(httpx.HTTPTransport):
    """Puts back the keywords that Ollama's client strips, and that a wrapper would have seen."""

    tools = None

    def handle_request(self, request):
        if self.tools:
            whole = json.loads(request.content) | {"tools": self.tools}
            request = httpx.Request("POST", request.url, json=whole, extensions=request.extensions)
        return super().handle_request(request)


class Sdk:
    """The `openai`, `ollama` or `anthropic` library. Tools are given in chat's format."""

    def __init__(self, protocol, url, timeout=10):
        self.protocol = protocol
        if protocol == "ollama":
            self._transport = _WholeSchemas(verify=TLS)
            self.client = ollama.Client(url, transport=self._transport, timeout=timeout)
        elif protocol == "messages":
            http = anthropic.DefaultHttpxClient(verify=TLS)
            self.client = anthropic.Anthropic(
                base_url=url, api_key=KEY, max_retries=0, timeout=timeout, http_client=http
            )
        else:
            http = openai.DefaultHttpxClient(verify=TLS, timeout=timeout)
            self.client = openai.OpenAI(
                base_url=f"{url}/v1", api_key=KEY, max_retries=0, http_client=http
            )

    def ask(self, tools=TOOLS, messages="Go.", stream=False, model=None, **more):
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        more |= {"model": model or new_model(), "messages": messages}
        return getattr(self, f"_{self.protocol}")(
            stream, **more, **{"tools": tools} if tools else {}
        )

    def result(self, answer, index, text):
        """A tool's result, with as little as each protocol's clients say of its call."""
        if self.protocol == "ollama":
            return {"role": "tool", "content": text}
        if self.protocol == "messages":
            call = [block for block in answer.message["content"] if "input" in block][index]
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": text}
            return {"role": "user", "content": [result]}
        if self.protocol == "responses":
            call = [item for item in answer.message if "call_id" in item][index]
            return {"type": "function_call_output", "call_id": call["call_id"], "output": text}
        call_id = answer.message["tool_calls"][index]["id"]
        return {"role": "tool", "content": text, "tool_call_id": call_id}

    def _messages(self, stream, tools=(), **request):
        functions = [each.get("function", each) for each in tools]
        request["tools"] = [
            {
                "name": f["name"],
                "description": f.get("description", ""),
                "input_schema": f.get("parameters"),
            }
            for f in functions
        ]
        if stream:
            with self.client.messages.stream(max_tokens=500, **request) as events:
                reply = events.get_final_message()
        else:
            reply = self.client.messages.create(max_tokens=500, **request)
        return Answer(
            "".join(block.text for block in reply.content if block.type == "text"),
            "".join(block.thinking for block in reply.content if block.type == "thinking"),
            [(block.name, block.input) for block in reply.content if block.type == "tool_use"],
            reply.stop_reason,
            reply.usage.input_tokens + reply.usage.output_tokens,
            {
                "role": "assistant",
                "content": [b.model_dump(exclude_none=True) for b in reply.content],
            },
        )

    def _responses(self, stream, messages, tools=(), **request):
        request["tools"] = [{"type": "function"} | each.get("function", each) for each in tools]
        request["input"] = [i for m in messages for i in (m if isinstance(m, list) else [m])]
        if stream:
            with self.client.responses.stream(**request) as events:
                seen = list(events)
            reply = seen[-1].response
            deltas = [e.delta for e in seen if e.type == "response.output_text.delta"]
            assert "".join(deltas) == reply.output_text
        else:
            reply = self.client.responses.create(**request)
        return Answer(
            reply.output_text,
            "".join(
                p.text for item in reply.output if item.type == "reasoning" for p in item.summary
            ),
            [(i.name, json.loads(i.arguments)) for i in reply.output if i.type == "function_call"],
            reply.status,
            reply.usage.total_tokens,
            [item.model_dump(exclude_none=True, warnings=False) for item in reply.output],
        )

    def _ollama(self, stream, **request):
        self._transport.tools = request.get("tools")
        given = self.client.chat(stream=stream, **request)
        parts = list(given) if stream else [given]
        assert [part.done for part in parts] == [False] * (len(parts) - 1) + [True]
        text = "".join(part.message.content for part in parts)
        calls = [call for part in parts for call in part.message.tool_calls or ()]
        return Answer(
            text,
            "".join(part.message.thinking or "" for part in parts),
            [(call.function.name, call.function.arguments) for call in calls],
            parts[-1].done_reason,
            (parts[-1].prompt_eval_count or 0) + (parts[-1].eval_count or 0),
            ollama.Message(role="assistant", content=text, tool_calls=calls or None),
        )

    def _openai(self, stream, **request):
        reply = self.client.chat.completions.create(stream=stream, **request)
        parts = [part.model_dump(warnings=False) for part in (reply if stream else [reply])]
        choices = [choice for part in parts for choice in part["choices"]]
        said = [choice["delta" if stream else "message"] for choice in choices]
        [finish] = [choice["finish_reason"] for choice in choices if choice["finish_reason"]]
        calls = {}
        for position, call in enumerate(c for each in said for c in each["tool_calls"] or ()):
            function = {"name": call["function"]["name"], "arguments": ""}
            head = {"id": call["id"], "type": call["type"], "function": function}
            whole = calls.setdefault(call["index"] if stream else position, head)
            whole["function"]["arguments"] += call["function"]["arguments"]
        assert all(call["id"] and call["type"] == "function" for call in calls.values())
        text = "".join(each["content"] or "" for each in said)
        functions = [call["function"] for call in calls.values()]
        return Answer(
            text,
            "".join(each.get("reasoning_content") or "" for each in said),
            [(function["name"], json.loads(function["arguments"])) for function in functions],
            finish,
            (parts[-1]["usage"] or {}).get("total_tokens", 0),
            {"role": "assistant", "content": text, "tool_calls": [*calls.values()]},
            next((part["lenient"] for part in parts if "lenient" in part), None),
        )


def body(stream=False, **more):
    messages = [{"role": "user", "content": "Go."}]
    return {"model": new_model(), "messages": messages, "tools": TOOLS, "stream": stream} | more


def framed(protocol, data):
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    return (f"data: {text}\n\n" if protocol == "openai" else f"{text}\n").encode()


def frames(content):
    """The JSON of each chunk of a stream, in either protocol; or of a whole reply."""
    lines = [line.removeprefix(b"data: ") for line in content.split(b"\n")]
    return [json.loads(line) for line in lines if line.startswith(b"{")]


def chunk(protocol, finish=None, **message):
    if protocol == "ollama":
        message = {"role": "assistant", "content": ""} | message
        ending = {"done_reason": finish} if finish else {}
        return {
            "model": "m",
            "created_at": "now",
            "message": message,
            "done": bool(finish),
        } | ending
    choice = {"index": 0, "delta": message, "finish_reason": finish}
    return {"id": "r1", "object": "chat.completion.chunk", "model": "m", "choices": [choice]}


def message_in(data):
    choice = (data.get("choices") or [{}])[0]
    return data.get("message") or choice.get("delta") or choice.get("message") or {}


DROP, STALL = "drop the connection", "wait until the client leaves"


@dataclass
class Bytes:
    """A response. Each part is bytes, DROP, STALL, or an event to wait for."""

    parts: list
    status: int = 200
    headers: dict = field(default_factory=dict)
    before_headers: object = None
    keep_open: bool = False


def stream_of(protocol, *parts, **more):
    kind = "text/event-stream" if protocol == "openai" else "application/x-ndjson"
    parts = [framed(protocol, part) if isinstance(part, dict) else part for part in parts]
    return Bytes(parts, headers={"Content-Type": kind}, **more)


def whole_of(data, status=200, **headers):
    content = json.dumps(data, indent=1, ensure_ascii=False).encode()
    return Bytes([content], status, {"Content-Type": "application/json"} | headers)


@dataclass
class Received:
    method: str
    target: str
    headers: object
    content: bytes


class ByteServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script()

    def script(self, *responses):
        """Each is `Bytes`, or a function of the request. The last repeats."""
        self.responses, self.requests = list(responses), []
        self.stalled, self.client_left = threading.Semaphore(0), threading.Semaphore(0)

    def handle_error(self, request, client_address):
        pass  # Clients hang up on purpose.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def answer(self):
        received = Received(self.command, self.requestline.split()[1], self.headers, self.content())
        self.server.requests.append(received)
        responses = self.server.responses
        response = responses.pop(0) if len(responses) > 1 else responses[0]
        response = response(received) if callable(response) else response
        self.close_connection = not response.keep_open
        if response.before_headers and not self.carry_out(response.before_headers):
            return
        self.send_response_only(response.status)
        connection = "keep-alive" if response.keep_open else "close"
        framing = {"Transfer-Encoding": "chunked", "Connection": connection}
        for name, value in (response.headers | framing).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD" and all(map(self.carry_out, response.parts)):
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_HEAD = do_POST = do_DELETE = answer

    def content(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = []
        while size := int(self.rfile.readline(), 16):
            parts.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(parts)

    def carry_out(self, part):
        """Return whether the response goes on."""
        if isinstance(part, threading.Event):
            return part.wait(10)
        if isinstance(part, bytes):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        elif part == STALL:
            client_left = self.server.client_left
            self.server.stalled.release()
            poll = select.poll()
            poll.register(self.connection, select.POLLIN)
            if poll.poll(10_000):
                client_left.release()
        return isinstance(part, bytes)
