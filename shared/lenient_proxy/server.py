"""Runs the app in uvicorn."""

import asyncio
import socket
from collections.abc import Callable
from ipaddress import ip_address

import uvicorn

from lenient_proxy import greeting
from lenient_proxy.app import create_app
from lenient_proxy.monitor import Monitor
from lenient_proxy.recording import Recording
from lenient_proxy.settings import Settings
from lenient_proxy.upstream import Upstream

_GRACE_SECONDS = 5
_IDLE_SECONDS = 75  # Longer than clients keep a connection, so that they are the ones to close it.


class ProxyServer(uvicorn.Server):
    """`run` serves until a signal, or until `should_exit` is set."""

    def __init__(self, settings: Settings, say: Callable[[str], object] | None = None) -> None:
        """Open the recording and the port, or raise an OSError. `say` is given the greeting."""
        self._say = say
        self._upstream = Upstream(settings.upstream)
        recording = Recording(settings.record, self._upstream.login) if settings.record else None
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        self._socket = socket.create_server((settings.host, settings.port), family=family)
        # asyncio sets this only on sockets of its own. Without it, a chunk can wait 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.host, self.port = self._socket.getsockname()[:2]
        self._loopback = ip_address(self.host).is_loopback
        config = uvicorn.Config(
            create_app(settings, self._upstream, Monitor(recording), loopback=self._loopback),
            lifespan="off",
            http="h11",  # httptools loses the body if a client offers HTTP/2, as Java's does.
            ws="none",
            log_config=None,
            log_level="critical",  # Its lines hold queries, and tracebacks of replies that are cut.
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)

    async def serve(self, sockets: object = None) -> None:
        greeted = self._say and asyncio.create_task(self._greet(self._say))
        try:
            await super().serve([self._socket])
        finally:
            if greeted:
                greeted.cancel()
            await self._upstream.aclose()

    async def _greet(self, say: Callable[[str], object]) -> None:
        say(greeting.urls(self.host, self.port))
        if not self._loopback:
            say(f"Whoever can reach {self.host} can use the upstream: the proxy asks for no key.")
        say(await greeting.findings(self._upstream))
