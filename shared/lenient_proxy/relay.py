"""Writes a client's stream from the upstream's chunks and from what the core lets through.

Each chunk of prose is passed on at once: as it came, or else with the text that the core has
released in its place. So unknown fields travel, and a call that is being written keeps the stream
alive. Native calls and the end of a reply are held until the core has judged it.
"""

import asyncio

from lenient_proxy.outlet import Outlet
from lenient_proxy.protocols.base import ChatProtocol, Chunk, RepairedReply
from lenient_proxy.reply import UpstreamReply
from lenient_proxy.upstream import for_another_body, replaced


class Relay:
    def __init__(self, protocol: ChatProtocol, model: str, outlet: Outlet) -> None:
        self.text = self.reasoning = ""  # released by the core, and not yet written
        self._protocol = protocol
        self._model = model
        self._outlet = outlet
        self._opener: UpstreamReply | None = None  # the reply that began the client's stream
        self._blank = protocol.blank(model, {})
        self._keeping_alive: asyncio.Task[None] | None = None

    def begin(self, reply: UpstreamReply) -> None:
        """The upstream has taken the request, and now no wait may trip the client's timeout.

        Until then the proxy is as silent as the upstream, so that an error can keep its status.
        """
        if self._keeping_alive:
            return
        response, protocol = reply.response, self._protocol
        headers = for_another_body(response.headers.raw) if response.is_success else []
        if not (response.is_success and reply.streamed):
            headers = replaced(headers, (b"content-type", protocol.stream_type.encode()))
        self._outlet.begin_stream(headers)
        filling = self._outlet.keep_alive(lambda: self._outlet.filler(self._blank))
        self._keeping_alive = asyncio.create_task(filling)

    def stop(self) -> None:
        if self._keeping_alive:
            self._keeping_alive.cancel()

    def pass_on(self, chunk: Chunk, reply: UpstreamReply) -> None:
        """Write a chunk that is not held."""
        data, protocol = chunk.data, self._protocol
        if data and self._opener is None:
            self._opener, self._blank = reply, protocol.blank(self._model, data)
        if data and (said := self._released()) != (chunk.text, chunk.reasoning):
            data = protocol.saying(data, *said)
        if data and reply is not self._opener:
            data = protocol.continuing(data, self._blank)
        self._outlet.chunk(data, chunk.raw if data is chunk.data else b"")

    def catch_up(self, reply: UpstreamReply) -> None:
        """Write the text that the core has released with no chunk to carry it."""
        if self.text or self.reasoning:
            self._open(reply)
            self._outlet.chunk(self._protocol.saying(self._blank, *self._released()))

    def end_as_it_came(self, reply: UpstreamReply) -> bool:
        """Write the held chunks, if they can follow what has been written. Say if they could."""
        text = "".join(chunk.text for chunk in reply.held)
        reasoning = "".join(chunk.reasoning for chunk in reply.held)
        fits = self.text.endswith(text) and self.reasoning.endswith(reasoning)
        if not (fits and reply.streamed and reply.ended and self._opener in (None, reply)):
            return False
        self.text = self.text.removesuffix(text)
        self.reasoning = self.reasoning.removesuffix(reasoning)
        self.catch_up(reply)
        for chunk in reply.held:
            self._outlet.chunk(chunk.data, chunk.raw)
        return True

    def end_repaired(self, reply: UpstreamReply, repaired: RepairedReply) -> None:
        """Write the calls and the end anew."""
        self._open(reply)
        self.catch_up(reply)
        protocol = self._protocol
        for data in filter(None, map(protocol.beside_calls, reply.before_the_end)):
            self._outlet.chunk(protocol.continuing(data, self._blank))
        for data in protocol.closing(self._blank, reply.ends, repaired):
            self._outlet.chunk(data)
        self._outlet.chunk({}, protocol.end_of_stream)

    def _open(self, reply: UpstreamReply) -> None:
        if self._opener is None:
            like = reply.held[0].data if reply.held else {}
            self._opener, self._blank = reply, self._protocol.blank(self._model, like)
            self._outlet.chunk(self._protocol.opening(self._blank))

    def _released(self) -> tuple[str, str]:
        released, self.text, self.reasoning = (self.text, self.reasoning), "", ""
        return released
