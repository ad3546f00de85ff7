"""One chat request with tools: the core's turn on one side, the client's response on the other.

The wrappers' driver would run the core on the event loop. Here it runs in a worker thread, since
one client's large repair must not hold up the streams of the others.
"""

from contextlib import aclosing, closing
from functools import partial

from anyio.to_thread import run_sync
from starlette.datastructures import Headers, QueryParams

from lenient_clients import probing, wire
from lenient_core.api import (
    Attempt,
    Client,
    Event,
    Memory,
    Options,
    Outcome,
    ProbeRound,
    Reasoning,
    Request,
    Retry,
    Text,
    Turn,
)
from lenient_proxy.errors import UpstreamError
from lenient_proxy.exchange import Exchange
from lenient_proxy.forwarding import forward_chat, reply_to
from lenient_proxy.outlet import JSON_TYPE, Outlet
from lenient_proxy.relay import Relay
from lenient_proxy.reply import UpstreamReply
from lenient_proxy.threads import sized
from lenient_proxy.upstream import Upstream, for_another_body, for_another_request


class Run:
    def __init__(
        self,
        exchange: Exchange,
        options: Options,
        memory: Memory,
        upstream: Upstream,
        outlet: Outlet,
    ) -> None:
        self._exchange = exchange
        self._chat = chat = exchange.chat
        self._upstream = upstream
        self._outlet = outlet
        self._headers = for_another_body(upstream.headers(exchange.outbound))
        self._models = [chat.model, *filter(None, [options.fallback])]
        self._relay = Relay(chat.protocol, chat.model, outlet)
        self._latest: UpstreamReply | None = None
        self._has_replied = False  # the model has, even if the server could not parse it
        self._size = len(chat.raw)  # of the request and all replies so far
        task = chat.task(memory)
        self._has_called = any(message.calls for message in task.messages)
        self._may_call = bool(task.choice.allowed)
        clients = [partial(self._described, model) for model in self._models]
        self._turn = Turn(task, options, clients, memory, streaming=chat.streamed, trace=self._hear)

    async def respond(self) -> None:
        """Carry the turn out. The end of the response is left in the outlet."""
        if not self._may_call:
            await self._pass_through()
            return
        try:
            outcome = await self._outcome()
            self._begin_stream()
            self._relay.stop()
            await sized(self._size, self._conclude, outcome)
        finally:
            self._catch_up()  # What the model said before an error is not lost.
            self._relay.stop()

    async def _pass_through(self) -> None:
        """Hand the reply on, and begin again if our context size crashes it before it shows."""
        # How earlier calls are written depends on what the server says.
        steps = self._turn.plain(probe=self._has_called)
        while isinstance(step := await sized(self._size, steps.__next__), ProbeRound):
            await self._probe(step)
        body, watched = self._chat.raw, bool(step.context_size or self._exchange.sent)
        if watched or self._chat.involves_tools:
            body = await sized(self._size, self._written, step)
        try:
            await forward_chat(self._upstream, self._exchange, body, self._outlet, watched=watched)
        except UpstreamError as error:
            if not self._turn.may_resend(step, error) or self._outlet.begun:
                raise
            await self._pass_through()

    async def _outcome(self) -> Outcome:
        with closing(self._turn.__iter__()) as steps:
            while not isinstance(step := await run_sync(steps.__next__), Outcome):
                if isinstance(step, ProbeRound):
                    await self._probe(step)
                elif isinstance(step, Attempt):
                    body = await sized(self._size, self._written, step.request)
                    with step:
                        await self._send(step, body)
                else:
                    self._release(step)
            return step

    async def _probe(self, probes: ProbeRound) -> None:
        client = partial(self._upstream.client, for_another_request(self._headers))
        await probing.async_wait(probes, lambda **_: probing.over_httpx(client()))

    async def _send(self, attempt: Attempt, body: bytes) -> None:
        if self._has_replied:
            self._begin_stream()
        self._catch_up()
        await self._outlet.flush()
        async with reply_to(self._upstream, self._exchange, body) as reply:
            self._latest = reply
            if reply.response.is_success:
                self._begin_stream()
            async with aclosing(reply.batches()) as batches:
                async for frames in batches:
                    size = sum(map(len, frames))
                    self._size += size
                    await sized(reply.length + size, self._read, attempt, reply, frames)
                    if attempt.hung_up:
                        return
                    await self._outlet.flush()
        if reply.is_void:  # That is the server's fault, so the model is not asked again.
            raise self._upstream.broke_off()
        attempt.feed(reply.ending())

    def _read(self, attempt: Attempt, reply: UpstreamReply, frames: list[bytes]) -> None:
        for chunk in map(reply.chunk_of, frames):
            for piece in reply.take(chunk):
                for shown in attempt.feed(piece):
                    self._release(shown)
                if attempt.hung_up:
                    return
            if not reply.holds(chunk):
                self._relay.pass_on(chunk, reply)

    def _release(self, shown: str | Event) -> None:
        if isinstance(shown, str | Text):
            self._relay.text += shown if isinstance(shown, str) else shown.text
        elif isinstance(shown, Reasoning):
            self._relay.reasoning += shown.text

    def _described(self, model: str) -> Client:
        protocol, body = self._chat.protocol, self._chat.body
        query = QueryParams(self._exchange.outbound["query_string"])
        return Client(
            provider=protocol.core.name,
            model=model,
            protocol=protocol.core,
            takes_tools=True,
            url=self._upstream.url(protocol.base_path),
            refuses_overflow=body.get("truncate") is False,
            **wire.of_ollama(protocol.options(body)),
            template_settings=wire.template_settings(body),
            tenant=wire.tenant_of(Headers(raw=self._headers), query, body),
        )

    def _written(self, request: Request) -> bytes:
        body = self._chat.written(request, self._models[request.fallback])
        self._exchange.sent.append(body)
        return body

    def _hear(self, event: Event) -> None:
        # A reply that the server could not parse comes as an error, and so with no chunk.
        self._has_replied |= isinstance(event, Retry) and event.reason != "refused"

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
            intact = intact and self._relay.end_as_it_came(reply)
            if not intact:
                self._relay.end_repaired(reply, reply.repaired(outcome))
        else:
            self._end_whole(reply, None if intact else outcome)
        self._outlet.finish()
        self._exchange.outcome = outcome
        self._exchange.result = "unchanged" if intact else "changed"

    def _end_whole(self, reply: UpstreamReply, outcome: Outcome | None) -> None:
        protocol, response = self._chat.protocol, reply.response
        headers = for_another_body(response.headers.raw) if response.is_success else [JSON_TYPE]
        if outcome is None:
            [chunk] = reply.held
            self._outlet.reply(response.status_code, headers, chunk.data, chunk.raw)
            return
        data = reply.ends[0] if reply.ends else protocol.blank(self._chat.model, {})
        self._outlet.reply(200, headers, protocol.whole(data, reply.repaired(outcome)))
