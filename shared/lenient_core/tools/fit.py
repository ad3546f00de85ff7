"""Tells whether values fit schemas, at a cost that is linear over one whole repair."""

from collections.abc import Iterator
from typing import Any

from lenient_core.syntax.lexing.json_values import plain
from lenient_core.tools.schema import Schema


class Fit:
    """Repair asks at every level of a value, and a validator would walk all below it each time.

    So under a schema that may be recursive, a value is judged by its outline and by what is known
    of its parts. That only guides repair: the validator has the last word on a call.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[int, Schema], tuple[bool, Any]] = {}

    def __call__(self, value: Any, schema: Schema) -> bool:
        if not isinstance(value, dict | list):
            return schema.fits(plain(value))
        key = id(value), schema
        if key not in self._known:
            self._known[key] = self._fits(value, schema), value  # Held, so that its id stays taken.
        return self._known[key][0]

    def _fits(self, value: dict[str, Any] | list[Any], schema: Schema) -> bool:
        if not schema.definitions:
            return schema.fits(plain(value))
        for branch in schema.branches:
            if branch.outline is None:
                if branch.fits(plain(value)):
                    return True
            elif branch.outline.fits(_emptied(value)):
                for _, part, field in parts(value, branch):
                    if field and not self(part, field):
                        break
                else:
                    return True
        return False


def parts(value: Any, schema: Schema) -> Iterator[tuple[Any, Any, Schema | None]]:
    """Yield the place, value and schema of each item or member. An undeclared key has no schema."""
    if isinstance(value, list):
        yield from ((index, item, schema.item(index)) for index, item in enumerate(value))
    elif isinstance(value, dict):
        yield from ((k, v, schema.properties.get(k) or schema.others) for k, v in value.items())


def _emptied(value: dict[str, Any] | list[Any]) -> Any:
    return dict.fromkeys(map(str, value)) if isinstance(value, dict) else [None] * len(value)
