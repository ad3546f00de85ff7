"""Anthropic's /v1/messages/count_tokens, which many servers lack."""

import json
from contextlib import suppress

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from lenient_proxy.chat_request import parsed
from lenient_proxy.forwarding import read_body
from lenient_proxy.outlet import JSON_TYPE, Outlet
from lenient_proxy.protocols import protocol_at
from lenient_proxy.threads import sized
from lenient_proxy.translators import MESSAGES
from lenient_proxy.translators.tokens import estimate
from lenient_proxy.upstream import Upstream, for_another_body


class CountTokens:
    def __init__(self, upstream: Upstream, max_body_mb: float) -> None:
        self._upstream = upstream
        self._max_body_mb = max_body_mb

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        raw = await read_body(Request(scope, receive), self._max_body_mb)
        count = await self._counted(scope, raw)
        if count is None:
            count = await sized(len(raw), lambda: estimate(MESSAGES.translate(parsed(raw))))
        outlet = Outlet(send, protocol_at(scope["path"]))
        outlet.reply(200, [JSON_TYPE], {"input_tokens": count})
        await outlet.end()

    async def _counted(self, scope: Scope, raw: bytes) -> int | None:
        headers = for_another_body(self._upstream.headers(scope))
        async with self._upstream.send(scope, headers, raw) as response:
            with suppress(ValueError, TypeError, KeyError):  # LM Studio's error has status 200.
                return int(json.loads(await response.aread())["input_tokens"])
        return None
