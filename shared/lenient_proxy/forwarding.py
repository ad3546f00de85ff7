"""Passes a request and its response through, byte for byte and as they arrive."""

from collections.abc import AsyncIterable

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from lenient_proxy.errors import BrokenResponse, ProxyError
from lenient_proxy.log import log
from lenient_proxy.outlet import Outlet
from lenient_proxy.protocols import protocol_at
from lenient_proxy.upstream import Upstream, end_to_end

_NOT_REPAIRED = ("/v1/messages", "/v1/responses")
_TAIL = 2**12  # enough to see how a stream ends
_MOST_READ = 2**20  # A body that has been read whole can be sent again on a new connection.


class PassThrough:
    """The ASGI app of every route that the proxy leaves alone. A body can be of any size."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._unmentioned = set(_NOT_REPAIRED)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope, receive), scope["path"]
        if path in self._unmentioned:
            self._unmentioned.remove(path)
            log.warning("Requests to %s pass through, and their calls are not repaired.", path)
        length = int(request.headers.get("content-length", 0))
        is_long = length > _MOST_READ or "transfer-encoding" in request.headers
        body = request.stream() if is_long else await request.body()
        outlet = Outlet(send, protocol_at(path))
        try:
            await forward(self._upstream, scope, body, outlet)
        except ProxyError as error:
            log.warning("%s", error)
            outlet.fail(error)
        await outlet.end()


async def forward(
    upstream: Upstream, scope: Scope, body: bytes | AsyncIterable[bytes], outlet: Outlet
) -> None:
    """Send `body` with the client's headers. The end of the response is left to the caller."""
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
        is_known = scope["path"] not in _NOT_REPAIRED  # Their clients skip an error in our form.
        if not tail or (is_known and outlet.protocol.can_follow(response.headers, tail)):
            raise
        raise BrokenResponse(str(error)) from None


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
