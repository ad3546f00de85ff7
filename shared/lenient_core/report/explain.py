"""Shows what happened to a reply: as HTML in a notebook, and as plain text elsewhere."""

import json
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any, Literal, NamedTuple

from lenient_core.reading import Reply
from lenient_core.report.record import KEY, call_entry, transcript_of

# Mid-tone borders and see-through fills read well on light and dark themes alike.
_COLOURS = {
    "plain": "128,128,128",
    "good": "46,160,67",
    "changed": "210,153,34",
    "bad": "248,81,73",
}
_CELL = "padding:3px 8px;text-align:left;vertical-align:top;color:inherit;background:none"
_CODE = "margin:0;padding:4px 8px;white-space:pre-wrap;overflow-wrap:anywhere;color:inherit"


class _Row(NamedTuple):
    label: str
    text: str
    tone: Literal["plain", "good", "changed", "bad"] = "plain"


@dataclass(frozen=True)
class Explanation:
    _title: str
    _sections: list[tuple[str, list[_Row]]]

    def __repr__(self) -> str:
        lines = [self._title]
        for heading, rows in self._sections:
            lines += ["", heading]
            for row in rows:
                lines.append(f"  {row.label:<11}{textwrap.indent(row.text, ' ' * 13)[13:]}")
        # A model's text must not be able to steer the terminal.
        return "".join(
            c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in "\n".join(lines)
        )

    def _repr_html_(self) -> str:
        parts = [f"<div><b>{escape(self._title)}</b>", '<table style="margin:4px 0;border:none">']
        for heading, rows in self._sections:
            parts.append(f'<tr style="background:none"><th colspan="2" style="{_CELL}">')
            parts.append(f"{escape(heading)}</th></tr>")
            for label, text, tone in rows:
                colour = _COLOURS[tone]
                box = f"border-left:3px solid rgb({colour});background:rgba({colour},.12);{_CODE}"
                parts.append(
                    f'<tr style="background:none"><td style="{_CELL};opacity:.75">{label}</td>'
                    f'<td style="{_CELL}"><pre style="{box}">{escape(text)}</pre></td></tr>'
                )
        return "".join([*parts, "</table></div>"])


def explain(reply: Any) -> Explanation:
    """Explain an AIMessage, a ChatResponse, an AgentOutput, a ToolCallError or a report."""
    report = _report_of(reply)
    if report is None:
        raise ValueError(
            f"This {type(reply).__name__} carries no report. Only a wrapper's reply to a request "
            "with tools has one; in LlamaIndex, pass the ChatResponse or the AgentOutput."
        )
    sections = [
        (_heading(number, attempt), list(_attempt_rows(report, number, attempt)))
        for number, attempt in enumerate(transcript_of(report), start=1)
    ]
    result = [row for call in report["calls"] for row in _call_rows(call)]
    if not result:
        failed = report["outcome"] == "failed"
        result = [_Row("calls", "none was usable", "bad") if failed else _Row("calls", "none")]
    count = report["attempts"]
    title = f"{report['model']}: {report['outcome']} after {count} attempt{'s' * (count != 1)}"
    return Explanation(title, [*sections, ("Result", result)])


def explain_parsed(reply: Reply) -> Explanation:
    """Explain what `parse` made of one text."""
    rows = [
        _Row(label, text.strip())
        for label, text in (("reasoning", reply.reasoning), ("text", reply.text))
    ]
    rows = [row for row in rows if row.text]
    for call in reply.calls:
        head, *repairs = _call_rows(call_entry(call))
        rows += [head, _Row("arguments", _json(call.args), "good"), *repairs]
    for each in reply.rejected:
        rows.append(
            _Row("rejected", f"{each.reason}: {each.message}\n{each.raw[:500]}".strip(), "bad")
        )
    rows += [_Row("not run", f"{each.name}: {each.reason}", "changed") for each in reply.suspects]
    counts = f"{len(reply.calls)} usable, {len(reply.rejected)} rejected"
    return Explanation(f"Calls: {counts}. Invented results: {reply.fabricated}.", [("Reply", rows)])


def _report_of(reply: Any) -> Mapping[str, Any] | None:
    holders = [
        getattr(reply, name, None) for name in ("response_metadata", "additional_kwargs", "raw")
    ]
    found = [holder.get(KEY) for holder in holders if isinstance(holder, Mapping)]
    for report in (*found, getattr(reply, "report", None), reply):
        if isinstance(report, Mapping) and "attempts" in report:
            return report
    return None


def _heading(number: int, attempt: Mapping[str, Any]) -> str:
    return f"Attempt {number} ({attempt['mode']} mode{', constrained' * attempt['constrained']})"


def _attempt_rows(
    report: Mapping[str, Any], number: int, attempt: Mapping[str, Any]
) -> Iterator[_Row]:
    if attempt["correction"]:
        yield _Row("was told", attempt["correction"])
    if attempt["text"].strip() or not attempt["native_calls"]:
        yield _Row("wrote", attempt["text"].strip() or "(nothing)")
    for call in attempt["native_calls"]:
        yield _Row("sent", _json(call))
    if attempt["invented"]:
        yield _Row("suppressed", attempt["invented"].strip(), "bad")
    for entry in report["rejected"]:
        if entry["attempt"] == number:
            yield _Row("rejected", f"{entry['reason']}: {entry['message']}", "bad")
    for entry in report["suspects"]:
        if entry["attempt"] == number:
            yield _Row("not run", f"{entry['name']}: {entry['reason']}", "changed")


def _call_rows(call: Mapping[str, Any]) -> Iterator[_Row]:
    origin = (
        "a native call" if call["source"] == "native" else f"read from text as {call['dialect']}"
    )
    yield _Row("call", f"{call['name']} ({origin})", "good")
    for repair in call["repairs"]:
        text = repair["kind"] + (f" at {repair['path']}" if repair["path"] else "")
        if repair["before"] is not None or repair["after"] is not None:
            text += f"\nbefore: {_json(repair['before'])}\nafter:  {_json(repair['after'])}"
        yield _Row("repair", text, "changed")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
