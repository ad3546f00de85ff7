"""A tool, written as a signature."""

import json
from collections.abc import Iterable
from typing import Any

from lenient_core.repair.catalog import Tool
from lenient_core.repair.schema import Schema

_BOUNDS = (
    *("default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)
_DEEPEST = 6


def describe(tool: Tool, name: str) -> str:
    """Write a tool as a signature. Shown JSON schemas, small models echo them.

    They also skip an argument that is marked as optional, so the required ones are listed apart.
    """
    fields = tool.schema.properties
    lines = [f"{name}({_fields(tool.schema, (), optional='')})"]
    if tool.description:
        lines[0] += f": {tool.description.strip()}"
    lines += _notes(tool.schema, "", ())
    required = [key for key in fields if key in tool.schema.required]
    if len(required) < len(fields):
        lines.append(f"  required: {', '.join(required) or 'none'}")
    return "\n".join(lines)


def _fields(schema: Schema, path: tuple[Any, ...], optional: str = "?") -> str:
    return ", ".join(
        f"{key}{'' if key in schema.required else optional}: {_type(field, path)}"
        for key, field in schema.properties.items()
    )


def _type(schema: Schema, path: tuple[Any, ...]) -> str:
    return " | ".join(dict.fromkeys(_branch_type(branch, path) for branch in schema.branches))


def _branch_type(schema: Schema, path: tuple[Any, ...]) -> str:
    if schema.choices:
        return " | ".join(json.dumps(choice, ensure_ascii=False) for choice in schema.choices)
    kind = next(iter(schema.types), "any")
    if _is_repeat(schema, path):
        return kind
    path = (*path, schema.node)
    if schema.properties:
        return f"{{{_fields(schema, path)}}}"
    if places := len(schema.node.get("prefixItems", ())):
        return f"[{', '.join(_type(schema.item(i), path) for i in range(places))}]"
    if schema.node.get("items"):
        return f"[{_type(schema.item(0), path)}, ...]"
    if kind == "object" and schema.others and schema.others.types:
        return f"{{key: {_type(schema.others, path)}}}"
    return kind


def _notes(schema: Schema, prefix: str, path: tuple[Any, ...]) -> Iterable[str]:
    """Yield a line for each field with a description or bounds, at any depth."""
    for branch in schema.branches:
        if _is_repeat(branch, path):
            continue
        inside = (*path, branch.node)
        if branch.node.get("items"):
            yield from _notes(branch.item(0), prefix, inside)
        for key, field in branch.properties.items():
            facts = {k: v for b in field.branches for k, v in b.node.items()} | field.node
            bounds = [f"{k} {json.dumps(facts[k])}" for k in _BOUNDS if facts.get(k) is not None]
            note = str(facts.get("description", "")).strip()
            note += f" ({', '.join(bounds)})" if bounds else ""
            if note:
                yield f"  {prefix}{key}: {note.strip()}"
            yield from _notes(field, f"{prefix}{key}.", inside)


def _is_repeat(schema: Schema, path: tuple[Any, ...]) -> bool:
    fields = schema.node.get("properties")
    return len(path) > _DEEPEST or bool(fields and any(fields == n.get("properties") for n in path))
