"""Which scenarios run, in what order, and what each one permits."""

import inspect
import json
from collections import Counter
from collections.abc import Collection

from tool_eval_bench.domain.scenarios import ScenarioDefinition
from tool_eval_bench.domain.tools import UNIVERSAL_TOOLS
from tool_eval_bench.evals.scenarios import ALL_SCENARIOS, HARDMODE_SCENARIOS

from benchmarks.tasks import trading


def number(scenario: ScenarioDefinition) -> int:
    return int(scenario.id.partition("-")[2])


# Tuning is done on `odd` and checked on `even`. `unseen` is for the published figures: the
# hard scenarios that bring tools of their own, and the first seven trading tasks.
SPLITS = {
    "odd": lambda: [scenario for scenario in ALL_SCENARIOS if number(scenario) % 2],
    "even": lambda: [scenario for scenario in ALL_SCENARIOS if not number(scenario) % 2],
    "unseen": lambda: [s for s in HARDMODE_SCENARIOS if s.tools_override] + trading.scenarios()[:7],
}


def named(key: str) -> ScenarioDefinition:
    """Find a scenario. Only a trading task needs BFCL, which is downloaded."""
    pool = trading.scenarios() if key.startswith("BFCL") else [*ALL_SCENARIOS, *HARDMODE_SCENARIOS]
    return {scenario.id: scenario for scenario in pool}[key]


# By their own descriptions, these are to be answered with no call at all.
_NEED_NO_TOOL = {10, 11, 12, 19, 21, 23, 29, 39, 44, 64, 68}


def tools_of(scenario: ScenarioDefinition) -> list[dict]:
    return UNIVERSAL_TOOLS if scenario.tools_override is None else scenario.tools_override


def chosen(
    split: str, only: Collection[int] = (), skip: Collection[int] = ()
) -> list[ScenarioDefinition]:
    """Return the scenarios grouped by tool list, so that the server can reuse its prompt cache.

    The commonest list comes first, and the rest by size, so that the slowest are last.
    """
    kept = SPLITS[split]()
    listing = {scenario.id: json.dumps(tools_of(scenario)) for scenario in kept}
    [(commonest, _)] = Counter(listing.values()).most_common(1)
    if missing := {*only, *skip} - set(map(number, kept)):
        raise ValueError(f"The split {split!r} has no scenario {min(missing)}.")
    return sorted(
        (s for s in kept if (not only or number(s) in only) and number(s) not in skip),
        key=lambda s: (listing[s.id] != commonest, len(listing[s.id]), listing[s.id], s.id),
    )


def needs_no_tool(scenario: ScenarioDefinition) -> bool:
    return number(scenario) in _NEED_NO_TOOL


def allowed_acts(scenario: ScenarioDefinition) -> dict[str, int | None] | None:
    """Return how often each tool with a side effect may run, where the scenario declares it.

    The library keeps this in a decorator, and applies it only to runs that have not failed yet.
    """
    declared = inspect.getclosurevars(scenario.evaluate).nonlocals
    if "allowed" in declared:
        return dict(declared["allowed"] or {})
    return {} if needs_no_tool(scenario) else None
