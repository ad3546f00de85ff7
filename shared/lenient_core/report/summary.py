"""Sums up an agent's run by tool, to show whose name or description wants mending."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lenient_core.report.display import Explanation, Row

_NO_TOOL = "(no tool)"


@dataclass
class _Tally:
    calls: int = 0
    extra_tokens: int = 0
    repairs: Counter[str] = field(default_factory=Counter)
    rejections: Counter[str] = field(default_factory=Counter)
    doubts: Counter[str] = field(default_factory=Counter)

    @property
    def trouble(self) -> tuple[int, int]:
        return self.rejections.total() + self.doubts.total(), self.repairs.total()

    def rows(self) -> Iterator[Row]:
        yield Row("calls", str(self.calls), "good" if self.calls else "plain")
        if self.repairs:
            yield Row("repairs", _counted(self.repairs), "changed")
        if self.rejections:
            yield Row("rejected", _counted(self.rejections), "bad")
        if self.doubts:
            yield Row("doubts", _counted(self.doubts), "changed")
        if self.extra_tokens:
            yield Row("retries", f"{self.extra_tokens} extra tokens")


def summary(reports: Sequence[Mapping[str, Any]]) -> Explanation:
    """The tool that gave the most trouble comes first."""
    tools: defaultdict[str, _Tally] = defaultdict(_Tally)
    for report in reports:
        for call in report["calls"]:
            tools[call["name"]].calls += 1
            tools[call["name"]].repairs.update(map(_repair, call["repairs"]))
        causes = []
        for entry in report["rejected"]:
            causes.append(entry["name"] or _NO_TOOL)
            tools[causes[-1]].rejections[entry["reason"]] += 1
        for entry in report.get("doubts", ()):
            named = [name for name in entry["tools"] if name in entry["message"]]
            causes.append(next(iter(named or entry["tools"]), _NO_TOOL))
            tools[causes[-1]].doubts[entry["guard"]] += 1
        if tokens := _count(report, "extra_tokens"):  # The first fault of a turn bears its cost.
            tools[next(iter(causes), _NO_TOOL)].extra_tokens += tokens
    retries = sum(max(_count(report, "attempts") - 1, 0) for report in reports)
    tokens = sum(tally.extra_tokens for tally in tools.values())
    failed = sum(report["outcome"] == "failed" for report in reports)
    ranked = sorted(tools.items(), key=lambda item: item[1].trouble, reverse=True)
    return Explanation(
        f"Turns: {len(reports)}. Failed: {failed}. Retries: {retries}. Extra tokens: {tokens}.",
        [*((name, list(tally.rows())) for name, tally in ranked), *_context(reports)],
    )


def _context(reports: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, list[Row]]]:
    """An overflow is the conversation's, and no tool's."""
    if overflows := [report["overflow"] for report in reports if report.get("overflow")]:
        done = Counter(step.replace("_", " ") for o in overflows for step in o.get("done", ()))
        said = f"in {len(overflows)} of {len(reports)} turns\n{_counted(done)}"
        yield "(the context)", [Row("overflow", said.strip(), "bad")]


def _count(report: Mapping[str, Any], name: str) -> int:
    """A stored report may have been edited. What is no count adds nothing."""
    count = report.get(name)
    return count if isinstance(count, int) and count > 0 else 0


def _repair(repair: Mapping[str, Any]) -> str:
    if repair["path"]:
        return f"{repair['kind']} at {repair['path']}"
    before = repair["before"]
    return f"{repair['kind']} from {before}" if isinstance(before, str) else str(repair["kind"])


def _counted(counts: Counter[str]) -> str:
    return "\n".join(f"{count} × {kind}" for kind, count in counts.most_common())
