"""`lenient explain`: shows a recording of the proxy, or the report in a saved response."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from lenient_cli import UserError, printable
from lenient_cli.files import read_text
from lenient_core import explain
from lenient_core.report.record import KEY

_RESULTS = {
    "passed": "passed through, since it offers no tool that the proxy can check",
    "unchanged": "handed on as it came",
    "changed": "changed",
    "error": "ended in an error",
    "hung_up": "the client hung up, or the proxy was stopped",
}
_LONGEST = 300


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
    """Read one JSON value, or one a line, as in a recording or a saved stream."""
    try:
        yield 1, json.loads(text)
    except (ValueError, RecursionError):
        for number, line in enumerate(text.split("\n"), start=1):
            if (line := line.removeprefix("data:").strip()).startswith("{"):
                try:
                    yield number, json.loads(line)
                except (ValueError, RecursionError):
                    print(f"{file}: line {number} is not JSON, and is left out.", file=sys.stderr)


def _parts(entry: Any) -> Iterator[str]:
    if not isinstance(entry, dict):
        return
    if "request" in entry and "result" in entry:
        yield from map(printable, _about(entry))
    if entry.get(KEY):
        yield repr(explain(entry[KEY]))
    if reply := entry.get("reply"):
        said = [_short(reply["text"])] if reply["text"].strip() else []
        said += [f"{call['name']} {_short(call['arguments'])}" for call in reply["calls"]]
        yield from (printable(f"  {'client got':<11}{each}") for each in said)


def _about(entry: dict[str, Any]) -> Iterator[str]:
    request = entry["request"]
    yield f"== {entry['time']} {entry['path']}: {_RESULTS[entry['result']]}"
    messages = request.get("messages")
    if isinstance(messages, list) and messages and isinstance(last := messages[-1], dict):
        yield f"Last message ({last.get('role')}): {_short(last.get('content'))}"
    if error := entry.get("error"):
        yield f"Error {error['status']}: {_short(error['body'])}"


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]} [...]"
