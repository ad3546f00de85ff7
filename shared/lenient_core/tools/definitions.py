"""Finds the schema in a tool's dict, which each framework and each author lays out differently."""

import re
from collections.abc import Mapping
from typing import Any

from lenient_core.tools.schema import TYPE_NAMES, Json

# parameters, inputSchema, input_schema, args_schema, parameter_definitions, and their like.
_SCHEMA_KEY = re.compile(
    r"(param(eter)?s?|arg(ument)?s|inputs?|fn)?_?((json_?)?schema|definitions)?|properties", re.I
)
_COMPOSING = {"properties", "patternProperties", "$ref", "anyOf", "oneOf", "allOf"}
_OF_AN_OBJECT = re.compile(r"\$.*|x-.*|definitions|\w+Properties|propertyNames")


def parameters_of(function: Mapping[str, Any]) -> Any:
    """Return the tool's JSON schema, the same object if it was given as one; or None."""
    keys = ("parameters", *filter(_SCHEMA_KEY.fullmatch, function))
    given = next(filter(None, map(function.get, keys)), None)
    if given is not None and hasattr(given, "model_json_schema"):
        return given.model_json_schema()
    if isinstance(given, list) and all(isinstance(p, Mapping) and "name" in p for p in given):
        given = {p["name"]: {k: v for k, v in p.items() if k != "name"} for p in given}
    if not isinstance(given, Mapping) or _COMPOSING & given.keys():
        return given
    return _unflattened(given, function.get("required", []))


def _unflattened(given: Mapping[str, Any], required: list[str]) -> Mapping[str, Any]:
    fields = {key: _field(value) for key, value in given.items() if not _is_keyword(key, value)}
    if not fields:
        return given
    schema = {key: value for key, value in given.items() if key not in fields}
    flagged = [key for key, field in fields.items() if _pop_flag(field)]
    required = [*schema.get("required", ()), *flagged] or required
    return schema | {"type": "object", "properties": fields, "required": required}


def _is_keyword(key: str, value: Any) -> bool:
    """In a flat map of parameters, one may well be named `type`, `title` or `description`."""
    if key == "type":
        return isinstance(value, str) and TYPE_NAMES.get(value.lower()) == "object"
    if key in ("title", "description"):
        return isinstance(value, str) and value not in TYPE_NAMES
    is_flag = value is None or isinstance(value, bool)
    return (
        is_flag or bool(_OF_AN_OBJECT.fullmatch(key)) or (key == "required" and type(value) is list)
    )


def _field(given: Any) -> Json:
    if isinstance(given, Mapping):
        return dict(given)
    name = given.__name__ if isinstance(given, type) else str(given)
    return {"type": TYPE_NAMES[name]} if name in TYPE_NAMES else {"description": name}


def _pop_flag(field: Json) -> bool:
    return isinstance(field.get("required"), bool) and field.pop("required")
