"""The account of a turn that travels with its message: plain, bounded JSON.

What the model wrote is kept too, for `explain`, but packed: traces, search indexes and anything
else that reads a stored message must not come across markup or an invented result.
"""

import base64
import json
import logging
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lenient_core.events import Call, Event, Rejection, Repair, Retry, Suspect
from lenient_core.parsing.dialects import NATIVE
from lenient_core.reading import Reply
from lenient_core.repair.names import clean
from lenient_core.turn.attempt import Attempt

VERSION = 1
KEY = "lenient"

_LONGEST_TEXT, _LONGEST_TRANSCRIPT, _MOST_ITEMS = 300, 4000, 20
_log = logging.getLogger("lenient")


class ToolCallError(Exception):
    """The model made no usable call. `report` says why, and `replies` holds what it wrote."""

    def __init__(self, message: str, report: dict[str, Any], replies: list[str]) -> None:
        super().__init__(message, report, replies)
        self.report = report
        self.replies = replies

    def __str__(self) -> str:
        return str(self.args[0])


class Record:
    """Collects a turn's attempts, and tells the log and `on_event` about them."""

    def __init__(self, on_event: Callable[[Event], object] | None) -> None:
        self.replies: list[str] = []
        self.usage: dict[str, Any] = {}
        self._on_event = on_event
        self._fabricated = 0
        self._rejected: list[dict[str, Any]] = []
        self._suspects: list[dict[str, Any]] = []
        self._transcript: list[dict[str, Any]] = []

    def notify(self, event: Event) -> None:
        if isinstance(event, Retry):
            _log.info("Asking again after reply %d: %s", event.attempt, event.reason)
        if self._on_event:
            try:
                self._on_event(event)
            except Exception:
                _log.warning("on_event raised an exception", exc_info=True)

    def add(self, attempt: Attempt, reply: Reply, mode: str) -> None:
        written = "".join(attempt.written)
        native = [{"name": call.name, "arguments": call.args} for call in attempt.ending.calls]
        self.replies.append(written + (json.dumps(native, default=str) if native else ""))
        self.usage = _sum(self.usage, attempt.ending.usage)
        self._fabricated += reply.fabricated
        for problems in (attempt.rejections, attempt.ignored, reply.suspects):
            for problem in problems:
                self.note(problem)
        invented = attempt.invented_from
        self._transcript.append(
            {
                "mode": mode,
                "constrained": bool(attempt.request.constraint),
                "correction": _clip(attempt.correction, _LONGEST_TRANSCRIPT),
                "text": _clip(written, _LONGEST_TRANSCRIPT),
                "native_calls": bounded(native),
                "invented": _clip(written[invented:], _LONGEST_TRANSCRIPT) if invented >= 0 else "",
            }
        )

    def note(self, problem: Rejection | Suspect) -> None:
        name = problem.name and clean(problem.name)
        entry = {"attempt": len(self.replies), "name": name, "reason": problem.reason}
        if isinstance(problem, Rejection):
            self._rejected.append(bounded(entry | {"message": problem.message}))
        else:
            self._suspects.append(bounded(entry))
        self.notify(problem)

    def close(self, calls: Sequence[Call], **facts: Any) -> dict[str, Any]:
        for call in calls:
            for repair in call.repairs:
                _log.info("Repaired a call to %s: %s", call.name, repair.kind)
                self.notify(repair)
        if facts["outcome"] == "failed":
            reasons = sorted({entry["reason"] for entry in self._rejected})
            _log.warning("No usable call in %d replies: %s", len(self.replies), ", ".join(reasons))
        packer = zlib.compressobj(wbits=12, memLevel=4)  # Full-sized tables take long to set up.
        packed = packer.compress(json.dumps(self._transcript).encode()) + packer.flush()
        return {
            "version": VERSION,
            **facts,
            "attempts": len(self.replies),
            "fabricated": self._fabricated,
            "calls": [call_entry(call) for call in calls],
            "rejected": self._rejected[-_MOST_ITEMS * 3 :],
            "suspects": self._suspects[-_MOST_ITEMS:],
            "transcript": base64.b64encode(packed).decode(),
        }


def transcript_of(report: Mapping[str, Any]) -> list[dict[str, Any]]:
    packed = report.get("transcript")
    return json.loads(zlib.decompress(base64.b64decode(packed))) if packed else []


def carried(report: Mapping[str, Any]) -> dict[str, Any]:
    """Return the little of a report that the next turn needs; usually nothing."""
    return (
        {k: report[k] for k in ("version", "invention_streak")}
        if report["invention_streak"]
        else {}
    )


def bounded(value: Any, depth: int = 0) -> Any:
    """Return a small copy that any checkpointer can store."""
    if isinstance(value, dict | list | tuple) and depth >= 4:
        return _clip(json.dumps(value, default=str), _LONGEST_TEXT // 4)
    if isinstance(value, dict):
        items = list(value.items())[:_MOST_ITEMS]
        return {_clip(str(key), _LONGEST_TEXT): bounded(item, depth + 1) for key, item in items}
    if isinstance(value, list | tuple):
        return [bounded(item, depth + 1) for item in value[:_MOST_ITEMS]]
    if value is None or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    return _clip(str(value), _LONGEST_TEXT)


def call_entry(call: Call) -> dict[str, Any]:
    repairs = [_repair(repair) for repair in call.repairs[: _MOST_ITEMS * 3]]
    source = "native" if call.dialect == NATIVE else "text"
    entry = {"id": call.id, "name": call.name, "source": source, "dialect": call.dialect}
    left_out = len(call.repairs) - len(repairs)
    return entry | {"repairs": repairs} | ({"more_repairs": left_out} if left_out else {})


def _repair(repair: Repair) -> dict[str, Any]:
    def small(value: Any) -> Any:
        value = bounded(value)
        text = json.dumps(value)
        return value if len(text) <= 4 * _LONGEST_TEXT else _clip(text, _LONGEST_TEXT)

    fields = ("kind", "path", "before", "after")
    return {field: small(getattr(repair, field)) for field in fields}


def _clip(text: str, longest: int) -> str:
    if len(text) > longest:
        text = f"{text[: longest // 2]} [...] {text[-longest // 2 :]}"
    return text.encode(errors="replace").decode()


def _sum(total: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    summed = dict(total)
    for key, value in more.items():
        if isinstance(value, Mapping):
            summed[key] = _sum(summed.get(key, {}), value)
        elif isinstance(value, int | float):
            summed[key] = summed.get(key, 0) + value
    return summed
