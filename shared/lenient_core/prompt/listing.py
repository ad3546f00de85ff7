"""A tool, written as a signature. It is at most twice as long as its schema, plus a constant."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from lenient_core.tools.catalog import Tool
from lenient_core.tools.schema import Json, descendants

_BOUNDS = (
    *("default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)
_SPARE = 1000  # characters that may go on spelling a type out more than once


def describe(tool: Tool, name: str) -> str:
    """Write a tool as a signature. Shown JSON schemas, small models echo them.

    They also skip an argument that is marked as optional, so the required ones are listed apart.
    """
    writer = _Writer(tool.schema.node)
    fields = {key: field.node for key, field in tool.schema.properties.items()}
    lines = [f"{name}({writer.fields(fields, fields)})"]
    if tool.description:
        lines[0] += f": {tool.description.strip()}"
    notes = list(writer.notes({"properties": fields}, ""))
    for label, node in writer.named.items():
        lines.append(f"  type {label} = {writer.type(node)}")
        notes += writer.notes(node, label)
    notes = list(dict.fromkeys(notes))
    if sum(len(path) for path, _ in notes) > len(_compact(tool.schema.node)) // 2 + _SPARE:
        notes = [(path.rpartition(".")[2][-200:], note) for path, note in notes]
    lines += [f"  {path}: {note}" for path, note in notes]
    required = [key for key in fields if key in tool.schema.required]
    if len(required) < len(fields):
        lines.append(f"  required: {', '.join(required) or 'none'}")
    return "\n".join(lines)


class _Writer:
    """Spells a type out where it is used. One that recurs is named, and spelt out once."""

    def __init__(self, root: Json) -> None:
        self._definitions: Json = root.get("$defs", {})
        self.named: Json = {}
        spare = _SPARE
        for label, uses in Counter(_references(root)).items():
            node = self._definitions[label]
            cost = (uses - 1) * len(_compact(node))
            if uses > 1 and (cost > spare or _references(node)):
                self.named[label] = node
            else:
                spare -= cost

    def fields(self, fields: Mapping[str, Any], required: Collection[str]) -> str:
        return ", ".join(
            f"{key}{'' if key in required else '?'}: {self.type(node)}"
            for key, node in fields.items()
        )

    def type(self, node: Any) -> str:
        if not isinstance(node, dict):
            return "any"
        if choices := [node["const"]] if "const" in node else node.get("enum"):
            return " | ".join(map(_compact, choices))
        parts = [*map(self.type, self._bases(node))]
        if (label := _label(node)) in self.named:
            parts.append(label)
        parts.append(" | ".join(dict.fromkeys(map(self.type, _options(node)))))
        parts = [part for part in parts if set(part.split(" | ")) - {"", "any"}]
        own = [self._shape(node, kind) for kind in _types(node)]
        if not parts or not all(map(str.isalpha, own)):  # Beside constants, "string" says nothing.
            parts.insert(0, " | ".join(own))
        return " & ".join(f"({p})" if len(parts) > 1 and " | " in p else p for p in parts)

    def notes(self, node: Any, path: str) -> Iterator[tuple[str, str]]:
        """Yield the description and bounds of each field, item and constant, at any depth."""
        layers = list(self._layers(node))
        constants = [each for each in layers[1:] if "const" in each]
        if note := _note(layers):
            yield path, note
        for each in constants:
            if meaning := each.get("description") or each.get("title"):
                yield f"{path} {_compact(each['const'])}", str(meaning).strip()
        for layer in layers:
            for item in (*layer.get("prefixItems", ()), layer.get("items")):
                yield from self.notes(item, f"{path}[]")
            prefix = f"{path.replace('[]', '')}." if path else ""
            for key, field in layer.get("properties", {}).items():
                yield from self.notes(field, prefix + key)
            yield from self.notes(layer.get("additionalProperties"), f"{prefix}*")

    def _shape(self, node: Json, kind: str) -> str:
        if kind == "object" and node.get("properties"):
            return f"{{{self.fields(node['properties'], node.get('required', ()))}}}"
        if kind == "object" and (values := self.type(node.get("additionalProperties"))) != "any":
            return f"{{key: {values}}}"
        if kind == "array" and node.get("prefixItems"):
            return f"[{', '.join(map(self.type, node['prefixItems']))}]"
        if kind == "array" and node.get("items"):
            return f"[{self.type(node['items'])}, ...]"
        return kind

    def _bases(self, node: Json) -> list[Any]:
        """Return the schemas that hold together with this one, but for a named one."""
        label = _label(node)
        inlined = [self._definitions[label]] if label and label not in self.named else []
        return [*inlined, *node.get("allOf", ())]

    def _layers(self, node: Any) -> Iterator[Json]:
        """Yield a schema, and then all that describe the same value."""
        if isinstance(node, dict):
            yield node
            for inner in (*self._bases(node), *_options(node)):
                yield from self._layers(inner)


def _note(layers: list[Json]) -> str:
    """Return a value's description and bounds. The outermost schema has the last word."""
    facts = {k: v for each in layers[::-1] if "const" not in each for k, v in each.items()}
    facts |= layers[0] if layers else {}
    bounds = [
        f"{k} {json.dumps(facts[k], ensure_ascii=False)}"
        for k in _BOUNDS
        if facts.get(k) is not None
    ]
    note = str(facts.get("description", "")).strip()
    return (f"{note} ({', '.join(bounds)})" if bounds else note).strip()


def _label(node: Json) -> str:
    return str(node.get("$ref", "")).rpartition("/")[2]


def _options(node: Json) -> list[Any]:
    return [*node.get("anyOf", ()), *node.get("oneOf", ())]


def _types(node: Json) -> list[str]:
    if given := node.get("type"):
        return [given] if isinstance(given, str) else given
    if "properties" in node:
        return ["object"]
    return ["array" if "items" in node or "prefixItems" in node else "any"]


def _references(root: Any) -> list[str]:
    return [label for node in descendants(root) if (label := _label(node))]


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
