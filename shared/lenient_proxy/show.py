"""Ollama's /api/show. Some clients send no tools to a model that it does not list them for."""

import json
from contextlib import suppress

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from lenient_proxy.forwarding import read_body
from lenient_proxy.outlet import Outlet
from lenient_proxy.protocols import protocol_at
from lenient_proxy.protocols.base import encoded
from lenient_proxy.upstream import Upstream, for_another_body


class Show:
    def __init__(self, upstream: Upstream, max_body_mb: float) -> None:
        self._upstream = upstream
        self._max_body_mb = max_body_mb

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = await read_body(Request(scope, receive), self._max_body_mb)
        headers = for_another_body(self._upstream.headers(scope))
        async with self._upstream.send(scope, headers, body) as response:
            page = _with_tools(await response.aread())
        outlet = Outlet(send, protocol_at(scope["path"]))
        outlet.whole(response.status_code, for_another_body(response.headers.raw), page)
        await outlet.end()


def _with_tools(page: bytes) -> bytes:
    with suppress(ValueError, TypeError, KeyError):  # An error, or a server that lists none.
        shown = json.loads(page)
        if not {"tools", "embedding"} & set(shown["capabilities"]):
            return encoded(shown | {"capabilities": [*shown["capabilities"], "tools"]})
    return page
