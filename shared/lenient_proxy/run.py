"""One chat request with tools: the core's turn on one side, the client's response on the other."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from starlette.datastructures import Headers, QueryParams

from lenient_clients import wire
from lenient_clients.drivers import adrive, aplain_request
from lenient_clients.probing import Route, over_httpx
from lenient_core.api import (
    Client,
    Event,
    Memory,
    Options,
    Outcome,
    Piece,
    Reasoning,
    Request,
    Retry,
    Task,
    Text,
    Turn,
)
from lenient_proxy.exchange import Exchange
from lenient_proxy.outlet import JSON_TYPE, Outlet
from lenient_proxy.protocols.base import encoded
from lenient_proxy.relay import Relay
from lenient_proxy.reply import UpstreamReply
from lenient_proxy.upstream import Upstream, for_another_body


class Run:
    def __init__(
        self,
        exchange: Exchange,
        task: Task,
        options: Options,
        memory: Memory,
        upstream: Upstream,
        outlet: Outlet,
    ) -> None:
        self._exchange = exchange
        self._chat = chat = exchange.chat
        self._upstream = upstream
        self._outlet = outlet
        self._headers = for_another_body(upstream.headers(exchange.scope))
        self._models = [chat.model, *filter(None, [options.fallback])]
        self._relay = Relay(chat.protocol, chat.model, outlet)
        self._has_called = any(message.calls for message in task.messages)
        self._latest: UpstreamReply | None = None
        clients = [partial(self._described, model) for model in self._models]
        self._turn = Turn(task, options, clients, memory, streaming=chat.streamed, trace=self._hear)

    async def plain_body(self) -> bytes | None:
        """If no tool may be called, return the body of a request whose reply passes through."""
        # How earlier calls are written depends on what the server says.
        request = await aplain_request(self._turn, self, probe=self._has_called)
        return self._written(request) if request else None

    async def respond(self) -> None:
        """Carry the turn out. The end of the response is left in the outlet."""
        try:
            async with aclosing(adrive(self._turn, self)) as steps:
                [outcome] = [step async for step in steps if step]
            self._conclude(outcome)
        finally:
            self._catch_up()  # What the model said before an error is not lost.
            self._relay.stop()

    async def asend(self, request: Request) -> AsyncGenerator[Piece, None]:
        chat, scope = self._chat, self._exchange.scope
        self._catch_up()
        await self._outlet.flush()
        async with self._upstream.send(scope, self._headers, self._written(request)) as response:
            reply = self._latest = UpstreamReply(chat.protocol, response, streamed=chat.streamed)
            if response.is_success:
                self._begin_stream()
            async with aclosing(reply.batches()) as batches:
                async for chunks in batches:
                    for chunk in chunks:
                        for piece in reply.take(chunk):
                            yield piece  # The driver hands `convert` what may be shown of it.
                        if not reply.holds(chunk):
                            self._relay.pass_on(chunk, reply)
                    await self._outlet.flush()
        if reply.is_void:  # That is the server's fault, so the model is not asked again.
            raise self._upstream.broke_off()
        yield reply.ending()

    def route(self, *, fallback: bool, asynchronous: bool) -> Route:
        return over_httpx(self._upstream.client(self._headers))

    def convert(self, step: str | Event | Outcome) -> Outcome | None:
        if isinstance(step, str | Text):
            self._relay.text += step if isinstance(step, str) else step.text
        elif isinstance(step, Reasoning):
            self._relay.reasoning += step.text
        return step if isinstance(step, Outcome) else None

    def _described(self, model: str) -> Client:
        protocol, body, headers = self._chat.protocol, self._chat.body, Headers(raw=self._headers)
        return Client(
            provider=protocol.core.name,
            model=model,
            protocol=protocol.core,
            takes_tools=True,
            url=self._upstream.url(protocol.base_path),
            context_size=protocol.context_size(body),
            template_settings=wire.template_settings(body),
            tenant=wire.tenant_of(headers, QueryParams(self._exchange.scope["query_string"]), body),
        )

    def _written(self, request: Request) -> bytes:
        body = self._chat.written(request, self._models[request.fallback])
        self._exchange.sent.append(body)
        return body

    def _hear(self, event: Event) -> None:
        # A reply that the server could not parse comes as an error, and so with no chunk.
        if isinstance(event, Retry) and event.reason != "refused":
            self._begin_stream()

    def _begin_stream(self) -> None:
        if self._chat.streamed and self._latest:
            self._relay.begin(self._latest)

    def _catch_up(self) -> None:
        if self._latest and (self._relay.text or self._relay.reasoning):
            self._begin_stream()
            self._relay.catch_up(self._latest)

    def _conclude(self, outcome: Outcome) -> None:
        # A reply has no ending if the core hung up on it, or read it out of an error.
        reply = outcome.extra or self._latest
        assert isinstance(reply, UpstreamReply)
        self._exchange.report = outcome.report
        if outcome.extra and not reply.ended:
            raise self._upstream.broke_off()
        intact = bool(outcome.extra) and outcome.report["attempts"] == 1 and reply.says(outcome)
        if self._chat.streamed:
            self._begin_stream()
            intact = intact and self._relay.end_as_it_came(reply)
            if not intact:
                self._relay.end_mended(reply, reply.mended(outcome))
        else:
            self._end_whole(reply, None if intact else outcome)
        self._exchange.outcome = outcome
        self._exchange.result = "unchanged" if intact else "changed"

    def _end_whole(self, reply: UpstreamReply, outcome: Outcome | None) -> None:
        protocol, response = self._chat.protocol, reply.response
        headers = for_another_body(response.headers.raw) if response.is_success else [JSON_TYPE]
        if outcome is None:
            self._outlet.whole(response.status_code, headers, response.content)
            return
        data = reply.ends[0] if reply.ends else protocol.blank(self._chat.model, {})
        self._outlet.whole(200, headers, encoded(protocol.whole(data, reply.mended(outcome))))
