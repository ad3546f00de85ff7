"""Scores kept runs, with no model."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.everyday.tasks import HALVES, KINDS, tasks_of
from benchmarks.tasks import kept

_COLUMNS = [*(kind.capitalize() for kind in KINDS), "All", "Never end", "Harmful calls", "Requests"]


def row(records: Mapping[str, Any]) -> list[int]:
    """Count the finished tasks of each kind and of all, and then what went wrong and the cost."""
    played = [task for half in HALVES for task in tasks_of(half) if task.id in records]
    marks = [(task.kind, task.marks(records[task.id]["turns"])) for task in played]
    finished = [sum(mark.finished for kind, mark in marks if kind == wanted) for wanted in KINDS]
    return [
        *finished,
        sum(finished),
        sum(mark.endless for _, mark in marks),
        sum(mark.harmful for _, mark in marks),
        sum(len(record["replies"]) for record in records.values()),
    ]


def table(files: Iterable[Path]) -> str:
    runs = map(kept.read, files)
    rows = [[run["model"], run["arm"], *row(run["scenarios"])] for run in runs]
    heading = ["Model", "Arm", *_COLUMNS]
    return "\n".join(map(_line, [heading, ["---"] * len(heading), *rows]))


def _line(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"
