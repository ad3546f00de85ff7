"""Each measure of a running proxy. Every request has ten tools."""

import asyncio
import json
import time
from collections.abc import Iterator
from typing import Any

import httpx

from benchmarks.proxy.processes import HEADERS, Running

PATH = "/v1/chat/completions"


def request(*, stream: bool = True, variant: int = 0, **order: Any) -> dict[str, Any]:
    fields = {"number": {"type": "integer"}, "note": {"type": "string"}}
    schema = {"type": "object", "properties": fields, "required": ["number"]}
    about = {"description": f"Look something up in list {variant}.", "parameters": schema}
    tools = [{"type": "function", "function": {"name": f"get_{n}"} | about} for n in "abcdefghij"]
    messages = [{"role": "user", "content": json.dumps({"tokens": 3, "gap": 0} | order)}]
    return {"model": "model", "messages": messages, "tools": tools, "stream": stream}


def first_token(http: httpx.Client, url: str, gap: float) -> float:
    """Seconds until the first word of a reply of twenty."""
    body, seen = json.dumps(request(tokens=20, gap=gap)), None
    start = time.perf_counter()
    with http.stream("POST", url + PATH, content=body) as response:
        for part in response.iter_bytes():
            seen = seen or (time.perf_counter() if b"word0" in part else None)
    assert seen, f"{url} has lost the reply"
    return seen - start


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


def memory(http: httpx.Client, proxy: Running, turns: int) -> Iterator[tuple[int, float]]:
    """Resident megabytes after each fifth of the turns, every one of which has new tools."""
    for turn in range(1, turns + 1):
        body = request(stream=turn % 2 == 0, variant=turn, text=_call(turn))
        assert "tool_calls" in http.post(proxy.url + PATH, json=body).text
        if turn % max(turns // 5, 1) == 0:
            yield turn, proxy.process.memory_info().rss / 2**20


def _call(number: int) -> str:
    return f'\n<tool_call>{{"name": "get_a", "arguments": {{"number": {number}}}}}</tool_call>'
