"""The one server that the proxy talks to."""

import base64
import re
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

import httpx
from starlette.types import Scope

from lenient_clients import wire
from lenient_proxy.errors import ProxyError

Headers = list[tuple[bytes, bytes]]

_HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade"),
    *(b"proxy-connection", b"proxy-authenticate", b"proxy-authorization", b"expect"),
}
_CHECKED_HERE = {b"host", b"origin"}
_OF_THE_BYTES = {
    *(b"content-length", b"content-encoding", b"accept-encoding"),
    *(b"content-md5", b"content-digest", b"digest"),
}
# A model can take minutes to load, so how long to wait for a reply is the client's choice.
_TIMEOUT = httpx.Timeout(None, connect=10).as_dict()
# Servers close an idle connection after five seconds.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2)


class Upstream:
    """Sends through httpx's bare transport, which follows no redirect and keeps no cookie."""

    def __init__(self, url: str) -> None:
        given = httpx.URL(url)
        self._origin = httpx.URL(scheme=given.scheme, host=given.host, port=given.port)
        path = given.raw_path.decode().rstrip("/")
        self._root = path.removesuffix("/v1")
        # Some services keep OpenAI's routes under a version of their own, such as /api/paas/v4.
        self._v1 = path if re.search(r"/v\d", path) else f"{path}/v1"
        login = base64.b64encode(f"{given.username}:{given.password}".encode())
        self.login: Headers = [(b"authorization", b"Basic " + login)] if given.userinfo else []
        self._transport = httpx.AsyncHTTPTransport(limits=_LIMITS)
        self._unkept = httpx.AsyncHTTPTransport(limits=httpx.Limits(max_keepalive_connections=0))
        self.address = self.url("")

    def url(self, path: str) -> str:
        """Return where a path of the proxy leads."""
        return f"{self._origin}{self._target(path)}"

    def headers(self, scope: Scope) -> Headers:
        """Return those of a client's headers that go upstream."""
        dropped = _CHECKED_HERE | {name for name, _ in self.login}
        return [
            each for each in end_to_end(scope["headers"]) if each[0] not in dropped
        ] + self.login

    def client(self, headers: Headers) -> httpx.AsyncClient:
        """Return a client for probes. It shares our connections, so it is not to be closed."""
        return httpx.AsyncClient(transport=self._transport, headers=headers, trust_env=False)

    @asynccontextmanager
    async def send(
        self, scope: Scope, headers: Headers, body: bytes | AsyncIterable[bytes]
    ) -> AsyncIterator[httpx.Response]:
        """Send to the path and query in `scope`. Leaving early closes the connection."""
        target = self._target(scope["raw_path"].decode("latin-1")).encode("latin-1")
        target += b"?" + scope["query_string"] if scope["query_string"] else b""
        extensions = {"target": target, "timeout": _TIMEOUT}  # A URL would be normalised.
        request = httpx.Request(
            scope["method"], self._origin, headers=headers, content=body, extensions=extensions
        )
        try:
            response = await self._response(request, repeatable=isinstance(body, bytes))
            try:
                yield response
            finally:
                await response.aclose()
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            cause = str(error) or "it timed out"
            message = f"Cannot reach the upstream at {self.address}: {cause}"
            raise ProxyError(502, "upstream_unreachable", message) from None
        except httpx.RequestError:  # Its message may quote a header.
            raise self.broke_off() from None

    def broke_off(self) -> ProxyError:
        message = f"The upstream at {self.address} broke off before the end of its reply."
        return ProxyError(502, "upstream_broke_off", message)

    async def aclose(self) -> None:
        await self._transport.aclose()
        await self._unkept.aclose()

    async def _response(self, request: httpx.Request, *, repeatable: bool) -> httpx.Response:
        """A server may close a kept connection just as it is reused. Then one new one is tried."""

        async def trace(event: str, details: object) -> None:
            nonlocal repeatable
            if event == "connection.connect_tcp.started":
                repeatable = False

        request.extensions["trace"] = trace
        try:
            return await self._transport.handle_async_request(request)
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            if not repeatable:
                raise
        return await self._unkept.handle_async_request(request)

    def _target(self, path: str) -> str:
        if path in ("/chat/completions", "/responses"):  # The client's base URL lacks the /v1.
            return self._v1 + path
        if path == "/v1" or path.startswith("/v1/"):
            return self._v1 + path.removeprefix("/v1")
        return self._root + path


def field_of(response: httpx.Response, name: str) -> Any:
    """Read from a page that may not be JSON."""
    try:
        return wire.part(response.json(), name)
    except ValueError:
        return None


def end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    """Leave out the headers that are about one connection, and CORS, which the proxy answers."""
    lowered = [(name.lower(), value) for name, value in headers]
    named = b",".join(value for name, value in lowered if name == b"connection")
    dropped = _HOP_BY_HOP | {name.strip().lower() for name in named.split(b",")}
    return [
        (name, value)
        for name, value in lowered
        if name not in dropped and not name.startswith(b"access-control-")
    ]


def for_another_body(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    """Also leave out the length and the compression, for a body that the proxy reads or writes."""
    return [(name, value) for name, value in end_to_end(headers) if name not in _OF_THE_BYTES]


def for_another_request(headers: Headers) -> Headers:
    """Leave out the idempotency key, under which a gateway would give its first answer again."""
    return [(name, value) for name, value in headers if b"idempotency" not in name]


def replaced(headers: Headers, header: tuple[bytes, bytes]) -> Headers:
    return [*(each for each in headers if each[0] != header[0]), header]
