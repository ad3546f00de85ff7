"""Shows what happened to a reply."""

import json
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from lenient_core.reply.reading import Reply
from lenient_core.report.display import Explanation, Row
from lenient_core.report.record import KEY, call_entry
from lenient_core.report.summary import summary
from lenient_core.report.transcripts import transcript_of

_HOLDERS = ("response_metadata", "additional_kwargs", "raw")  # where a framework keeps the report


def explain(reply: Any) -> Explanation:
    """Explain an AIMessage, a ChatResponse, an AgentOutput, a ToolCallError or a report.

    Given a list of them, or a graph's state with its `messages`, sum up the whole run by tool.
    """
    run = reply.get("messages") if isinstance(reply, Mapping) else reply
    if isinstance(run, list | tuple) and (reports := [*filter(None, map(_report_of, run))]):
        # An agent hands on one reply in several events.
        return summary([*{id(report): report for report in reports}.values()])
    report = _report_of(reply)
    if report is None:
        raise ValueError(
            f"This {type(reply).__name__} carries no report. Only a wrapper's reply to a request "
            "with tools has one; in LlamaIndex, pass the ChatResponse or the AgentOutput, "
            "or a list of them."
        )
    count = report["attempts"]
    sections = [
        (_heading(number, attempt), [*_attempt_rows(attempt), *_problem_rows(report, number)])
        for number, attempt in zip_longest(range(1, count + 1), transcript_of(report))
    ]
    if known := [*_known_rows(report)]:
        sections.insert(0, ("Model", known))
    title = f"{report['model']}: {report['outcome']} after {count} attempt{'s' * (count != 1)}"
    return Explanation(title, [*sections, ("Result", [*_result_rows(report)])])


def explain_parsed(reply: Reply) -> Explanation:
    """Explain what `parse` made of one text."""
    said = {"reasoning": reply.reasoning.strip(), "text": reply.text.strip()}
    rows = [Row(label, text) for label, text in said.items() if text]
    for call in reply.calls:
        head, *repairs = _call_rows(call_entry(call))
        rows += [head, Row("arguments", _json(call.args), "good"), *repairs]
    for each in reply.rejected:
        text = f"{each.reason}: {each.message}\n{each.raw[:500]}"
        rows.append(Row("rejected", text.strip(), "bad"))
    rows += [Row("not run", f"{each.name}: {each.reason}", "changed") for each in reply.suspects]
    counts = f"{len(reply.calls)} usable, {len(reply.rejected)} rejected"
    return Explanation(f"Calls: {counts}. Invented results: {reply.fabricated}.", [("Reply", rows)])


def _report_of(reply: Any) -> Mapping[str, Any] | None:
    holders = [getattr(reply, name, None) for name in _HOLDERS]
    found = [holder.get(KEY) for holder in holders if isinstance(holder, Mapping)]
    for report in (*found, getattr(reply, "report", None), reply):
        if isinstance(report, Mapping) and "attempts" in report:
            return report
    return None


def _result_rows(report: Mapping[str, Any]) -> Iterator[Row]:
    for call in report["calls"]:
        yield from _call_rows(call)
    if not report["calls"]:
        failed = report["outcome"] == "failed"
        yield Row("calls", "none was usable", "bad") if failed else Row("calls", "none")
    rejected = {entry["message"] for entry in report["rejected"]}
    for entry in report.get("not_run", ()):
        if entry["message"] not in rejected:
            yield Row("not run", f"{entry['name']}: {entry['message']}", "bad")
    for entry in report.get("errors", ()):
        status = f" ({entry['status']})" if entry["status"] else ""
        text = f"the request for a {entry['request']} failed: {entry['error']}{status}"
        yield Row("error", text, "bad")


def _known_rows(report: Mapping[str, Any]) -> Iterator[Row]:
    for fact, entry in report.get("learnt", {}).items():
        yield Row("learnt", f"{fact}: {entry['value']} (from the {entry['source']})")
    for entry in report.get("steps", ()):
        yield Row("changed to", f"{entry['step']}: {entry['why']}", "changed")
    if overflow := report.get("overflow"):
        size = f" of {overflow['context_size']}" if overflow["context_size"] else ""
        done = "".join(f"; {step.replace('_', ' ')}" for step in overflow.get("done", ()))
        text = f"about {overflow['tokens']} tokens overflow the context{size}{done}"
        yield Row("overflow", text, "bad")


def _heading(number: int, attempt: Mapping[str, Any] | None) -> str:
    if attempt is None:
        return f"Attempt {number}"
    return f"Attempt {number} ({attempt['mode']} mode{', constrained' * attempt['constrained']})"


def _attempt_rows(attempt: Mapping[str, Any] | None) -> Iterator[Row]:
    if attempt is None:
        yield Row("wrote", "(not kept here: `store_transcript` puts it into the report)")
        return
    if attempt["correction"]:
        yield Row("was told", attempt["correction"])
    if attempt["text"].strip() or not attempt["native_calls"]:
        yield Row("wrote", attempt["text"].strip() or "(nothing)")
    for call in attempt["native_calls"]:
        yield Row("sent", _json(call))
    if attempt["invented"]:
        yield Row("suppressed", attempt["invented"].strip(), "bad")


def _problem_rows(report: Mapping[str, Any], number: int) -> Iterator[Row]:
    for entry in report["rejected"]:
        if entry["attempt"] == number:
            yield Row("rejected", f"{entry['reason']}: {entry['message']}", "bad")
    doubts = [entry for entry in report.get("doubts", ()) if entry["attempt"] == number]
    for entry in doubts:
        yield Row("doubt", f"{entry['guard']}: {entry['message']}", "changed")
    for entry in report["suspects"]:
        if entry["attempt"] == number and all(entry["reason"] != d["guard"] for d in doubts):
            yield Row("not run", f"{entry['name']}: {entry['reason']}", "changed")


def _call_rows(call: Mapping[str, Any]) -> Iterator[Row]:
    is_native = call["source"] == "native"
    origin = "a native call" if is_native else f"read from text as {call['dialect']}"
    yield Row("call", f"{call['name']} ({origin})", "good")
    for repair in call["repairs"]:
        text = repair["kind"] + (f" at {repair['path']}" if repair["path"] else "")
        if repair["before"] is not None or repair["after"] is not None:
            text += f"\nbefore: {_json(repair['before'])}\nafter:  {_json(repair['after'])}"
        yield Row("repair", text, "changed")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
