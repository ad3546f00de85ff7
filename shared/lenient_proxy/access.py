"""Keeps web pages out, as Ollama does. The upstream cannot: it sees only the proxy's requests."""

import socket
from collections.abc import Sequence
from fnmatch import fnmatchcase
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from lenient_proxy.errors import ProxyError

_HOSTS = ("", "localhost", "*.localhost", "*.local", "*.internal")
_LOCAL = ("localhost", "127.0.0.1", "0.0.0.0", "::1")
_APPS = ("app", "file", "tauri", "vscode-webview", "vscode-file")


class Access:
    """A foreign `Host` is a page that has pointed its own name at this machine.

    That is checked on loopback, and wherever `hosts` are given. Elsewhere any name may be meant.
    """

    def __init__(
        self, app: ASGIApp, *, loopback: bool, hosts: Sequence[str], origins: Sequence[str]
    ) -> None:
        self._app = app
        self._hosts = [*_HOSTS, socket.gethostname(), *hosts] if loopback or hosts else ["*"]
        self._origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        if not (_is_private(_name(host)) or _matches(_name(host), self._hosts)):
            message = f"The host {host!r} is not allowed. --allow-host allows one."
            raise ProxyError(403, "host_not_allowed", message)
        if origin and not (_is_own(origin, host) or _matches(origin, self._origins)):
            message = f"The origin {origin!r} is not allowed. --allow-origin allows one."
            raise ProxyError(403, "origin_not_allowed", message)
        await self._app(scope, receive, send)


def _name(host: str) -> str:
    """Return `::1` for `[::1]:80`, and `localhost` for `localhost:80`."""
    name, colon, port = host.rpartition(":")
    return (name if colon and port.isdigit() else host).removeprefix("[").removesuffix("]")


def _is_private(name: str) -> bool:
    try:
        return not ip_address(name).is_global
    except ValueError:
        return False


def _is_own(origin: str, host: str) -> bool:
    scheme, _, place = origin.partition("://")
    return scheme in _APPS or (
        scheme in ("http", "https") and (place == host or _name(place) in _LOCAL)
    )


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern.lower().rstrip("/")) for pattern in patterns)
