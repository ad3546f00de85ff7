"""CPU time of a turn that follows a large tool result, against the bare client's.

    python -m benchmarks.large_results [MEGABYTES]...

The real Ollama and OpenAI clients talk to a transport that answers at once, with 20 tools bound.
The model calls a tool with an id from the end of the result, so the guards have work to do.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import httpx
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

from langchain_lenient import ChatLenient
from lenient_core.models.families import DEFAULT, FAMILIES

KINDS = [
    *("file", "order", "user", "ticket", "invoice", "parcel", "event", "note", "page", "team"),
    *("task", "album", "song", "room", "desk", "shop", "cart", "item", "post"),
]
TOOLS = [
    {
        "name": f"get_{kind}",
        "description": f"Get one {kind}.",
        "parameters": {
            "type": "object",
            "properties": {f"{kind}_id": {"type": "string"}},
            "required": [f"{kind}_id"],
        },
    }
    for kind in KINDS
] + [{"name": "search", "description": "Search.", "parameters": {"type": "object"}}]
WANTED = "post-990017"
SHAPES: dict[str, Callable[[list[dict[str, Any]]], str]] = {
    "JSON": lambda rows: json.dumps({"rows": rows}),
    "Python": str,
    "HTML": lambda rows: "\n".join(f"<li><a href='/{r['post_id']}'>{r['title']}</a>" for r in rows),
}


def result_of(shape: str, size: int) -> str:
    def rows(count: int) -> list[dict[str, Any]]:
        ids = [*(f"post-{number}" for number in range(count)), WANTED]
        return [{"post_id": each, "title": "The tide turns at noon", "read": True} for each in ids]

    return SHAPES[shape](rows(size * 1000 // len(SHAPES[shape](rows(1000)))))


def answer(request: httpx.Request) -> httpx.Response:
    if "chat" not in request.url.path:  # a probe
        return httpx.Response(404)
    function = {"name": "get_post", "arguments": {"post_id": WANTED}}
    if request.url.path == "/api/chat":
        message = {"role": "assistant", "content": "", "tool_calls": [{"function": function}]}
        return httpx.Response(200, json={"message": message, "done": True, "done_reason": "stop"})
    function["arguments"] = json.dumps(function["arguments"])
    calls = [{"id": "c2", "type": "function", "function": function}]
    choice = {"message": {"role": "assistant", "tool_calls": calls}, "finish_reason": "tool_calls"}
    return httpx.Response(200, json={"model": "m", "choices": [choice]})


def clients() -> dict[str, Any]:
    transport, url = httpx.MockTransport(answer), "http://127.0.0.1"
    http = httpx.Client(transport=transport)
    return {
        "ChatOllama": ChatOllama(model="m", base_url=url, client_kwargs={"transport": transport}),
        "ChatOpenAI": ChatOpenAI(model="m", base_url=url, api_key="none", http_client=http),
    }


def milliseconds(model: Any, result: str) -> float:
    """The least of three turns, each with a result that no cache has seen."""
    bound, times = model.bind_tools(TOOLS), []
    for number in range(3):
        call = {"id": "c1", "name": "search", "args": {}}
        history = [HumanMessage("Open the last post."), AIMessage("", tool_calls=[call])]
        history.append(ToolMessage(result + " " * number, tool_call_id="c1"))
        start = time.process_time()
        reply = bound.invoke(history)
        times.append(time.process_time() - start)
        assert reply.tool_calls[0]["args"] == {"post_id": WANTED}
    return min(times) * 1000


def row(client: Any, result: str) -> list[str]:
    families = {family.name: family for family in (*FAMILIES, DEFAULT)}
    bare = milliseconds(client, result)
    times = sorted(
        (milliseconds(ChatLenient(client, family=family, tool_mode=mode), result), name, mode)
        for name, family in families.items()
        for mode in ("native", "prompt")
    )
    median, (worst, name, mode) = times[len(times) // 2][0], times[-1]
    return [*(f"{x:.1f}" for x in (bare, median, worst, worst / bare)), f"{name}, {mode}"]


def main() -> None:
    warnings.filterwarnings("ignore", "The conversation takes")
    print("| MB | Client | Result | Bare, ms | Median, ms | Worst, ms | Times bare | Worst case |")
    print("|---" * 8 + "|")
    for megabytes in sys.argv[1:] or ("1", "10"):
        for name, client in clients().items():
            for shape in SHAPES:
                cells = row(client, result_of(shape, int(megabytes) * 10**6))
                print("|", " | ".join([megabytes, name, shape, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
