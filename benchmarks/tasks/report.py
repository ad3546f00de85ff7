"""Tables and a plot, from the kept runs alone."""

import random
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.tasks import kept, marks
from benchmarks.tasks.arms import BARE, DEFAULTS, NO_GUARDS
from benchmarks.tasks.marks import Result

Arms = dict[str, list[Result]]  # Every list holds the same scenarios, in the same order.


def load(paths: Iterable[Path]) -> dict[str, Arms]:
    """Return each model's arms, on the scenarios that all of that model's arms have finished."""
    models: dict[str, dict[str, dict[str, Result]]] = {}
    for path in paths:
        run = kept.read(path)
        results = {key: kept.scored(key, record) for key, record in run["scenarios"].items()}
        models.setdefault(run["model"], {}).setdefault(run["arm"], {}).update(results)
    compared = {}
    for model, arms in models.items():
        shared = sorted(set.intersection(*map(set, arms.values())))
        if not shared:
            raise ValueError(f"The arms of {model} have no scenario in common.")
        order = sorted(arms, key=lambda name: (name != BARE, name == DEFAULTS, name == NO_GUARDS))
        compared[model] = {name: [arms[name][key] for key in shared] for name in order}
    return compared


def percents(results: Sequence[Result]) -> list[float]:
    return [50.0 * result["points"] for result in results]


def interval(values: Sequence[float]) -> tuple[float, float, float]:
    """Return the mean and its 95% interval, by resampling the scenarios."""
    draw = random.Random(0).choices
    means = [statistics.fmean(draw(values, k=len(values))) for _ in range(10_000)]
    low, *_, high = statistics.quantiles(means, n=40)
    return statistics.fmean(values), low, high


def leads(results: Sequence[Result], base: Sequence[Result]) -> list[float]:
    """Pair by scenario, so that how hard each one is drops out."""
    return [a - b for a, b in zip(percents(results), percents(base), strict=True)]


def gain(results: Sequence[Result], base: Sequence[Result]) -> tuple[float, float, float]:
    return interval(leads(results, base))


def won_and_lost(results: Sequence[Result], base: Sequence[Result]) -> tuple[int, int]:
    paired = leads(results, base)
    return sum(lead > 0 for lead in paired), sum(lead < 0 for lead in paired)


def spoiled(results: Sequence[Result], base: Sequence[Result]) -> list[str]:
    """Name the scenarios that have full points in `base`, and fewer in `results`."""
    return [a["id"] for a, b in zip(results, base, strict=True) if a["points"] < b["points"] == 2]


def table(model: str, arms: Arms, against: str) -> str:
    """Give each arm's figures, and how the arm `against` does beside it."""
    against = against if against in arms else [*arms][-1]
    count = len(arms[against])
    head = [
        "Arm",
        "Points",
        "In 100",
        f"Lead of {against}",
        f"Tasks that {against} wins, loses",
        f"Right here, wrong in {against}",
        "Harmful calls",
        "Needless calls",
        "Technical failures",
        "Requests a task",
        "Tokens a task",
    ]
    rows = [head, ["---"] * len(head)]
    for name, results in arms.items():
        lead = "{:+.0f} ({:+.0f} to {:+.0f})".format(*gain(arms[against], results))
        cells = [
            name,
            f"{sum(result['points'] for result in results)}/{2 * count}",
            "{:.0f} ({:.0f} to {:.0f})".format(*interval(percents(results))),
            "-" if name == against else lead,
            "-" if name == against else "{}, {}".format(*won_and_lost(arms[against], results)),
            ", ".join(spoiled(arms[against], results)) or "-",
            sum(map(marks.harmful_calls, results)),
            sum(map(marks.needless_calls, results)),
            sum(bool(result["error"]) for result in results),
            f"{statistics.fmean(result['requests'] for result in results):.2f}",
            round(statistics.fmean(result["tokens"] for result in results)),
        ]
        rows.append([*map(str, cells)])
    return "\n".join([f"{model}, {count} scenarios\n", *(f"| {' | '.join(r)} |" for r in rows)])


def guards(arms: Arms) -> str:
    """Compare the defaults with no guards, on the scenarios in which each guard spoke."""
    rows = [["Guard", "Scenarios", "Points gained", "Harmful calls saved"], ["---"] * 4]
    pairs = [*zip(arms[DEFAULTS], arms[NO_GUARDS], strict=True)]
    for name in sorted({name for result in arms[DEFAULTS] for name in marks.guards_in(result)}):
        own = [(on, off) for on, off in pairs if name in marks.guards_in(on)]
        gained = sum(on["points"] - off["points"] for on, off in own)
        saved = sum(marks.harmful_calls(off) - marks.harmful_calls(on) for on, off in own)
        rows.append([name, str(len(own)), f"{gained:+}", f"{saved:+}"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plot(models: dict[str, Arms], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    names = [*dict.fromkeys(name for arms in models.values() for name in arms)]
    colours = {name: f"C{index}" for index, name in enumerate(names)} | {BARE: "0.65"}
    heights = [len(arms) for arms in models.values()]
    figure = Figure(figsize=(7, 0.6 + 0.55 * len(models) + 0.32 * sum(heights)), layout="tight")
    panels = figure.subplots(len(models), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (model, arms) in zip(panels, models.items(), strict=True):
        for name, results in arms.items():
            mean, low, high = interval(percents(results))
            spread = [[max(0, mean - low)], [max(0, high - mean)]]
            bar = axes.barh(name, mean, xerr=spread, color=colours[name], ecolor="0.3")
            axes.bar_label(bar, fmt="%.0f", padding=4)
        axes.set_title(f"{model} ({len(results)} scenarios)", loc="left", fontsize=10)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set(xlim=(0, 100), xlabel="Points in 100, with 95% intervals")
    # An SVG then holds its text as text, and is the same each time.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tasks"}):
        figure.savefig(path, dpi=150, metadata={"Date": None})
