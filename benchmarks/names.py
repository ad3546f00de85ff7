"""Sweeps the name resolver's threshold on BFCL's catalogs, beside the plain best-score rule.

    python -m benchmarks.names [--plot docs/names.png]

Each wanted tool is asked for under six drifted names, and under its own name once it has been
taken out of the catalog. Only names are judged: in real use the arguments must fit as well.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import bfcl
from lenient_core import Catalog
from lenient_core.tools.catalog import resolver_of
from lenient_core.tools.names import MARGIN, THRESHOLD, Name, Resolver, score

CATEGORIES = ("multiple", "live_multiple", "parallel_multiple")
THRESHOLDS = (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
MARGINS = (0.0, 0.01, 0.03, 0.05, 0.1)
LETTERS = "abcdefghijklmnopqrstuvwxyz"

Trial = tuple[Resolver, str, str, str | None]  # the catalog, the kind, the name, what it means
Rule = Callable[[Resolver, str], str | None]


def drifts(name: str, rng: random.Random) -> Iterator[tuple[str, str]]:
    space, _, own = name.rpartition(".")
    prefix = f"{space}." if space else ""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", own)
    yield "case", rng.choice([name.upper(), name.title(), name.swapcase()])
    yield "separators", prefix + rng.choice(["-", " ", ""]).join(words)
    yield "namespace", own if space else rng.choice(["functions.", "tools.", "mcp__app__"]) + name
    if len(words) > 1:
        yield (
            "word order",
            prefix + "_".join(rng.choice([words[1:] + words[:1], words[-1:] + words[:-1]])),
        )
    at = rng.choice([m.start() for m in re.finditer("(?<=[A-Za-z])[a-z](?=[a-z])", name)] or [0])
    slips = (
        name[at + 1],
        name[at + 1] + name[at],
        name[at] + name[at : at + 2],
        rng.choice(LETTERS) + name[at + 1],
    )
    yield "typo", name[:at] + rng.choice(slips) + name[at + 2 :]
    filler = rng.choice(["{}_tool", "{}_function", "tool_{}", "call_{}", "do_{}", "{}_api"])
    yield "filler", prefix + filler.format(own)


def trials() -> list[Trial]:
    rng, seen, found = random.Random(0), set(), list[Trial]()
    for question in (each for category in CATEGORIES for each in bfcl.load(category)):
        tools = {tool["function"]["name"]: tool for tool in question.tools}
        wanted = next(iter(question.answers[0])) if question.answers else None
        if wanted not in tools or len(tools) < 2 or (key := (wanted, *sorted(tools))) in seen:
            continue
        seen.add(key)
        whole = resolver_of(Catalog(tools.values()))
        found += [
            (whole, kind, name, wanted) for kind, name in drifts(wanted, rng) if name not in tools
        ]
        rest = resolver_of(Catalog(tool for name, tool in tools.items() if name != wanted))
        found.append((rest, "removed", wanted, None))
    return found


def guarded(resolver: Resolver, name: str, threshold: float, margin: float = MARGIN) -> str | None:
    match = resolver.resolve(name, threshold=threshold, margin=margin)
    return match.name if match else None


def best_score(resolver: Resolver, name: str, threshold: float) -> str | None:
    """The usual rule, with no guards."""
    given = Name.of(name)
    best, tool = max((score(given, parts), tool) for tool, parts in resolver.names.items())
    return tool if best >= threshold else None


def measure(cases: list[Trial], rule: Rule) -> dict[str, float]:
    """Return the percentage resolved, for each kind; and in all, rightly and wrongly."""
    hits, totals = Counter[str](), Counter[str]()
    for resolver, kind, name, wanted in cases:
        found = rule(resolver, name)
        marks = {
            kind: found == wanted,
            "drifted": found == wanted,
            "wrong": found not in (wanted, None),
        }
        for key, hit in (marks if wanted else {kind: found is not None}).items():
            hits[key] += hit
            totals[key] += 1
    return {key: 100 * hits[key] / totals[key] for key in totals}


def plot(curves: dict[str, list[dict[str, float]]], path: str) -> None:
    from matplotlib import pyplot

    figure, panels = pyplot.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    titles = {
        "drifted": "Drifted names resolved (more is better)",
        "removed": "Removed names resolved (less is better)",
    }
    for panel, (key, title) in zip(panels, titles.items(), strict=True):
        for label, points in curves.items():
            panel.plot(THRESHOLDS, [point[key] for point in points], "o-", label=label)
        panel.axvline(THRESHOLD, color="grey", linestyle=":", label="Chosen threshold")
        panel.set(title=title, xlabel="Threshold", ylabel="%")
    panels[1].legend()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="PNG", help="needs matplotlib")
    path = parser.parse_args().plot
    cases = trials()
    removed = sum(wanted is None for *_, wanted in cases)
    print(f"{removed} catalogs, {len(cases) - removed} drifted names\n")
    rules = {"Guarded": guarded, "Best score": best_score}
    curves = {
        label: [measure(cases, partial(rule, threshold=t)) for t in THRESHOLDS]
        for label, rule in rules.items()
    }
    print(
        "| Threshold | Guarded: drifted | wrong | removed | Best score: drifted | wrong | removed |"
    )
    print("|---" * 7 + "|")
    for threshold, *points in zip(THRESHOLDS, *curves.values(), strict=True):
        cells = [
            f"{point[key]:.1f}%" for point in points for key in ("drifted", "wrong", "removed")
        ]
        print(f"| {threshold} | {' | '.join(cells)} |")
    for margin in MARGINS:
        point = measure(cases, partial(guarded, threshold=THRESHOLD, margin=margin))
        print(
            f"margin {margin}: " + ", ".join(f"{key} {value:.1f}%" for key, value in point.items())
        )
    if path:
        plot(curves, path)


if __name__ == "__main__":
    main()
