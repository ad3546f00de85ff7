"""`lenient parse`: explains one saved reply."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

from langchain_lenient.cli import UserError
from lenient_core import Catalog, parse
from lenient_core.parsing.plain import plain
from lenient_core.parsing.tolerant_json import Unreadable, read_json
from lenient_core.report.explain import explain_parsed


def run(file: str, tools: str, truncated: bool) -> None:
    if file == tools == "-":
        raise UserError("The reply and the tools cannot both come from standard input.")
    catalog = _catalog(tools)
    print(explain_parsed(parse(_read(file), catalog, truncated)))


def _catalog(path: str) -> Catalog:
    listed = _tools_in(_json(_read(path), path))
    if not listed:
        raise UserError(f"{path} lists no tools.")
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            catalog = Catalog(listed)
    except (TypeError, ValueError) as error:
        raise UserError(f"{path}: {error}") from None
    for warning in caught:
        print(f"{path}: {warning.message}", file=sys.stderr)
    return catalog


def _read(path: str) -> str:
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 at byte {error.start}. Save it as UTF-8.") from None


def _json(text: str, path: str) -> Any:
    if not text.strip():
        raise UserError(f"{path} is empty.")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"{path} is not JSON: {error.msg} at line {error.lineno}, column {error.colno}."
    try:  # Comments, trailing commas, or what Python printed.
        return plain(read_json(text)[0])
    except Unreadable:
        pass
    try:
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    except json.JSONDecodeError:
        raise UserError(problem) from None


def _tools_in(value: Any) -> list[Any]:
    """Find the list in a saved request or an MCP response; or take the one tool."""
    if isinstance(value, dict):
        for key in ("tools", "functions", "result"):
            if isinstance(value.get(key), list | dict):
                return _tools_in(value[key])
    return value if isinstance(value, list) else [value]
