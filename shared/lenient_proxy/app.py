"""The ASGI app: its routes, and what every request goes through."""

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from lenient_proxy.access import Access
from lenient_proxy.chat import Chat
from lenient_proxy.count_tokens import CountTokens
from lenient_proxy.errors import BrokenResponse, ProxyError
from lenient_proxy.forwarding import PassThrough
from lenient_proxy.hang_ups import HangUps
from lenient_proxy.log import log
from lenient_proxy.monitor import Monitor
from lenient_proxy.outlet import Outlet
from lenient_proxy.protocols import PROTOCOLS, protocol_at
from lenient_proxy.settings import Settings
from lenient_proxy.show import Show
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

    routes = [
        Route("/lenient/health", health),
        Route("/lenient/metrics", metrics),
    ]
    chat_paths = [path for protocol in PROTOCOLS for path in protocol.paths]
    chat_paths += [path for translator in TRANSLATORS for path in translator.paths]
    handlers: dict[str, ASGIApp] = {
        **dict.fromkeys(chat_paths, Chat(settings, upstream, monitor)),
        "/api/show": Show(upstream, settings.max_body_mb),
        "/v1/messages/count_tokens": CountTokens(upstream, settings.max_body_mb),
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
            outlet.fail(error if isinstance(error, ProxyError) else ProxyError.unexpected(error))
            await outlet.end()

    return answering


def _outlet_at(path: str, send: Send) -> Outlet:
    """Return an outlet that words an error as the clients of this path expect."""
    if translator := translator_at(path):
        return TranslatingOutlet(send, protocol_at(path), translator.writer({}), {})
    return Outlet(send, protocol_at(path))
