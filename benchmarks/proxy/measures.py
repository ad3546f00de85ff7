"""Each measure of a running proxy. Every request has ten tools."""

import asyncio
import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import httpx

from benchmarks.proxy.processes import HEADERS, Running

PATH = "/v1/chat/completions"
ROUTES = (PATH, "/v1/messages", "/v1/responses")


def request(*, stream: bool = True, variant: int = 0, **order: Any) -> dict[str, Any]:
    fields = {"number": {"type": "integer"}, "note": {"type": "string"}}
    schema = {"type": "object", "properties": fields, "required": ["number"]}
    about = {"description": f"Look something up in list {variant}.", "parameters": schema}
    tools = [{"type": "function", "function": {"name": f"get_{n}"} | about} for n in "abcdefghij"]
    messages = [{"role": "user", "content": json.dumps({"tokens": 3, "gap": 0} | order)}]
    return {"model": "model", "messages": messages, "tools": tools, "stream": stream}


def on_route(route: str, body: dict[str, Any]) -> dict[str, Any]:
    """Return a chat completion that holds only prose in the form of another route."""
    functions = [tool["function"] for tool in body["tools"]]
    if route == "/v1/messages":
        tools = [
            {"name": f["name"], "description": f["description"], "input_schema": f["parameters"]}
            for f in functions
        ]
        return body | {"tools": tools, "max_tokens": 1000}
    if route == "/v1/responses":
        tools = [{"type": "function"} | function for function in functions]
        return {"model": "model", "input": body["messages"], "tools": tools, "stream": True}
    return body


def first_token(
    http: httpx.Client, url: str, gap: float, route: str = PATH, kilobytes: int = 0
) -> float | None:
    """Seconds until the first word of a reply of twenty, or None if the route does not work.

    `kilobytes` of conversation follow the first message, in turns of 2 KB.
    """
    asked, seen = request(tokens=20, gap=gap), None
    for number in range(kilobytes // 2):
        asked["messages"] += [
            {"role": "assistant", "content": f"Please show me part {number}."},
            {"role": "user", "content": "def add(a, b):\n    return a + b\n" * 58},
        ]
    body = json.dumps(on_route(route, asked))
    start = time.perf_counter()
    with http.stream("POST", url + route, content=body) as response:
        for part in response.iter_bytes():
            seen = seen or (time.perf_counter() if b"word0" in part else None)
    return seen and seen - start


def cpu_of(http: httpx.Client, proxy: Running, tokens: int, times: int) -> tuple[float, int]:
    """CPU seconds for a reply whose chunks come one by one, and how many the client gets."""
    start = proxy.cpu()
    for _ in range(times):
        text = http.post(proxy.url + PATH, json=request(tokens=tokens, gap=0.001)).text
        assert f"word{tokens - 1}" in text
    return (proxy.cpu() - start) / times, text.count("data: {")


async def kept_apart(proxy: Running, count: int) -> int:
    """How many of `count` streams at once get their own call, and no other."""

    async def ask(http: httpx.AsyncClient, number: int) -> bool:
        body = request(tokens=20, gap=0.05, text=_call(number))
        lines = (await http.post(proxy.url + PATH, json=body)).text.split("\n")
        chunks = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
        deltas = [choice["delta"] for chunk in chunks for choice in chunk.get("choices", ())]
        calls = [call["function"] for delta in deltas for call in delta.get("tool_calls") or ()]
        said = "".join(delta.get("content") or "" for delta in deltas)
        called = [json.loads(call["arguments"]) for call in calls] == [{"number": number}]
        return called or said.endswith(_call(number))  # LiteLLM leaves the call as text.

    limits = httpx.Limits(max_keepalive_connections=0)
    async with httpx.AsyncClient(headers=HEADERS, limits=limits, timeout=300) as http:
        return sum(await asyncio.gather(*(ask(http, number) for number in range(count))))


async def left_after_hang_ups(proxy: Running, upstream: Running, count: int) -> tuple[int, int]:
    """The replies still being written, and the sockets still open, once 15 seconds are over.

    Half of the clients stream. They leave at moments from 1 ms to 2 s after they have asked.
    """

    async def leave(http: httpx.AsyncClient, number: int) -> None:
        body = request(stream=number % 2 == 0, tokens=300, gap=0.2)
        asking = asyncio.create_task(http.post(proxy.url + PATH, json=body))
        await asyncio.wait([asking], timeout=0.001 + 2 * number / count)
        asking.cancel()
        await asyncio.wait([asking])

    before = proxy.process.num_fds()
    async with httpx.AsyncClient(headers=HEADERS, limits=httpx.Limits(), timeout=None) as http:
        await asyncio.gather(*(leave(http, number) for number in range(count)))
    for _ in range(5):  # A slow proxy gets the time to work off its queue.
        await asyncio.sleep(3)
        running: int = httpx.get(f"{upstream.url}/running").json()
        sockets = max(proxy.process.num_fds() - before, 0)
        if not (running or sockets):
            break
    return running, sockets


def heavy_requests() -> dict[str, dict[str, Any]]:
    """Return the inputs that cost the proxy most."""
    row = {"type": "object", "properties": {"n": {"type": "integer"}}}
    schema = {"type": "object", "properties": {"rows": {"type": "array", "items": row}}}
    load = {"tools": [{"type": "function", "function": {"name": "load", "parameters": schema}}]}
    opening = '<tool_call>{"name": "get_a", "arguments": {"note": "'
    return {
        "a repair of 20,000 rows": request(tokens=0, rows=20_000) | load,
        "one event of 15 MB": request(filler=15 * 2**20, fillers=1),
        "an endless call": request(text=opening, filler=2**16, fillers=10**6),
    }


def longest_pause(proxy: Running, heavy: dict[str, Any]) -> float:
    """The longest that a stream of words 10 ms apart stands still while `heavy` is served."""
    times, content = [], json.dumps(heavy)
    with httpx.Client(headers=HEADERS, timeout=300) as http, ThreadPoolExecutor() as pool:
        with http.stream("POST", proxy.url + PATH, json=request(tokens=10**6, gap=0.01)) as stream:
            served = pool.submit(http.post, proxy.url + PATH, content=content)
            for _ in stream.iter_bytes():
                times.append(time.perf_counter())
                if served.done():
                    break
        served.result()
    return max(later - earlier for earlier, later in pairwise(times))


def memory(http: httpx.Client, proxy: Running, turns: int) -> Iterator[tuple[int, float]]:
    """Resident megabytes after each fifth of the turns, every one of which has new tools."""
    for turn in range(1, turns + 1):
        body = request(stream=turn % 2 == 0, variant=turn, text=_call(turn))
        assert "tool_calls" in http.post(proxy.url + PATH, json=body).text
        if turn % max(turns // 5, 1) == 0:
            yield turn, proxy.process.memory_info().rss / 2**20


def _call(number: int) -> str:
    return f'\n<tool_call>{{"name": "get_a", "arguments": {{"number": {number}}}}}</tool_call>'
