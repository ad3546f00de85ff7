"""Turns what was read into JSON's own types, for everything outside the parser."""

import math
from typing import Any

from lenient_core.parsing.raw import LIMITS, MAX_DEPTH
from lenient_core.parsing.syntax.tolerant_json import TooDeep, Unreadable

_SCALARS = frozenset((str, int, bool, type(None)))


def plain(value: Any, depth: int = 0) -> Any:
    """Return a deep copy made of JSON's own types."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, (dict, list, tuple)):
        if depth >= MAX_DEPTH:
            raise TooDeep(LIMITS["too_deep"])
        if isinstance(value, dict):
            return {
                str(key): item if type(item) in _SCALARS else plain(item, depth + 1)
                for key, item in value.items()
            }
        return [item if type(item) in _SCALARS else plain(item, depth + 1) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, str):
        return str(value)
    raise Unreadable("A value is not a JSON value or a finite number.")
