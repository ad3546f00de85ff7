"""Sums the results up, and judges them. The outcome is what `--json` prints."""

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from typing import Any

from lenient_cli.connection import Connection
from lenient_cli.doctor.asking import Result
from lenient_cli.doctor.trials import Trial
from lenient_core import Options

Findings = dict[str, Any]
ARMS = ("without", "with")
_GOOD_ENOUGH = 0.6  # the share of single calls that must be right
_MOST_ERRORS = 0.25
_FEWEST = 5  # With fewer single calls, one slip would condemn a model.


def findings_of(
    connection: Connection, trials: Sequence[Trial], results: Mapping[str, Sequence[Result]]
) -> Findings:
    """`results` has a list for each arm, shorter than `trials` if the run was interrupted."""
    reports = [report for result in results["with"] for report in result.reports]
    rows = [_row(trial, index, results) for index, trial in enumerate(trials)]
    singles = [row for row, trial in zip(rows, trials, strict=True) if not trial.is_task]
    tasks = [row for row, trial in zip(rows, trials, strict=True) if trial.is_task]
    verdict, summary = _verdict(singles, tasks)
    prompted = sum(report["mode"] == "prompt" for report in reports) > len(reports) / 2
    lines = connection.lines(prompted=prompted) if verdict == "helps" else {}
    errors = {f"{r.error} ({arm} the wrapper)" for arm in ARMS for r in results[arm] if r.error}
    learnt = dict(ChainMap(*(report.get("learnt", {}) for report in reversed(reports))))
    return {
        "model": connection.model,
        "learnt": learnt,
        "context": _about_context(
            {fact: entry["value"] for fact, entry in learnt.items()}, connection
        ),
        "probes": singles,
        "passed": passed(singles),
        "tasks": tasks,
        "finished": passed(tasks),
        "errors": sorted(errors),
        "formats": Counter(call["dialect"] for report in reports for call in report["calls"]),
        "verdict": verdict,
        "summary": summary,
        "recommended": lines.get("langchain"),
        "recommended_llamaindex": lines.get("llamaindex"),
        "recommended_proxy": lines.get("proxy"),
    }


def _about_context(facts: Mapping[str, Any], connection: Connection) -> str:
    """Say what the wrapper does, by default, with a conversation that does not fit."""
    if not facts.get("trims_silently", facts.get("server") == "Ollama"):
        return "gets the server's own error"
    if not (facts.get("size_is_default") and connection.is_ollama):
        return "has its oldest tool results left out"
    most = Options().max_context
    most = min(most, facts.get("trained_size", most))
    return f"gets a context of up to {most}, and then has its oldest tool results left out"


def passed(rows: Sequence[Findings]) -> dict[str, int]:
    return {arm: sum(row[arm] == "pass" for row in rows) for arm in ARMS}


def _row(trial: Trial, index: int, results: Mapping[str, Sequence[Result]]) -> Findings:
    marks = {arm: results[arm][index].mark if index < len(results[arm]) else None for arm in ARMS}
    reports = results["with"][index].reports if marks["with"] else []
    notes = [note for report in reports for note in _notes(report)]
    return {"name": trial.name, **marks, "notes": list(dict.fromkeys(notes))}


def _notes(report: Mapping[str, Any]) -> list[str]:
    notes = [repair["kind"] for call in report["calls"] for repair in call["repairs"]]
    notes += [rejection["reason"] for rejection in report["rejected"]]
    return notes + [f"{report['attempts']} attempts"] * (report["attempts"] > 1)


def _verdict(singles: Sequence[Findings], tasks: Sequence[Findings]) -> tuple[str, str]:
    rows = [*singles, *tasks]
    if any(row[arm] is None for row in rows for arm in ARMS):
        return "interrupted", "Interrupted, so there is no verdict."
    if sum(row["with"] == "error" for row in rows) > _MOST_ERRORS * len(rows):
        return "server_errors", "No verdict: the server failed too many requests."
    bare, wrapped = passed(rows).values()
    better = "with" if wrapped > bare else "without"
    counts = f"{bare} of {len(rows)} right without the wrapper, and {wrapped} with it"
    if passed(singles)[better] < _GOOD_ENOUGH * len(singles):
        if len(singles) < _FEWEST and passed(singles)[better]:
            return "too_few", f"No verdict from so few questions; ask {_FEWEST} or more: {counts}."
        return "not_good_enough", f"This model is not good enough at calling tools: {counts}."
    finished_none = bool(tasks) and not passed(tasks)[better]
    limit = " It finished no task of several steps: use it for single calls." * finished_none
    if better == "with":
        return "helps", f"The wrapper helps this model: {counts}.{limit}"
    summary = f"This model needs no wrapper for these questions: {counts}.{limit}"
    return "not_needed", f"{summary} Use it as it is, with neither a wrapper nor the proxy."
