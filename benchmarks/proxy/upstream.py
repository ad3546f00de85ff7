"""A model server that costs next to nothing. The first user message says what it is to do.

That message is JSON: `tokens` words are sent `gap` seconds apart. Then comes any `text`, or a call
with that many `rows`, and last `fillers` chunks of `filler` characters each.
/running counts the replies that are still being written.
"""

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

_USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
_running: set[object] = set()


def _reply(kind: str, finish: str | None, **message: Any) -> dict[str, Any]:
    key = "delta" if kind.endswith("chunk") else "message"
    choice = {"index": 0, key: message, "finish_reason": finish}
    return {"id": "r", "object": kind, "created": 1, "model": "model", "choices": [choice]}


def _load(rows: int) -> str:
    """Return a call in which every row needs a repair."""
    call = {"name": "load", "arguments": {"rows": [{"n": str(n)} for n in range(rows)]}}
    return f"<tool_call>{json.dumps(call)}</tool_call>"


async def _words(order: dict[str, Any]) -> AsyncIterator[str]:
    _running.add(mark := object())
    try:
        for number in range(order["tokens"]):
            yield f" word{number}"
            await asyncio.sleep(order["gap"])
        yield _load(order["rows"]) if "rows" in order else order.get("text", ".")
        for _ in range(order.get("fillers", 0)):
            yield "x" * order["filler"]
            await asyncio.sleep(0)
    finally:
        _running.remove(mark)


async def _events(order: dict[str, Any]) -> AsyncIterator[str]:
    kind, role = "chat.completion.chunk", {"role": "assistant"}
    async for word in _words(order):
        yield f"data: {json.dumps(_reply(kind, None, content=word, **role))}\n\n"
        role = {}
    yield f"data: {json.dumps(_reply(kind, 'stop') | {'usage': _USAGE})}\n\ndata: [DONE]\n\n"


async def _chat(request: Request) -> Response:
    body = await request.json()
    asked = next(m for m in body["messages"] if m["role"] == "user")
    content = asked["content"]
    order = json.JSONDecoder().raw_decode(
        content if isinstance(content, str) else content[0]["text"]
    )[0]
    if body.get("stream"):
        return StreamingResponse(_events(order), media_type="text/event-stream")
    text = ""
    async for word in _words(order):
        text += word
        if await request.is_disconnected():
            break
    whole = _reply("chat.completion", "stop", role="assistant", content=text)
    return JSONResponse(whole | {"usage": _USAGE})


if __name__ == "__main__":
    routes = [
        Route("/v1/chat/completions", _chat, methods=["POST"]),
        Route("/v1/models", lambda request: JSONResponse({"data": [{"id": "model"}]})),
        Route("/running", lambda request: JSONResponse(len(_running))),
    ]
    uvicorn.run(Starlette(routes=routes), port=int(sys.argv[1]), log_level="critical")
