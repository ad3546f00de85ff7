"""A scripted loopback server that speaks Ollama's and OpenAI's protocols."""

import json
import select
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import zip_longest

from tests.helpers import pieces

INPUT_TOKENS, OUTPUT_TOKENS = 10, 5


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments)
    thinking: str = ""
    finish: str | None = "stop"  # None: the stream just ends
    then: str = ""  # "drop" the connection, or "stall" until the client leaves
    interleaved: bool = False  # OpenAI's stream takes turns between the calls
    input_tokens: int = INPUT_TOKENS
    items: list = field(default_factory=list)  # the whole output, on the Responses API
    refusal: str = ""
    logprobs: bool = False


@dataclass
class Fail:
    status: int
    message: str
    details: dict = field(default_factory=dict)
    layout: str = "nested"  # of an OpenAI-style error; or "flat", or "text"
    in_stream: bool = False  # where there is a stream, it comes under HTTP 200
    after: str = ""  # the text that Ollama streams before it

    def body(self, ollama):
        if ollama or self.layout == "text":
            return {"error": self.message, **({} if ollama else self.details)}
        fields = {"message": self.message, **self.details}
        return {"object": "error", **fields} if self.layout == "flat" else {"error": fields}


NO_TOOLS = Fail(400, "registry.example/library/weak:latest does not support tools")


class ScriptedServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script()

    def script(self, *replies, chunk=3, pages=None):
        """Each reply is a text, a Say, a Fail or a function of the request. The last repeats.

        `pages` answers questions about the server, by path; a page may be a function of the
        question's body. The questions are kept in `probes`.
        """
        self.pages, self.probes = pages or {}, []
        self.replies, self.chunk, self.requests = list(replies), chunk, []
        self.stalled, self.client_left = threading.Event(), threading.Event()

    def answer(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(request) if callable(reply) else reply
        return Say(reply) if isinstance(reply, str) else reply

    def said(self, index):
        """All the text of one request."""
        return "\n".join(text_of(message) for message in self.requests[index]["messages"])

    def handle_error(self, request, client_address):
        pass  # Clients hang up on purpose.


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content)


def constraint_of(request):
    return request.get("format") or request.get("response_format", {}).get("json_schema", {}).get(
        "schema"
    )


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    question = None

    def log_message(self, *args):
        pass

    def do_GET(self):
        self.server.probes.append((self.path, self.headers.get("Authorization")))
        page = self.server.pages.get(self.path)
        page = page(self.question) if callable(page) else page
        if isinstance(page, Fail):
            return self.send_json(page.status, {"error": page.message})
        return self.send_json(404 if page is None else 200, page)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith(("/api/show", "/apply-template", "tokenize")):
            self.question = request
            return self.do_GET()
        reply = self.server.answer(request)
        ollama = self.path.startswith("/api")
        size = self.server.chunk if request.get("stream") else None
        if not isinstance(reply, Fail):
            speak = self.items if self.path.endswith("/responses") else self.openai
            parts = list((self.ollama if ollama else speak)(request, reply, size))
        elif size and reply.in_stream:
            said = {"message": {"role": "assistant", "content": reply.after}, "done": False}
            parts, reply = [*[said] * bool(reply.after), reply.body(ollama)], Say()
        else:
            return self.send_json(reply.status, reply.body(ollama))
        if not size and not reply.then:
            return self.send_json(200, parts[-1])
        self.send_response(200)
        self.send_header("Content-Type", "application/x-ndjson" if ollama else "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        lines = [json.dumps(p) + "\n" if ollama else f"data: {json.dumps(p)}\n\n" for p in parts]
        if body := "".join(lines if size else ["{"]).encode():
            self.wfile.write(b"%x\r\n%s\r\n" % (len(body), body))
        if reply.then == "stall":
            self.stall()
        elif not reply.then:
            self.wfile.write(b"0\r\n\r\n")
        return None

    def stall(self):
        client_left = self.server.client_left
        self.server.stalled.set()
        if select.select([self.connection], [], [], 20)[0]:
            client_left.set()

    def send_json(self, status, value):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def ollama(self, request, say, size):
        def part(**message):
            message = {"role": "assistant", "content": "", **message}
            return {"model": request["model"], "message": message, "done": False}

        calls = [{"function": {"name": name, "arguments": args}} for name, args in say.calls]
        counts = {"prompt_eval_count": say.input_tokens, "eval_count": OUTPUT_TOKENS}
        done = {"done": True, "done_reason": say.finish, **counts}
        if not size:
            yield part(content=say.text, thinking=say.thinking, tool_calls=calls) | done
            return
        yield from (part(thinking=piece) for piece in pieces(say.thinking, size))
        yield from (part(content=piece) for piece in pieces(say.text, size))
        yield from (part(tool_calls=[call]) for call in calls)
        if say.finish and not say.then:
            yield part() | done

    def openai(self, request, say, size):
        usage = {"prompt_tokens": say.input_tokens, "completion_tokens": OUTPUT_TOKENS}
        usage["total_tokens"] = say.input_tokens + OUTPUT_TOKENS

        def part(finish=None, **message):
            body = {"text": message.get("content", "")} if "prompt" in request else {}
            body["delta" if size else "message"] = {"role": "assistant", **message}
            choice = {"index": 0, "finish_reason": finish, **body}
            if say.logprobs and (token := message.get("content")):
                entry = {"token": token, "logprob": -0.5, "bytes": None, "top_logprobs": []}
                choice["logprobs"] = {"content": [entry]}
            kind = "chat.completion.chunk" if size else "chat.completion"
            return {"id": "r1", "object": kind, "model": request["model"], "choices": [choice]}

        def call(index, arguments, **named):
            head = {"id": f"srv_{index}", "type": "function"} if named else {}
            return {"index": index, **head, "function": {**named, "arguments": arguments}}

        texts = [(n, args if isinstance(args, str) else json.dumps(args)) for n, args in say.calls]
        if not size:
            calls = [call(index, args, name=name) for index, (name, args) in enumerate(texts)]
            thought = {"reasoning_content": say.thinking} if say.thinking else {}
            thought |= {"refusal": say.refusal} if say.refusal else {}
            yield part(say.finish, content=say.text, tool_calls=calls, **thought) | {"usage": usage}
            return
        yield from (part(content="", reasoning_content=p) for p in pieces(say.thinking, size))
        yield from (part(content=piece) for piece in pieces(say.text, size))
        yield from (part(refusal=piece) for piece in pieces(say.refusal, size))
        fragments = [
            [call(index, "", name=name), *(call(index, piece) for piece in pieces(args, size))]
            for index, (name, args) in enumerate(texts)
        ]
        for group in zip_longest(*fragments) if say.interleaved else fragments:
            yield from (part(tool_calls=[fragment]) for fragment in group if fragment)
        if say.finish and not say.then:
            yield part(say.finish) | {"usage": usage}

    def items(self, request, say, size):
        whole = {"id": "resp_1", "object": "response", "created_at": 0, "model": request["model"]}
        whole |= {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
        done = whole | {"status": "completed", "output": say.items}
        done["usage"] = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        done["usage"]["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
        if not size:
            yield done
            return
        yield {"type": "response.created", "response": whole | {"output": []}}
        for index, item in enumerate(say.items):
            at = {"output_index": index, "item_id": item["id"]}
            empty = {"arguments": ""} if "arguments" in item else {}
            yield {"type": "response.output_item.added", "item": item | empty, **at}
            for piece in pieces(item.get("arguments", ""), size):
                yield {"type": "response.function_call_arguments.delta", "delta": piece, **at}
            for number, part in enumerate(item.get("content", ())):
                at["content_index"] = number
                for piece in pieces(part["text"], size):
                    yield {"type": "response.output_text.delta", "delta": piece, **at}
                for note in part["annotations"]:
                    yield {
                        "type": "response.output_text.annotation.added",
                        "annotation": note,
                        **at,
                    }
                yield {"type": "response.output_text.done", "text": part["text"], **at}
            yield {"type": "response.output_item.done", "item": item, **at}
        yield {"type": "response.completed", "response": done}
