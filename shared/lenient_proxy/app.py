"""The ASGI app: its routes, and what every request goes through."""

from collections.abc import Callable

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from lenient_proxy.access import Access
from lenient_proxy.chat import Chat
from lenient_proxy.errors import BrokenResponse, ProxyError, for_the_client
from lenient_proxy.forwarding import PassThrough
from lenient_proxy.hang_ups import HangUps
from lenient_proxy.log import log
from lenient_proxy.monitor import Monitor
from lenient_proxy.outlet import Outlet
from lenient_proxy.pages import Pages
from lenient_proxy.protocols import PROTOCOLS, protocol_at
from lenient_proxy.settings import Settings
from lenient_proxy.translators import TRANSLATORS, translator_at
from lenient_proxy.translators.outlet import TranslatingOutlet
from lenient_proxy.upstream import Upstream


def create_app(
    settings: Settings, upstream: Upstream, monitor: Monitor, *, loopback: bool
) -> ASGIApp:
    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok", "upstream": upstream.address})

    async def metrics(request: Request) -> Response:
        return PlainTextResponse(monitor.counters.page(), media_type="text/plain; version=0.0.4")

    routes = [Route("/lenient/health", health), Route("/lenient/metrics", metrics)]
    chat, pages = Chat(settings, upstream, monitor), Pages(upstream, settings.max_body_mb)
    handlers: dict[str, Callable[..., object]] = {
        **{path: chat for each in PROTOCOLS for path in each.paths},
        **{path: chat for each in TRANSLATORS for path in each.paths},
        "/api/show": pages.show,
        "/v1/messages/count_tokens": pages.count_tokens,
    }
    routes += [
        Route(path, handler, methods=["POST"])
        for path, handler in handlers.items()
        if not settings.leaves_alone(path)
    ]
    app: ASGIApp = Router([*routes, Route("/{rest:path}", PassThrough(upstream))])
    app = _answering_errors(HangUps(app))
    # `Access` has turned foreign origins away by then.
    app = CORSMiddleware(app, allow_origin_regex=".*", allow_methods=["*"], allow_headers=["*"])
    app = Access(app, loopback=loopback, hosts=settings.allow_hosts, origins=settings.allow_origins)
    return _answering_errors(app)


def _answering_errors(app: ASGIApp) -> ASGIApp:
    """Answer an error that is raised before a response has begun."""

    async def answering(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except BrokenResponse as error:  # The server cuts a response that is left unfinished.
            log.warning("%s", error)
        except Exception as error:
            if isinstance(error, ProxyError):
                log.warning("Answered with %d: %s", error.status, error)
            outlet = _outlet_at(scope["path"], send)
            outlet.fail(for_the_client(error))
            await outlet.end()

    return answering


def _outlet_at(path: str, send: Send) -> Outlet:
    """Return an outlet that words an error as the clients of this path expect."""
    if translator := translator_at(path):
        return TranslatingOutlet(send, protocol_at(path), translator.writer({}), {})
    return Outlet(send, protocol_at(path))
