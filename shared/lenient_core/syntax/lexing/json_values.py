"""Turns what was read into JSON's own types, for everything outside the parser."""

import json
import math
from collections.abc import Callable
from typing import Any

from lenient_core.syntax.lexing.tolerant_json import TooDeep, Unreadable, read_json
from lenient_core.syntax.raw import LIMITS, MAX_DEPTH

_SCALARS = frozenset((str, int, bool, type(None)))


def plain(value: Any, depth: int = 0) -> Any:
    """Return a deep copy made of JSON's own types."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, (dict, list, tuple)):
        if depth >= MAX_DEPTH:
            raise TooDeep(LIMITS["too_deep"])
        if isinstance(value, dict):
            return {str(key): plain(item, depth + 1) for key, item in value.items()}
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, str):
        return str(value)
    raise Unreadable("A value is not a JSON value or a finite number.")


def data_in(text: str) -> Any:
    """Return what the text holds as JSON, or None if it is not JSON."""
    try:
        return plain(read_json(text, literal=True)[0])
    except Unreadable:
        return None


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Return a copy with `change` applied to every text, keys too."""
    if isinstance(value, dict):
        members = {map_texts(key, change): map_texts(item, change) for key, item in value.items()}
        return members if len(members) == len(value) else value  # No two keys may become one.
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def spells(text: Any, value: Any) -> bool:
    """Whether it is the value as JSON. Python alone would find 1 equal to 1.0 and to True."""
    try:
        return json.dumps(json.loads(text)) == json.dumps(value)
    except (ValueError, TypeError, RecursionError):
        return False
