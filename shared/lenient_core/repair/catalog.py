"""The bound tools, compiled once."""

import hashlib
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lenient_core.repair import effects
from lenient_core.repair.definitions import parameters_of
from lenient_core.repair.names import Resolver
from lenient_core.repair.schema import Json, Schema, compilable, descendants, regular


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Schema
    read_only: bool = False  # marked so, or plainly named so
    marked_read_only: bool = False
    hands_off: bool = False  # it passes the conversation to another agent


class Catalog:
    """The tools that a model may call, as OpenAI-format, bare function or MCP dicts."""

    def __init__(self, tools: Iterable[Mapping[str, Any]]) -> None:
        self._tools: dict[str, Tool] = {}
        for position, given in enumerate(tools, start=1):
            tool = _tool(given, position)
            if tool.name in self._tools:
                raise ValueError(f"Two tools are named {tool.name!r}. Give each its own name.")
            self._tools[tool.name] = tool

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def __iter__(self) -> Iterator[str]:
        return iter(self._tools)

    def __len__(self) -> int:
        return len(self._tools)

    def __repr__(self) -> str:
        return f"<Catalog of {', '.join(self._tools) or 'no tools'}>"

    @cached_property
    def fingerprint(self) -> str:
        """Changes when any tool's name, description or schema does."""
        described = sorted([t.name, t.description, t.schema.node] for t in self._tools.values())
        text = json.dumps(described, sort_keys=True, default=repr)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(
            {name: tool.description for name, tool in self._tools.items()},
            {name: _enum_words(tool.schema.node) for name, tool in self._tools.items()},
        )


def tools_of(catalog: Catalog) -> Mapping[str, Tool]:
    """The compiled tools. A function, to keep them out of the catalog's public surface."""
    return catalog._tools


def resolver_of(catalog: Catalog) -> Resolver:
    return catalog._resolver


def _tool(given: Any, position: int) -> Tool:
    if not isinstance(given, Mapping):
        raise TypeError(f"Tool {position} has the type {type(given).__name__}; a dict is wanted.")
    function = given["function"] if isinstance(given.get("function"), Mapping) else given
    if not isinstance(function.get("name"), str) or not function["name"]:
        raise ValueError(f'Tool {position} has no "name".')
    name, schema = function["name"], _schema(function)
    hints = effects.annotations(given.get("annotations"), function.get("annotations"))
    return Tool(
        name,
        str(function.get("description") or ""),
        schema,
        read_only=effects.only_reads(name, hints),
        marked_read_only=hints.get("readOnlyHint", False),
        hands_off=effects.hands_off(name, schema.properties, hints),
    )


def _schema(function: Mapping[str, Any]) -> Schema:
    name = function["name"]
    given = parameters_of(function) or {"properties": {}}
    invalid: list[str] = []
    try:
        node, lost = regular(dict(given))
        try:
            schema = _compiled(node)
        except ValueError:
            schema = _compiled(compilable(node, invalid))
    except (ValueError, TypeError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        _warn(f"The schema of tool {name!r} is invalid, so its calls are not validated: {cause}")
        fields = _descriptions(given)
        return Schema({"type": "object", "properties": fields, "additionalProperties": True}, {})
    if invalid:
        _warn(f"The schema of tool {name!r} is invalid in part. Not checked: {', '.join(invalid)}.")
    if lost:
        _warn(f"Tool {name!r} refers to {lost[0]}, which is not fetched: any value fits there.")
    return schema


def _compiled(node: Json) -> Schema:
    schema = Schema({"type": "object"} | node, node.get("$defs", {}))
    schema.fits({})
    return schema


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)


def _descriptions(given: Any) -> Json:
    """Save from a broken schema what the model still has to be told."""
    fields = given.get("properties") if isinstance(given, Mapping) else None
    return {
        str(key): {"description": str(field.get("description", ""))} if type(field) is dict else {}
        for key, field in (fields.items() if isinstance(fields, Mapping) else ())
    }


def _enum_words(root: Json) -> set[str]:
    return {str(each).casefold() for node in descendants(root) for each in node.get("enum", ())}
