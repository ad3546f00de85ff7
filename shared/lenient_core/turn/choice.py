"""`tool_choice` and one-call-only, enforced here because some servers ignore them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lenient_core.events import Call, Rejection
from lenient_core.reading import Verdict
from lenient_core.repair.catalog import Catalog, tools_of
from lenient_core.repair.schema import Json, closed, map_children


@dataclass(frozen=True, slots=True)
class Choice:
    allowed: tuple[str, ...]  # empty if tools are switched off
    forced: bool = False

    @classmethod
    def read(cls, given: Any, catalog: Catalog) -> "Choice":
        if isinstance(given, Mapping):
            named = given.get("function", given)
            if "name" not in named:  # {"type": "any"}, or one of a provider's built-in tools
                kind = given.get("type")
                return cls.read(kind if kind in ("none", "any", "required") else None, catalog)
            given = named["name"]
        elif given in (None, False, "auto"):
            return cls(tuple(catalog))
        elif given == "none":
            return cls(())
        elif given in (True, "any", "required"):
            return cls(tuple(catalog), forced=bool(len(catalog)))
        if given not in catalog:
            raise ValueError(
                f"tool_choice is {given!r}, but no tool of that name is bound. "
                f"Use 'auto', 'any', 'none' or one of: {', '.join(catalog)}."
            )
        return cls((given,), forced=True)

    def enforce(self, verdict: Verdict) -> Verdict:
        if isinstance(verdict, Call) and verdict.name not in self.allowed:
            message = f"Only {self.allowed[0]} may be called now."
            return Rejection(verdict.name, "", "wrong_tool", message, verdict.args)
        return verdict


def call_schema(catalog: Catalog, names: Mapping[str, str], *, count: int | None) -> Json:
    """Return the schema of `count` calls to any of `names`, or of any number of them."""
    definitions: Json = {}
    shapes = []
    for index, (name, shown) in enumerate(names.items()):
        arguments = _renamed(closed(tools_of(catalog)[name].schema.node), f"T{index}")
        definitions |= {f"T{index}{k}": v for k, v in arguments.pop("$defs", {}).items()}
        shapes.append(
            {
                "type": "object",
                "properties": {"name": {"enum": [shown]}, "arguments": arguments},
                "required": ["name", "arguments"],
                "additionalProperties": False,
            }
        )
    schema: Json = shapes[0] if len(shapes) == 1 else {"anyOf": shapes}
    if count != 1:
        schema = {"type": "array", "items": schema, "minItems": count or 1}
        schema |= {"maxItems": count} if count else {}
    return schema | ({"$defs": definitions} if definitions else {})


def tool_to_constrain(
    verdicts: Sequence[Verdict], written: Sequence[str | None], shown: Mapping[str, str]
) -> str | None:
    """Return the one tool that a batch named exactly, if only its form was wrong."""
    reasons = {verdict.reason for verdict in verdicts if isinstance(verdict, Rejection)}
    name = verdicts[0].name
    if name and name in shown and set(written) <= {name, shown[name]}:
        return name if reasons <= {"syntax", "invalid_arguments", "definition_echo"} else None
    return None


def _renamed(node: Any, prefix: str) -> Any:
    """Give the definitions a prefix, so that those of two tools cannot clash."""
    if not isinstance(node, dict):
        return node
    copy = map_children(node, lambda child: _renamed(child, prefix))
    if "$ref" in copy:
        copy["$ref"] = re.sub(r"[^/]+$", lambda name: prefix + name[0], copy["$ref"])
    return copy
