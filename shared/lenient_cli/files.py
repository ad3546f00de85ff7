"""Reads the files that a command is given, as people save them."""

import codecs
import json
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from lenient_cli import UserError
from lenient_core import Catalog
from lenient_core.syntax.lexing.json_values import plain
from lenient_core.syntax.lexing.tolerant_json import Unreadable, read_json


def read_text(path: str) -> str:
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        return data.decode(_encoding_of(data))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 at byte {error.start}. Save it as UTF-8.") from None


def _encoding_of(data: bytes) -> str:
    """UTF-16 shows by its BOM, or by the zero byte in a first character that is ASCII."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return {0: "utf-16-be", 1: "utf-16-le"}.get(data.find(0, 0, 2), "utf-8-sig")


def read_tools(path: str) -> Catalog:
    listed = _tools_in(as_json(read_text(path), path))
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


def as_json(text: str, path: str) -> Any:
    """Read one value, or a list of the values on each line."""
    if not text.strip():
        raise UserError(f"{path} is empty.")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"{path} is not JSON: {error.msg} at line {error.lineno}, column {error.colno}."
    except RecursionError:
        raise UserError(f"{path} is nested too deeply.") from None
    except ValueError:
        raise UserError(f"{path} has a number that is too long.") from None
    with suppress(Unreadable):  # Comments, trailing commas, or what Python printed.
        return plain(read_json(text)[0])
    try:
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError):
        raise UserError(problem) from None


def _tools_in(value: Any) -> list[Any]:
    """Find the list in a saved request or an MCP response; or take the one tool."""
    if isinstance(value, dict):
        for key in ("tools", "functions", "result"):
            if isinstance(value.get(key), list | dict):
                return _tools_in(value[key])
    return value if isinstance(value, list) else [value]
