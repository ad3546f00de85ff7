"""The chat routes: a request is repaired if it involves tools, and else only handed on."""

from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from lenient_core.api import KEY, Memory, ToolCallError
from lenient_proxy.arrival import Arrival, with_bearer
from lenient_proxy.chat_request import parsed
from lenient_proxy.errors import BrokenResponse, ProxyError, Unrepairable, UpstreamError
from lenient_proxy.exchange import Exchange
from lenient_proxy.forwarding import forward, forward_translated, pass_through, read_body
from lenient_proxy.log import log
from lenient_proxy.monitor import Monitor
from lenient_proxy.outlet import Outlet
from lenient_proxy.run import Run
from lenient_proxy.settings import Settings
from lenient_proxy.threads import sized
from lenient_proxy.translators import MESSAGES, translator_at
from lenient_proxy.translators.outlet import TranslatingOutlet
from lenient_proxy.upstream import Upstream, for_another_body, for_another_request
from lenient_proxy.upstream_kind import Kind, UpstreamKinds


class Chat:
    """An ASGI app. It remembers what it has learnt of each model, and no conversation."""

    def __init__(self, settings: Settings, upstream: Upstream, monitor: Monitor) -> None:
        self._settings = settings
        self._upstream = upstream
        self._monitor = monitor
        self._memory = Memory()
        self._kinds = UpstreamKinds(upstream)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        raw = await read_body(request, self._settings.max_body_mb)
        if request.headers.get("content-encoding", "identity") != "identity":
            log.warning("A request is forwarded unvalidated. Its body is compressed.")
            await pass_through(self._upstream, scope, raw, send)
            return
        scope = with_bearer(scope) if translator_at(scope["path"]) is MESSAGES else scope
        arrival = Arrival(scope, send, raw, await sized(len(raw), parsed, raw))
        exchange, outlet = await sized(len(raw), arrival.routed, await self._kind(arrival))
        try:
            await self._answer(exchange, outlet)
        except BrokenResponse:
            exchange.result = "error"
            raise
        except Exception as error:
            exchange.result, exchange.error = "error", _for_the_client(error)
            exchange.report = getattr(error, "report", exchange.report)
            outlet.fail(exchange.error)
        finally:
            await self._monitor.add(exchange)
        await outlet.end()

    async def _kind(self, arrival: Arrival) -> Kind:
        model = arrival.asked.get("model")
        if not (isinstance(model, str) and self._settings.options_for(model).probe):
            return Kind()
        headers = for_another_body(self._upstream.headers(arrival.scope))
        return await self._kinds.of(model, for_another_request(headers))

    async def _answer(self, exchange: Exchange, outlet: Outlet) -> None:
        try:
            body = await self._repair(exchange, outlet)
        except (Unrepairable, RecursionError) as cause:
            if exchange.sent:
                raise
            why = cause if isinstance(cause, Unrepairable) else "It is nested too deeply."
            log.warning("A request is forwarded unvalidated. %s", why)
            body = exchange.chat.raw
        if body is None:
            return
        if isinstance(outlet, TranslatingOutlet):
            await forward_translated(self._upstream, exchange, body, outlet)
        else:
            await forward(self._upstream, exchange.outbound, body, outlet)
        exchange.result = "passed"

    async def _repair(self, exchange: Exchange, outlet: Outlet) -> bytes | None:
        """Answer the request; or, if no tool may be called, return the body to forward."""
        chat = exchange.chat
        if not chat.involves_tools:
            return chat.raw
        options = self._settings.options_for(chat.model)
        run = await run_sync(Run, exchange, options, self._memory, self._upstream, outlet)
        body = await run.plain_body()
        if body is None:
            await run.respond()
        return body


def _for_the_client(error: Exception) -> ProxyError | UpstreamError:
    if isinstance(error, ProxyError | UpstreamError):
        return error
    if isinstance(error, ToolCallError):  # Clients would try a 5xx again, retries and all.
        return ProxyError(422, "no_usable_call", str(error), {KEY: error.report})
    return ProxyError.unexpected(error)
