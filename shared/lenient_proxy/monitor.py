"""Tells the log, the counters and the recording about each chat request."""

from collections.abc import Container, Iterator

from anyio import CancelScope
from anyio.to_thread import run_sync

from lenient_core.api import transcripts
from lenient_proxy.counters import Counters
from lenient_proxy.errors import ProxyError, UpstreamError
from lenient_proxy.exchange import Exchange
from lenient_proxy.log import log, shortened
from lenient_proxy.protocols.base import Json
from lenient_proxy.recording import Recording


class Monitor:
    def __init__(self, recording: Recording | None) -> None:
        self.counters = Counters()
        self._recording = recording

    async def add(self, exchange: Exchange) -> None:
        self.counters.add(exchange)
        transcript = transcripts.transcript_of(exchange.report or {}, forget=True)
        if self._recording:
            with CancelScope(shield=True):  # A hang-up is recorded too.
                await run_sync(self._recording.add, exchange, transcript)
        said = list(_changes(exchange.report, exchange.chat.tool_names)) if exchange.report else []
        if exchange.error:
            log.warning("%.80r: %s", exchange.chat.model, "; ".join([_said(exchange.error), *said]))
        elif exchange.result == "changed":
            log.info("%.80r: %s", exchange.chat.model, "; ".join(said) or "reshaped the reply")


def _changes(report: Json, tools: Container[str]) -> Iterator[str]:
    """Only bound tools' names and our own words: a value, or a name that the model made up, may
    be anything.
    """
    for call in report["calls"]:
        found = f"read from text as {call['dialect']}" if call["source"] == "text" else "native"
        kinds = dict.fromkeys(repair["kind"] for repair in call["repairs"])
        name = shortened(call["name"], 80) if call["name"] in tools else "an undeclared tool"
        yield f"{name} ({', '.join([found, *kinds])})"
    for label, key, field in (
        ("rejected", "rejected", "reason"),
        ("doubted by", "doubts", "guard"),
        ("stepped down to", "steps", "step"),
    ):
        if report[key]:
            yield f"{label} {', '.join(dict.fromkeys(entry[field] for entry in report[key]))}"
    if report["fabricated"]:
        yield "cut an invented result"
    if report["attempts"] > 1:
        yield f"{report['attempts']} attempts"
    if report["outcome"] == "failed":
        yield "no usable call"


def _said(error: ProxyError | UpstreamError) -> str:
    """The upstream's own words may quote a key, and a failed call's its arguments."""
    if isinstance(error, UpstreamError):
        return f"the upstream sent an error (status {error.status_code})"
    return f"status {error.status}" if error.fields else str(error)
