"""The chat routes: a request is repaired if it involves tools, and else only handed on."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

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
from lenient_proxy.protocols import OLLAMA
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
        chat, run = exchange.chat, None
        body: bytes | None = chat.raw
        try:
            if run := await self._run(exchange, outlet):
                body = await run.plain_body()
                if body is None:
                    await run.respond()
        except (Unrepairable, RecursionError) as cause:
            if exchange.sent:
                raise
            why = cause if isinstance(cause, Unrepairable) else "It is nested too deeply."
            log.warning("A request is forwarded unvalidated. %s", why)
            body = chat.raw
        if body is not None:
            await self._forward(exchange, outlet, body, run.plain_failed if run else lambda _: None)
            exchange.result = "passed"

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

    async def _forward(
        self, exchange: Exchange, outlet: Outlet, body: bytes, failed: Callable[[Exception], None]
    ) -> None:
        if not isinstance(outlet, TranslatingOutlet):
            tail = await forward(self._upstream, exchange.outbound, body, outlet)
            if (last := tail.strip().rpartition(b"\n")[2]).startswith(b'{"error"'):
                failed(Exception(last.decode(errors="replace")))
            return
        try:
            await forward_translated(self._upstream, exchange, body, outlet)
        except UpstreamError as error:
            failed(error)
            raise


def _for_the_client(error: Exception) -> ProxyError | UpstreamError:
    if isinstance(error, ProxyError | UpstreamError):
        return error
    if isinstance(error, ToolCallError):  # Clients would try a 5xx again, retries and all.
        return ProxyError(422, "no_usable_call", str(error), {KEY: error.report})
    return ProxyError.unexpected(error)
