"""The response to one client, whose status can be chosen until its first byte."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Callable

from starlette.types import Send

from lenient_clients import wire
from lenient_proxy.errors import ProxyError, UpstreamError
from lenient_proxy.protocols.base import ChatProtocol, Json, encoded
from lenient_proxy.upstream import Headers, for_another_body, replaced

KEEP_ALIVE_SECONDS = 1.0
JSON_TYPE = (b"content-type", b"application/json")
# U+0085, U+2028 and U+2029, at which some clients split lines.
_LINE_BREAKS = re.compile(rb"\xc2\x85|\xe2\x80[\xa8\xa9]")


class Outlet:
    """Gathers bytes, also from a worker thread. They leave on `flush` or `end`."""

    def __init__(self, send: Send, protocol: ChatProtocol) -> None:
        self.status = 200
        self.headers: Headers = []
        self._send = send
        self.protocol = protocol
        self._gathered: deque[bytes] = deque()
        self._started = False
        self._last_write = 0.0

    @property
    def begun(self) -> bool:
        return self._started or any(self._gathered)

    def add(self, part: bytes) -> None:
        self._gathered.append(part)

    def whole(self, status: int, headers: Headers, body: bytes) -> None:
        self.status, self.headers = status, [*headers, (b"content-length", b"%d" % len(body))]
        self.add(body)

    def reply(self, status: int, headers: Headers, data: Json, raw: bytes = b"") -> None:
        """Write a reply that is not streamed. `raw` is `data` as the upstream wrote it."""
        self.whole(status, headers, raw or encoded(data))

    def begin_stream(self, headers: Headers) -> None:
        unbuffered = (b"x-accel-buffering", b"no")  # nginx would hold the stream back.
        self.headers = replaced(headers, unbuffered)

    def chunk(self, data: Json, raw: bytes = b"") -> None:
        """Write one event of a stream. A comment, or the mark of the end, has no `data`."""
        splits = data and not raw.isascii() and _LINE_BREAKS.search(raw)
        self.add(self.protocol.frame(data) if splits or (data and not raw) else raw)

    def filler(self, blank: Json) -> bytes:
        """Return what keeps a silent stream alive. `blank` is a chunk of it that says nothing."""
        return self.protocol.keep_alive(blank)

    def finish(self) -> None:
        """Take note that the reply is complete."""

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
                await asyncio.shield(self.flush())  # It may carry more than the filler.

    async def _write(self, *, more: bool) -> None:
        self._last_write = time.monotonic()
        if not self._started:
            self._started = True
            start = {"status": self.status, "headers": self.headers}
            await self._send({"type": "http.response.start", **start})
        body = b"".join(self._gathered.popleft() for _ in range(len(self._gathered)))
        await self._send({"type": "http.response.body", "body": body, "more_body": more})

    def _worded(self, error: ProxyError | UpstreamError) -> Json:
        if isinstance(error, ProxyError):
            return self.protocol.error(error.status, error.code, str(error)) | error.fields
        own = self.protocol.error(502, "upstream_error", error.message)
        has_that_form = type(wire.part(error.said, "error")) is type(own["error"])
        return error.said if has_that_form else own
