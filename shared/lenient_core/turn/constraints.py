"""The schemas that a server's grammar is asked to hold a reply to."""

import re
from collections.abc import Mapping
from typing import Any

from lenient_core.tools.catalog import Catalog, tools_of
from lenient_core.tools.schema import Json, closed, map_children

ANSWER, NO_DATA = "answer", "cannot_answer"


def call_schema(catalog: Catalog, names: Mapping[str, str], *, count: int | None) -> Json:
    """Return the schema of `count` calls to any of `names`, or of any number of them."""
    shapes, definitions = _calls(catalog, names)
    schema: Json = shapes[0] if len(shapes) == 1 else {"anyOf": shapes}
    if count != 1:
        schema = {"type": "array", "items": schema, "minItems": count or 1}
        schema |= {"maxItems": count} if count else {}
    return schema | definitions


def call_or_answer_schema(catalog: Catalog, names: Mapping[str, str]) -> Json:
    """Return a schema that no server's parser can trip over, and that still allows prose."""
    shapes, definitions = _calls(catalog, names)
    return {"anyOf": [*shapes, _object({ANSWER: {"type": "string"}})]} | definitions


def data_or_none_schema(schema: Json) -> Json:
    """Leave the model a way out, or a grammar would turn its refusal into made-up values."""
    data = {key: value for key, value in schema.items() if key != "$defs"}
    definitions = {"$defs": schema["$defs"]} if "$defs" in schema else {}
    return {"anyOf": [data, _object({NO_DATA: {"type": "string"}})]} | definitions


def _calls(catalog: Catalog, names: Mapping[str, str]) -> tuple[list[Json], Json]:
    definitions: Json = {}
    shapes = []
    for index, (name, shown) in enumerate(names.items()):
        arguments = _renamed(closed(tools_of(catalog)[name].schema.node), f"T{index}")
        definitions |= {f"T{index}{k}": v for k, v in arguments.pop("$defs", {}).items()}
        shapes.append(_object({"name": {"enum": [shown]}, "arguments": arguments}))
    return shapes, {"$defs": definitions} if definitions else {}


def _object(fields: Json) -> Json:
    shape = {"type": "object", "properties": fields, "required": list(fields)}
    return shape | {"additionalProperties": False}


def _renamed(node: Any, prefix: str) -> Any:
    """Give the definitions a prefix, so that those of two tools cannot clash."""
    if not isinstance(node, dict):
        return node
    copy = map_children(node, lambda child: _renamed(child, prefix))
    if "$ref" in copy:
        copy["$ref"] = re.sub(r"[^/]+$", lambda name: prefix + name[0], copy["$ref"])
    return copy
