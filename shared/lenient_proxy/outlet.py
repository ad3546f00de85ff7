"""The response to one client, whose status can be chosen until its first byte."""

import asyncio
import time
from collections.abc import Callable

from starlette.types import Send

from lenient_clients import wire
from lenient_proxy.errors import ProxyError, UpstreamError
from lenient_proxy.protocols.base import ChatProtocol, Json, encoded
from lenient_proxy.upstream import Headers, for_another_body

KEEP_ALIVE_SECONDS = 1.0
JSON_TYPE = (b"content-type", b"application/json")


class Outlet:
    """Gathers bytes, which leave on `flush` or `end`."""

    def __init__(self, send: Send, protocol: ChatProtocol) -> None:
        self.status = 200
        self.headers: Headers = []
        self._send = send
        self.protocol = protocol
        self._gathered = b""
        self._started = False
        self._last_write = 0.0

    @property
    def begun(self) -> bool:
        return self._started or bool(self._gathered)

    def add(self, part: bytes) -> None:
        self._gathered += part

    def whole(self, status: int, headers: Headers, body: bytes) -> None:
        self.status, self.headers = status, [*headers, (b"content-length", b"%d" % len(body))]
        self.add(body)

    def fail(self, error: ProxyError | UpstreamError) -> None:
        """An error has its status, or the protocol's own form if a stream has begun."""
        if self.begun:
            self.add(self.protocol.frame(self._worded(error)))
        elif isinstance(error, UpstreamError):
            self.whole(error.status_code, for_another_body(error.headers.raw), error.content)
        else:
            self.whole(error.status, [JSON_TYPE], encoded(self._worded(error)))

    async def flush(self) -> None:
        if self._gathered:
            await self._write(more=True)

    async def end(self) -> None:
        await self._write(more=False)

    async def keep_alive(self, filler: Callable[[], bytes]) -> None:
        """Write `filler()` whenever nothing has left for a while. It runs until it is cancelled."""
        self._last_write = time.monotonic()
        while True:
            await asyncio.sleep(self._last_write + KEEP_ALIVE_SECONDS - time.monotonic())
            if time.monotonic() - self._last_write >= KEEP_ALIVE_SECONDS:
                self.add(filler())
                await self.flush()

    async def _write(self, *, more: bool) -> None:
        self._last_write = time.monotonic()
        if not self._started:
            self._started = True
            start = {"status": self.status, "headers": self.headers}
            await self._send({"type": "http.response.start", **start})
        body, self._gathered = self._gathered, b""
        await self._send({"type": "http.response.body", "body": body, "more_body": more})

    def _worded(self, error: ProxyError | UpstreamError) -> Json:
        if isinstance(error, ProxyError):
            return self.protocol.error(error.status, error.code, str(error)) | error.fields
        own = self.protocol.error(502, "upstream_error", error.message)
        has_that_form = type(wire.part(error.body, "error")) is type(own["error"])
        return error.body if has_that_form else own
