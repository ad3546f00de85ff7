"""`lenient doctor`: probes a model without the wrapper and with it, and recommends a set-up."""

import json
from collections import Counter
from typing import Any

from langchain_core.language_models import BaseChatModel
from ollama import ResponseError
from rich.console import Console
from rich.progress import track
from rich.table import Table

from langchain_lenient import ChatLenient, ToolCallError
from langchain_lenient.cli.connection import chat_model, reaching
from langchain_lenient.cli.probes import PROBES, TOOLS, Probe
from lenient_core.report.record import KEY

_COLOURS = {"pass": "green", "fail": "red", "error": "red"}


def run(model: str, base_url: str | None, as_json: bool) -> None:
    with reaching(model, base_url):
        inner = chat_model(model, base_url)
        # One kind after the other, so that the server keeps the prompt that they share.
        jobs = [(llm, probe) for llm in (inner, ChatLenient(inner)) for probe in PROBES]
        bar = track(jobs, f"Probing {model}", console=Console(stderr=True), transient=True)
        results = [_ask(llm, probe) for llm, probe in bar]
    findings = _findings(model, base_url, results[: len(PROBES)], results[len(PROBES) :])
    if as_json:
        print(json.dumps(findings, indent=2))
    else:
        _show(findings)


def _ask(llm: BaseChatModel, probe: Probe) -> dict[str, Any]:
    try:
        reply = llm.bind_tools(TOOLS, tool_choice=probe.tool_choice).invoke(probe.messages)
    except ToolCallError as error:
        return {"result": "fail", "report": error.report}
    except (ResponseError, ValueError, TypeError) as error:  # The last two are the client's.
        return {"result": "error", "error": str(error).partition("\n")[0]}
    result = "pass" if probe.is_passed_by(reply) else "fail"
    return {"result": result, "report": reply.response_metadata.get(KEY)}


def _findings(
    model: str, base_url: str | None, plain: list[dict[str, Any]], wrapped: list[dict[str, Any]]
) -> dict[str, Any]:
    reports = [result["report"] for result in wrapped if result.get("report")]
    prompted = sum(report["mode"] == "prompt" for report in reports)
    inner = f"ChatOllama(model={model!r}{f', base_url={base_url!r}' if base_url else ''})"
    mode = ", tool_mode='prompt'" if prompted > len(reports) / 2 else ""
    return {
        "model": model,
        "probes": [
            {
                "name": probe.name,
                "without": one["result"],
                "with": other["result"],
                "notes": _notes(other),
            }
            for probe, one, other in zip(PROBES, plain, wrapped, strict=True)
        ],
        "passed": {
            kind: sum(result["result"] == "pass" for result in results)
            for kind, results in (("without", plain), ("with", wrapped))
        },
        "errors": sorted({result["error"] for result in plain + wrapped if "error" in result}),
        "formats": Counter(call["dialect"] for report in reports for call in report["calls"]),
        "recommended": f"llm = ChatLenient({inner}{mode})",
    }


def _notes(result: dict[str, Any]) -> list[str]:
    report = result.get("report") or {"calls": [], "rejected": [], "attempts": 1}
    notes = [repair["kind"] for call in report["calls"] for repair in call["repairs"]]
    notes += [rejection["reason"] for rejection in report["rejected"]]
    notes += [f"{report['attempts']} attempts"] * (report["attempts"] > 1)
    return list(dict.fromkeys(notes))


def _show(findings: dict[str, Any]) -> None:
    table = Table("Probe", "Without", "With", "What the wrapper saw", show_footer=True)
    for column, footer in zip(
        table.columns, ("Passed", *findings["passed"].values()), strict=False
    ):
        column.footer = footer if isinstance(footer, str) else f"{footer}/{len(PROBES)}"
    for row in findings["probes"]:
        marks = (f"[{_COLOURS[row[kind]]}]{row[kind]}[/]" for kind in ("without", "with"))
        table.add_row(row["name"], *marks, ", ".join(row["notes"]))
    Console().print(table)
    for error in findings["errors"]:
        print(f"Error: {error}")
    formats = ", ".join(f"{name} ({count})" for name, count in findings["formats"].most_common())
    print(f"Formats seen: {formats or 'none'}\n\nRecommended:\n    {findings['recommended']}")
