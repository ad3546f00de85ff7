"""The chat routes: a request is repaired if it involves tools, and else only handed on."""

from contextlib import suppress
from functools import partial

from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from lenient_core.api import Memory
from lenient_proxy.arrival import routed, with_bearer
from lenient_proxy.chat_request import parsed
from lenient_proxy.errors import BrokenResponse, ProxyError, Unrepairable, for_the_client
from lenient_proxy.exchange import Exchange
from lenient_proxy.forwarding import forward_chat, pass_through, read_body
from lenient_proxy.log import log
from lenient_proxy.monitor import Monitor
from lenient_proxy.outlet import Outlet
from lenient_proxy.protocols import OLLAMA
from lenient_proxy.run import Run
from lenient_proxy.settings import Settings
from lenient_proxy.threads import sized
from lenient_proxy.translators import MESSAGES, translator_at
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
        asked = await sized(len(raw), parsed, raw)
        kind = await self._kind(scope, asked.get("model"))
        exchange, outlet = await sized(len(raw), routed, scope, send, raw, asked, kind)
        try:
            await self._answer(exchange, outlet)
        except BrokenResponse:
            exchange.result = "error"
            raise
        except Exception as error:
            exchange.result, exchange.error = "error", for_the_client(error)
            exchange.report = getattr(error, "report", exchange.report)
            outlet.fail(exchange.error)
        finally:
            await self._monitor.add(exchange)
        await outlet.end()

    async def _kind(self, scope: Scope, model: object) -> Kind:
        if not (isinstance(model, str) and self._settings.options_for(model).probe):
            return Kind()
        headers = for_another_body(self._upstream.headers(scope))
        return await self._kinds.of(model, for_another_request(headers))

    async def _answer(self, exchange: Exchange, outlet: Outlet) -> None:
        try:
            if run := await self._run(exchange, outlet):
                await run.respond()
                return
        except (Unrepairable, RecursionError) as cause:
            if exchange.sent or outlet.begun:
                raise
            why = cause if isinstance(cause, Unrepairable) else "It is nested too deeply."
            log.warning("A request is forwarded unvalidated. %s", why)
        await forward_chat(self._upstream, exchange, exchange.chat.raw, outlet)

    async def _run(self, exchange: Exchange, outlet: Outlet) -> Run | None:
        """A request with no tools concerns the core only for the size of an Ollama's context."""
        chat, options = exchange.chat, self._settings.options_for(exchange.chat.model)
        begin = partial(Run, exchange, options, self._memory, self._upstream, outlet)
        if chat.involves_tools:
            return await run_sync(begin)
        if chat.protocol is OLLAMA and chat.body.get("messages"):
            with suppress(ProxyError, Unrepairable):  # The server says what is wrong with it.
                return await sized(len(chat.raw), begin)
        return None
