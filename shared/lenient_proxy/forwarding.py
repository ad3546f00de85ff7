"""Passes a request and its response through as they arrive, with no repair."""

from collections.abc import AsyncIterable, AsyncIterator
from contextlib import aclosing, asynccontextmanager

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from lenient_proxy.errors import BrokenResponse, ProxyError
from lenient_proxy.exchange import Exchange
from lenient_proxy.log import log
from lenient_proxy.outlet import Outlet
from lenient_proxy.protocols import protocol_at
from lenient_proxy.reply import UpstreamReply
from lenient_proxy.threads import sized
from lenient_proxy.translators import translator_at
from lenient_proxy.translators.outlet import TranslatingOutlet
from lenient_proxy.upstream import Upstream, end_to_end, for_another_body, for_another_request

_TAIL = 2**12  # enough to see how a stream ends
_MOST_READ = 2**20  # A body that has been read whole can be sent again on a new connection.


class PassThrough:
    """The ASGI app of every route that the proxy leaves alone. A body can be of any size."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        length = int(request.headers.get("content-length", 0))
        is_long = length > _MOST_READ or "transfer-encoding" in request.headers
        body = request.stream() if is_long else await request.body()
        await pass_through(self._upstream, scope, body, send)


async def pass_through(
    upstream: Upstream, scope: Scope, body: bytes | AsyncIterable[bytes], send: Send
) -> None:
    outlet = Outlet(send, protocol_at(scope["path"]))
    try:
        await _forward(upstream, scope, body, outlet)
    except ProxyError as error:
        if not outlet.begun:
            raise
        log.warning("%s", error)
        outlet.fail(error)
    await outlet.end()


async def _forward(
    upstream: Upstream, scope: Scope, body: bytes | AsyncIterable[bytes], outlet: Outlet
) -> None:
    """Send `body` with the client's headers. To end the response is left to the caller."""
    headers = upstream.headers(scope)
    if isinstance(body, bytes):
        headers = [each for each in headers if each[0] != b"content-length"]
    tail = b""
    try:
        async with upstream.send(scope, headers, body) as response:
            outlet.status, outlet.headers = response.status_code, end_to_end(response.headers.raw)
            async for part in response.aiter_raw():
                tail = (tail + part[-_TAIL:])[-_TAIL:]
                outlet.add(part)
                await outlet.flush()
    except ProxyError as error:
        if outlet.protocol.is_over(tail):
            return
        is_known = not translator_at(scope["path"])  # Their clients skip an error in our form.
        if not tail or (is_known and outlet.protocol.can_follow(response.headers, tail)):
            raise
        raise BrokenResponse(str(error)) from None


async def forward_chat(
    upstream: Upstream, exchange: Exchange, body: bytes, outlet: Outlet, *, watched: bool = False
) -> None:
    """Hand a chat's reply on. If it is `watched` or translated, the upstream's error is raised."""
    if watched or isinstance(outlet, TranslatingOutlet):
        await _forward_chunks(upstream, exchange, body, outlet)
    else:
        await _forward(upstream, exchange.outbound, body, outlet)
    exchange.result = "passed"


async def _forward_chunks(
    upstream: Upstream, exchange: Exchange, body: bytes, outlet: Outlet
) -> None:
    def hand_on(frames: list[bytes]) -> None:
        for chunk in map(reply.chunk_of, frames):
            reply.take(chunk)
            if exchange.chat.streamed:
                outlet.chunk(chunk.data, chunk.raw)
            else:
                outlet.reply(reply.response.status_code, headers, chunk.data, chunk.raw)

    async with reply_to(upstream, exchange, body) as reply:
        headers = for_another_body(reply.response.headers.raw)
        if exchange.chat.streamed and reply.response.is_success:
            outlet.begin_stream(headers)
        async with aclosing(reply.batches()) as batches:
            async for frames in batches:
                await sized(sum(map(len, frames)), hand_on, frames)
                await outlet.flush()
    if not reply.ended:
        raise upstream.broke_off()
    await sized(len(body) + reply.length, outlet.finish)


@asynccontextmanager
async def reply_to(
    upstream: Upstream, exchange: Exchange, body: bytes
) -> AsyncIterator[UpstreamReply]:
    """Send the latest of an exchange's requests. Leaving early closes the connection."""
    scope, chat = exchange.outbound, exchange.chat
    headers = for_another_body(upstream.headers(scope))
    headers = for_another_request(headers) if exchange.sent[1:] else headers
    async with upstream.send(scope, headers, body) as response:
        yield UpstreamReply(chat.protocol, response, streamed=chat.streamed)


async def read_body(request: Request, limit_mb: float) -> bytes:
    limit = limit_mb * 2**20
    too_large = ProxyError(
        413, "body_too_large", f"The body is over {limit_mb:g} MB. --max-body-mb raises the limit."
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > limit:
            raise too_large
    return bytes(body)
