"""A model server that costs next to nothing. The first user message says what it is to do.

That message is JSON: `tokens` words are sent `gap` seconds apart, and then any `text`.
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


async def _words(order: dict[str, Any]) -> AsyncIterator[str]:
    _running.add(mark := object())
    try:
        for number in range(order["tokens"]):
            yield f" word{number}"
            await asyncio.sleep(order["gap"])
        yield order.get("text", ".")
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
    order = json.JSONDecoder().raw_decode(asked["content"])[0]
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
