"""Checks a schema's `pattern` in bounded time. docs/safety.md states the limits."""

import sys
from typing import Any

import jsonschema_rs
from jsonschema_rs import ValidationErrorKind

BACKTRACKING = jsonschema_rs.FancyRegexOptions(backtrack_limit=10_000)
_LONGEST_BACKTRACKED = 2_000


class Pattern:
    """The keyword `pattern`. It takes linear time, unless it has a lookaround or a backreference.

    Such a pattern is not checked on a long text, nor at all once it has run out of steps.
    """

    def __init__(self, parent: object, pattern: str, path: object) -> None:
        self._longest = sys.maxsize
        try:
            self._validator = _matcher(pattern, jsonschema_rs.RegexOptions())
        except ValueError:
            self._validator, self._longest = _matcher(pattern, BACKTRACKING), _LONGEST_BACKTRACKED

    def validate(self, value: object) -> None:
        if isinstance(value, str) and len(value) <= self._longest:
            for error in self._validator.iter_errors(value):
                if not isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded):
                    raise ValueError(error.message)
                self._longest = -1


def _matcher(pattern: str, options: Any) -> Any:
    return jsonschema_rs.Draft202012Validator({"pattern": pattern}, pattern_options=options)
