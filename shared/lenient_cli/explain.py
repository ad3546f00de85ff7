"""`lenient explain`: shows a recording of the proxy, or the report in a saved response."""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from lenient_cli import UserError, printable
from lenient_cli.files import read_text
from lenient_core import explain
from lenient_core.report.record import KEY

_RESULTS = {
    "passed": "passed through, since it offers no tool that the proxy can check",
    "unchanged": "the reply was handed on as it came",
    "changed": "changed",
    "error": "ended in an error",
    "hung_up": "the client hung up, or the proxy was stopped",
}
_LONGEST = 300
_MOST_ATTEMPTS = 1000
# A value starts a line. In a saved stream, `data:` comes before it.
_NEXT_VALUE = re.compile(r"^(?:data: ?)?(?=[{\[](?!DONE))", re.MULTILINE)


def run(file: str) -> None:
    shown, reports = 0, []
    for number, entry in _entries(read_text(file), file):
        try:
            parts = list(_parts(entry))
        except Exception:  # A recording may have been edited before it was passed on.
            print(f"{file}: line {number} is damaged, and is left out.", file=sys.stderr)
            continue
        if parts:
            print("\n" * bool(shown) + "\n".join(parts))
            shown += 1
            reports += [entry[KEY]] if entry.get(KEY) else []
    if not shown:
        raise UserError(f"{file} holds no exchange. `lenient serve --record FILE` writes them.")
    if len(reports) > 1:
        print(f"\n== In all\n{explain(reports)}")


def _entries(text: str, file: str) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value with its line. `jq` spreads them over lines, or makes them a list."""
    text, decoder = text.lstrip(" \t"), json.JSONDecoder()
    line, counted, end = 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", counted, found.end())
        counted = found.end()
        try:
            value, end = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError):
            print(f"{file}: line {line} is not JSON, and is left out.", file=sys.stderr)
            end = counted + 1
            continue
        yield from ((line, each) for each in (value if isinstance(value, list) else [value]))


def _parts(entry: Any) -> Iterator[str]:
    if not isinstance(entry, dict):
        return
    if "request" in entry and "result" in entry:
        yield from map(printable, _about(entry))
    if report := entry.get(KEY):
        if report["attempts"] not in range(_MOST_ATTEMPTS):
            raise ValueError("The count of attempts is damaged.")
        explain([report])  # What cannot be summed up is found out here, and not at the end.
        yield repr(explain(report))
    if reply := entry.get("reply"):
        said = [_short(reply["text"])] if reply["text"].strip() else []
        said += [f"{call['name']} {_short(call['arguments'])}" for call in reply["calls"]]
        yield from (printable(f"  {'client got':<11}{each}") for each in said)


def _about(entry: dict[str, Any]) -> Iterator[str]:
    request = entry["request"]
    yield f"== {entry['time']} {entry['path']}: {_RESULTS[entry['result']]}"
    messages = request.get("messages") or request.get("input")
    if isinstance(messages, list) and messages and isinstance(last := messages[-1], dict):
        role, said = last.get("role") or last.get("type"), last.get("content", last.get("output"))
        yield f"Last message ({role}): {_short(said)}"
    if error := entry.get("error"):
        yield f"Error {error['status']}: {_short(error['body'])}"


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]} [...]"
