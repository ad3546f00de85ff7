"""The response to a client that speaks another protocol than the upstream."""

from collections.abc import Iterable

from starlette.types import Send

from lenient_clients import wire
from lenient_core.api import KEY, Fragments, NativeCall, protocols
from lenient_proxy.errors import ProxyError, UpstreamError
from lenient_proxy.outlet import JSON_TYPE, Outlet
from lenient_proxy.protocols.base import ChatProtocol, Json, encoded
from lenient_proxy.translators.tokens import BYTES_A_TOKEN, estimate
from lenient_proxy.translators.writer import End, Reason, ToolCall, Writer, new_id
from lenient_proxy.upstream import Headers, for_another_body, replaced


class TranslatingOutlet(Outlet):
    """Takes what the pipeline writes in the upstream's protocol, and hands it to a `Writer`.

    Calls wait for `finish`, since Codex runs one even if the stream then fails.
    """

    def __init__(self, send: Send, protocol: ChatProtocol, writer: Writer, sent: Json) -> None:
        """`sent` is the request in the upstream's protocol."""
        super().__init__(send, protocol)
        self._writer = writer
        self._sent = sent
        self._streamed = bool(sent.get("stream"))
        self._opened = False
        self._length = 0  # of what has been said
        self._calls: list[NativeCall] = []
        self._fragments = Fragments()
        self._finish_reason = ""
        self._usage: Json = {}
        self._report: Json = {}

    @property
    def begun(self) -> bool:
        """An opening that has not left yet does not count."""
        return bool(self._started or self._length or self._calls)

    def filler(self, blank: Json) -> bytes:
        return self._writer.keep_alive

    def reply(self, status: int, headers: Headers, data: Json, raw: bytes = b"") -> None:
        self.headers = headers
        self.chunk(data)

    def begin_stream(self, headers: Headers) -> None:
        kind = (b"content-type", self._writer.stream_type.encode())
        super().begin_stream(replaced(headers, kind))
        if not self._opened:  # A request may be sent again.
            self._opened = True
            self._say(self._writer.opening())

    def chunk(self, data: Json, raw: bytes = b"") -> None:
        if not data:
            return
        chunk = self.protocol.read(data)
        self._say(self._writer.saying(chunk))
        self._length += len(chunk.reasoning) + len(chunk.text)
        for call, _ in chunk.calls:
            if isinstance(call, NativeCall):
                self._calls.append(call)
            else:
                self._fragments.add(call)
        self._finish_reason = protocols.finish_reason(chunk.finish_reason) or self._finish_reason
        self._usage = chunk.usage or self._usage
        self._report = data.get(KEY) or self._report

    def finish(self) -> None:
        end = self._end()
        self._say(self._writer.closing(end))
        if self._streamed:
            self.add(self._writer.end_of_stream)
        else:
            self.whole(200, replaced(self.headers, JSON_TYPE), encoded(self._writer.whole(end)))

    def fail(self, error: ProxyError | UpstreamError) -> None:
        fault = _fault(error)
        if self._streamed and (self.begun or self._writer.fails_in_stream(fault)):
            if not self._opened:
                self.begin_stream([])
            self._say([self._writer.failing(fault)])
            return
        self._gathered.clear()  # An opening that has not left must not cost the error its status.
        status, body = self._writer.error(fault)
        headers = for_another_body(error.headers.raw) if isinstance(error, UpstreamError) else []
        self.whole(status, replaced(headers, JSON_TYPE), encoded(body))

    def _say(self, events: Iterable[Json]) -> None:
        written = list(events)  # Also a reply that is not streamed is put together by this.
        if self._streamed and written:
            self.add(b"".join(map(self._writer.frame, written)))

    def _end(self) -> End:
        calls, finish = self._tool_calls(), self._finish_reason or "stop"
        if finish not in protocols.FINISHED:  # The core has not seen a reply that was forwarded.
            calls = [call for call in calls if call.as_object() is not None]
        calls = [call._replace(arguments=call.arguments or "{}") for call in calls]
        if not (calls or finish in protocols.FINISHED | protocols.TOKEN_LIMIT | protocols.FILTERED):
            raise ProxyError(502, "upstream_broke_off", "The upstream gave up on its reply.")
        read, written = map(self._usage.get, self.protocol.token_counts)
        length = self._length + sum(len(call.arguments) for call in calls)
        return End(
            calls,
            "tool_calls" if calls else _reason(finish),
            estimate(self._sent) if read is None else read,  # Agents compact by these counts.
            length // BYTES_A_TOKEN if written is None else written,
            wire.part(self._usage.get("prompt_tokens_details"), "cached_tokens") or 0,
            wire.part(self._usage.get("completion_tokens_details"), "reasoning_tokens") or 0,
            {KEY: self._report} if self._report else {},
        )

    def _tool_calls(self) -> list[ToolCall]:
        """On /api/chat a call may have no id. The report's tells later turns how it was written."""
        ids = (entry["id"] for entry in self._report.get("calls", ()))
        return [
            ToolCall(str(next(ids, c.id) or new_id("call_")), c.name, wire.as_text(c.args))
            for c in (*self._calls, *self._fragments.calls())
        ]


def _reason(finish: str) -> Reason:
    if finish in protocols.TOKEN_LIMIT:
        return "length"
    return "content_filter" if finish in protocols.FILTERED else "stop"


def _fault(error: ProxyError | UpstreamError) -> ProxyError:
    if isinstance(error, ProxyError):
        return error
    code = wire.part(wire.part(error.said, "error"), "code")
    status = error.status_code if error.status_code >= 400 else 502
    return ProxyError(status, code if isinstance(code, str) else "upstream_error", error.message)
