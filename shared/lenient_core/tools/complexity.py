"""Finds a schema that is short, and yet would take seconds to check a value against."""

from typing import Any

from lenient_core.tools.schema import Json, children

_MOST_PARTS = 10_000
_ON_THE_SAME_VALUE = {"anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"}


class TooComplex(Exception):
    pass


def check_complexity(root: Json) -> None:
    """Raise `TooComplex` if a regular schema checks one value against too many parts.

    Twenty definitions that each use the one before twice make a million parts.
    """
    followed: dict[str, tuple[int, int]] = {}

    def count(node: Any) -> tuple[int, int]:
        """Count the parts for the value itself, and those that must all hold for a nested one."""
        if not isinstance(node, dict):
            return 1, 1
        every = [*map(count, children(node, {"allOf"}))]
        if name := node.get("$ref", "").rpartition("/")[2]:
            if name not in followed:
                followed[name] = 1, 1  # This is its count where it refers to itself.
                followed[name] = count(root["$defs"][name])
            every.append(followed[name])
        some = [*map(count, children(node, _ON_THE_SAME_VALUE))]
        inner = [*map(count, children(node, node.keys() - _ON_THE_SAME_VALUE - {"allOf", "$defs"}))]
        own = 1 + sum(n for n, _ in every + some)
        nested = sum(n for _, n in every) + max((n for _, n in some + inner), default=1)
        if max(own, nested) > _MOST_PARTS:
            raise TooComplex(f"it checks one value against more than {_MOST_PARTS:,} parts.")
        return own, nested

    count(root)
