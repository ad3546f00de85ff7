"""Shows the findings to a person."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from lenient_cli import printable
from lenient_cli.doctor.findings import ARMS, Findings, passed

_COLOURS = {"pass": "green", "fail": "red", "error": "red", None: "dim"}
_FACTS = {
    "server": "Server",
    "family": "Family",
    "context_size": "Context size",
    "shows_tools": "Template shows tools",
    "shows_calls": "Template shows earlier calls",
    "system_role": "Template has a system role",
}


def show(findings: Findings) -> None:
    for name, label in _FACTS.items():
        print(printable(f"{label + ':':<30}{_worded(findings['learnt'].get(name))}"))
    print(f"{'A longer conversation:':<30}{findings['context']}")
    for heading, rows in (("Single call", findings["probes"]), ("Task", findings["tasks"])):
        if rows:
            Console().print(_table(heading, rows))
    for error in findings["errors"]:
        print(f"Error: {error}")
    formats = ", ".join(f"{name} ({count})" for name, count in findings["formats"].most_common())
    print(f"Formats of the accepted calls: {formats or 'none'}\n\n{findings['summary']}")
    if findings["recommended"]:
        print(f"\nLangChain:\n    {findings['recommended']}")
        print(f"LlamaIndex:\n    {findings['recommended_llamaindex']}")
        print(f"Any other client, through the proxy:\n    {findings['recommended_proxy']}")


def _worded(fact: Findings | None) -> str:
    if not fact or fact["value"] is None:
        return "not known"
    value = fact["value"]
    return f"{('no', 'yes')[value] if isinstance(value, bool) else value} ({fact['source']})"


def _table(heading: str, rows: Sequence[Findings]) -> Table:
    asked = {arm: sum(row[arm] is not None for row in rows) for arm in ARMS}
    totals = [Column(arm.title(), f"{passed(rows)[arm]}/{asked[arm]}") for arm in ARMS]
    table = Table(Column(heading, "Passed"), *totals, "What the wrapper saw", show_footer=True)
    for row in rows:
        marks = (Text(row[arm] or "not asked", _COLOURS[row[arm]]) for arm in ARMS)
        table.add_row(Text(printable(row["name"])), *marks, ", ".join(row["notes"]))
    return table
