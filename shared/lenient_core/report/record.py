"""The account of a turn that travels with its message: plain, bounded JSON."""

import json
import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from itertools import islice
from typing import Any

from lenient_core.events import (
    Call,
    Discard,
    Doubt,
    Event,
    Preview,
    Rejection,
    Repair,
    Retry,
    Suspect,
)
from lenient_core.messages import Transcript
from lenient_core.report import transcripts
from lenient_core.syntax.dialects import NATIVE
from lenient_core.tools.names import clean
from lenient_core.tools.values import leaves

VERSION = 1
KEY = "lenient"

_LONGEST_TEXT, _LONGEST_TRANSCRIPT, _MOST_ITEMS = 300, 4000, 20
_SHORTEST_SECRET = 7
_QUOTED = re.compile(r'"([^"\\]+)(?:\\.|[^"\\])*"')
_log = logging.getLogger("lenient")


class ToolCallError(Exception):
    """The model made no usable call.

    `report` says why, `replies` holds what it wrote, and `usage` the tokens that this cost.
    """

    def __init__(
        self,
        message: str,
        report: dict[str, Any],
        replies: list[str],
        usage: Mapping[str, Any] | None = None,
    ) -> None:
        Exception.__init__(self, message, report, replies)  # A framework may add a base.
        self.report = report
        self.replies = replies
        self.usage = dict(usage or {})
        self.llm_output = replies[-1] if replies else ""  # As handlers of parser errors expect.
        self.observation, self.send_to_llm = None, False

    def __str__(self) -> str:
        return str(self.args[0])


class Record:
    """Collects a turn's attempts, and tells the log and the listeners about them."""

    def __init__(self, listeners: Sequence[Callable[[Event], object]]) -> None:
        self.replies: list[str] = []
        self.usage: dict[str, Any] = {}
        self._listeners = listeners
        self.spent = Counter[str]()  # the tokens of all attempts
        self._fabricated = self._extra_tokens = 0
        self._rejected: list[dict[str, Any]] = []
        self._suspects: list[dict[str, Any]] = []
        self._doubts: list[dict[str, Any]] = []
        self._errors: list[dict[str, Any]] = []
        self._steps: list[dict[str, Any]] = []
        self._transcript: list[dict[str, Any]] = []

    def notify(self, event: Event) -> None:
        if isinstance(event, Retry):
            _log.info("Asking again after reply %d: %s", event.attempt, event.reason)
        for listener in self._listeners:
            try:
                listener(event)
            except Exception:
                _log.warning("on_event raised an exception", exc_info=True)

    def add(self, said: Transcript, mode: str, constrained: bool, fabricated: int) -> None:
        native = [{"name": call.name, "arguments": call.args} for call in said.calls]
        self._extra_tokens += said.ending.usage.get("total_tokens", 0) if self.replies else 0
        self.spent.update({k: n for k, n in said.ending.usage.items() if isinstance(n, int)})
        self.replies.append(said.text + (json.dumps(native, default=str) if native else ""))
        self._fabricated += fabricated
        invented = "" if said.invented_from is None else said.text[said.invented_from :]
        self._transcript.append(
            {
                "mode": mode,
                "constrained": constrained,
                "correction": _clip(said.note, _LONGEST_TRANSCRIPT),
                "text": _clip(said.text, _LONGEST_TRANSCRIPT),
                "native_calls": bounded(native),
                "invented": _clip(invented, _LONGEST_TRANSCRIPT),
            }
        )

    def count(self, first: Mapping[str, Any], standing: Mapping[str, Any]) -> None:
        """Make the usage that of the conversation, since agents read it as its size.

        That is the `first` prompt, which holds no correction, and the reply that stands.
        """
        self.usage = dict(standing or first)
        if first is not standing and standing.get("input_tokens") and first.get("input_tokens"):
            self.usage = {k: v for k, v in standing.items() if not k.startswith("input_")}
            self.usage |= {k: v for k, v in first.items() if k.startswith("input_")}
            self.usage["total_tokens"] = first["input_tokens"] + standing.get("output_tokens", 0)

    def note(self, problem: Rejection | Suspect) -> None:
        name = problem.name and clean(problem.name)
        entry = {"attempt": len(self.replies), "name": name, "reason": problem.reason}
        if isinstance(problem, Rejection):
            self._rejected.append(bounded(entry | {"message": without_values(problem)}))
        else:
            self._suspects.append(bounded(entry))
        self.notify(problem)

    def doubt(self, doubt: Doubt, tools: Sequence[str]) -> None:
        """`tools` are those that the reply called. A doubt that is overruled counts once."""
        noted = ((each["guard"], each["message"]) for each in self._doubts)
        if (doubt.guard, _clip(doubt.message, _LONGEST_TEXT)) in noted:
            return
        entry = {"attempt": len(self.replies), "guard": doubt.guard, "message": doubt.message}
        self._doubts.append(bounded(entry | {"tools": list(dict.fromkeys(tools))}))
        self.notify(doubt)

    def error(self, request: str, error: Exception, status: int | None) -> None:
        """Note a request whose failure the caller does not get. Its text may hold a secret."""
        kind = type(error).__name__
        _log.warning("The request for a %s failed: %s", request, kind)
        self._errors.append({"request": request, "error": kind, "status": status})

    def step(self, name: str, why: str) -> None:
        _log.info("Sending a plainer request (%s): %s", name, why)
        self._steps.append({"step": name, "why": why})

    def close(self, calls: Sequence[Call], *, store: bool, **facts: Any) -> dict[str, Any]:
        for call in calls:
            for repair in call.repairs:
                _log.info("Repaired a call to %s: %s", call.name, repair.kind)
                self.notify(repair)
        if facts["outcome"] == "failed":
            reasons = sorted({entry["reason"] for entry in self._rejected})
            _log.warning("No usable call in %d replies: %s", len(self.replies), ", ".join(reasons))
        return {
            "version": VERSION,
            **facts,
            "attempts": len(self.replies),
            "fabricated": self._fabricated,
            "calls": [call_entry(call) for call in calls],
            "rejected": self._rejected[-_MOST_ITEMS * 3 :],
            "suspects": self._suspects[-_MOST_ITEMS:],
            "doubts": self._doubts[:_MOST_ITEMS],
            "steps": self._steps,
            **({"errors": self._errors} if self._errors else {}),
            "extra_tokens": self._extra_tokens,
            **(transcripts.pack if store else transcripts.keep)(self._transcript),
        }


def carried(report: Mapping[str, Any]) -> dict[str, Any]:
    """Return the little of a report that the next turn needs; usually nothing."""
    keys = ("invention_streak", "withdrawn", "not_run", "think_tags", "progress")
    kept = {key: report[key] for key in keys if report.get(key)}
    return {"version": report["version"], **kept} if kept else {}


def without_values(rejection: Rejection) -> str:
    """Return its message without the values that it quotes, which no middleware would redact."""
    values = [str(value) for _, value in islice(leaves(rejection.args), _MOST_ITEMS * 10)]

    def blanked(quoted: re.Match[str]) -> str:
        return '"..."' if any(quoted[1][:20] in value for value in values) else quoted[0]

    message = _QUOTED.sub(blanked, rejection.message)
    for value in values:
        message = message.replace(value, "...") if len(value) >= _SHORTEST_SECRET else message
    return message


def traced(event: Event) -> dict[str, Any] | None:
    """Return an event as plain data, if it belongs in a framework's trace."""
    if isinstance(event, Rejection):  # Without the markup that the model wrote.
        name = event.name and clean(event.name)
        return {"type": event.type, "name": name, "reason": event.reason, "message": event.message}
    if isinstance(event, Doubt | Retry | Preview | Discard):
        shown = {f.name: getattr(event, f.name) for f in fields(event) if f.repr}
        return {"type": event.type, **shown}
    return None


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

    return {field.name: small(getattr(repair, field.name)) for field in fields(repair)}


def _clip(text: str, longest: int) -> str:
    if len(text) > longest:
        text = f"{text[: longest // 2]} [...] {text[-longest // 2 :]}"
    return text.encode(errors="replace").decode()
