"""The routes beside chat on which the proxy adds to the upstream's answer."""

import json
from contextlib import suppress

import httpx
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lenient_proxy.chat_request import parsed
from lenient_proxy.forwarding import read_body
from lenient_proxy.protocols.base import encoded
from lenient_proxy.threads import sized
from lenient_proxy.translators import MESSAGES
from lenient_proxy.translators.tokens import estimate
from lenient_proxy.upstream import Upstream, for_another_body


class Pages:
    def __init__(self, upstream: Upstream, max_body_mb: float) -> None:
        self._upstream = upstream
        self._max_body_mb = max_body_mb

    async def show(self, request: Request) -> Response:
        """Ollama's. Some clients send no tools to a model that it does not list them for."""
        _, answer = await self._ask(request)
        response = Response(_with_tools(answer.content), answer.status_code)
        response.raw_headers += for_another_body(answer.headers.raw)
        return response

    async def count_tokens(self, request: Request) -> Response:
        """Anthropic's, which many servers lack."""
        body, answer = await self._ask(request)
        try:
            count = int(answer.json()["input_tokens"])
        except (ValueError, TypeError, KeyError):  # LM Studio's error has status 200.
            count = await sized(len(body), lambda: estimate(MESSAGES.translate(parsed(body))))
        return JSONResponse({"input_tokens": count})

    async def _ask(self, request: Request) -> tuple[bytes, httpx.Response]:
        body = await read_body(request, self._max_body_mb)
        headers = for_another_body(self._upstream.headers(request.scope))
        async with self._upstream.send(request.scope, headers, body) as answer:
            await answer.aread()
        return body, answer


def _with_tools(page: bytes) -> bytes:
    with suppress(ValueError, TypeError, KeyError):  # An error, or a server that lists none.
        shown = json.loads(page)
        if not {"tools", "embedding"} & set(shown["capabilities"]):
            return encoded(shown | {"capabilities": [*shown["capabilities"], "tools"]})
    return page
