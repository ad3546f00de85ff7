"""The bound tools, compiled once."""

import hashlib
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lenient_core.syntax.raw import MAX_NAME_SIZE
from lenient_core.tools import effects
from lenient_core.tools.complexity import TooComplex, check_complexity
from lenient_core.tools.definitions import parameters_of
from lenient_core.tools.names import Resolver
from lenient_core.tools.schema import Json, Schema, closed, compilable, regular
from lenient_core.tools.validator import Validator

BOX = "value"  # holds an answer that is no object, since a call's arguments are one


@dataclass(frozen=True)
class Binding:
    """A tool's dict, with what only the framework knows about the tool."""

    spec: Mapping[str, Any]
    validator: Validator | None = None
    loses_keys: bool = False  # it would ignore an undeclared key, or crash on it
    is_answer: bool = False  # it is the schema of a structured answer, and nothing runs

    @cached_property
    def tool(self) -> "Tool":
        return _tool(self, 1)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Schema
    validator: Validator | None = None
    read_only: bool = False  # marked so, or plainly named so
    creates: bool = False  # it makes something new, and changes nothing that exists
    hands_off: bool = False  # it passes the conversation to another agent
    is_answer: bool = False
    boxed: bool = False  # the answer is no object, and stands under `BOX`

    @cached_property
    def as_json(self) -> str:
        described = [self.name, self.description, self.schema.node]
        return json.dumps(described, sort_keys=True, default=repr)

    def accepts(self, args: Json) -> bool:
        """Whether the tool itself would. Its pydantic model decides, or else its schema."""
        if self.validator and any(map(self.validator.forbids, args)):
            return False
        problem = self.problem(args)
        return self.schema.accepts(args) if problem is None else not problem

    def problem(self, args: Json) -> str | None:
        """Say why its pydantic model refuses the arguments, or return None if none can tell."""
        if not self.validator or (self.boxed and BOX not in args):
            return None
        return self.validator.problem(args[BOX] if self.boxed else args)

    def reads_alike(self, one: Json, other: Json) -> bool:
        """Whether the tool makes the same of two spellings of its arguments."""
        if self.validator is None:
            return one == other
        unboxed = [each.get(BOX) if self.boxed else each for each in (one, other)]
        return self.validator.agrees(*unboxed)


class Catalog:
    """The tools that a model may call, as OpenAI-format, bare function or MCP dicts."""

    def __init__(self, tools: Iterable[Mapping[str, Any] | Binding]) -> None:
        self._tools: dict[str, Tool] = {}
        for position, given in enumerate(tools, start=1):
            tool = given.tool if isinstance(given, Binding) else _tool(Binding(given), position)
            if tool.name in self._tools:
                raise ValueError(f"Two tools are named {tool.name!r}. Give each its own name.")
            self._tools[tool.name] = tool
        self._answers = tuple(name for name, tool in self._tools.items() if tool.is_answer)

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
        text = f"[{', '.join(self._tools[name].as_json for name in sorted(self._tools))}]"
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @cached_property
    def size(self) -> int:
        """The bytes that the tools take as JSON, by which a cache can be bounded."""
        return sum(len(tool.as_json) for tool in self._tools.values())

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(
            {n: tool.description for n, tool in self._tools.items() if len(n) <= MAX_NAME_SIZE},
            {name for name, tool in self._tools.items() if tool.read_only},
        )


def tools_of(catalog: Catalog) -> Mapping[str, Tool]:
    """The compiled tools. A function, to keep them out of the catalog's public surface."""
    return catalog._tools


def answers_of(catalog: Catalog) -> tuple[str, ...]:
    return catalog._answers


def resolver_of(catalog: Catalog) -> Resolver:
    return catalog._resolver


def _tool(binding: Binding, position: int) -> Tool:
    given = binding.spec
    if not isinstance(given, Mapping):
        raise TypeError(f"Tool {position} has the type {type(given).__name__}; a dict is wanted.")
    function = given["function"] if isinstance(given.get("function"), Mapping) else given
    if not isinstance(function.get("name"), str) or not function["name"]:
        raise ValueError(f'Tool {position} has no "name".')
    name, schema = function["name"], _schema(function, binding)
    hints = effects.annotations(given.get("annotations"), function.get("annotations"))
    boxed = binding.is_answer and schema.types != {"object"}
    telling = name if len(name) <= MAX_NAME_SIZE else ""
    return Tool(
        name,
        str(function.get("description") or ""),
        _boxed(schema.node) if boxed else schema,
        binding.validator,
        read_only=binding.is_answer or effects.only_reads(telling, hints),
        creates=effects.only_creates(telling, hints),
        hands_off=effects.hands_off(telling, schema.properties, hints),
        is_answer=binding.is_answer,
        boxed=boxed,
    )


def _schema(function: Mapping[str, Any], binding: Binding) -> Schema:
    name = function["name"][:MAX_NAME_SIZE]
    given = function.get("parameters") if binding.is_answer else parameters_of(function)
    root = {} if binding.is_answer else {"type": "object"}
    invalid: list[str] = []
    try:
        node, lost = regular(dict(given or {"properties": {}}))
        check_complexity(node)
        node = root | (_closed(node) if binding.loses_keys else node)
        try:
            schema = _compiled(node)
        except ValueError:
            schema = _compiled(compilable(node, invalid))
    except (ValueError, TypeError, RecursionError, TooComplex) as error:
        cause = str(error).partition("\n")[0]
        fault = "too complex" if isinstance(error, TooComplex) else "invalid"
        _warn(f"The schema of tool {name!r} is {fault}, so its calls are not validated: {cause}")
        fields = _descriptions(given)
        return Schema({"type": "object", "properties": fields, "additionalProperties": True}, {})
    if invalid:
        _warn(f"The schema of tool {name!r} is invalid in part. Not checked: {', '.join(invalid)}.")
    if lost:
        _warn(f"Tool {name!r} refers to {lost[0]}, which is not fetched: any value fits there.")
    return schema


def _compiled(node: Json) -> Schema:
    schema = Schema(node, node.get("$defs", {}))
    schema.fits({})
    return schema


def _closed(root: Json) -> Json:
    node: Json = closed(root)
    if not {"$ref", "anyOf", "oneOf", "allOf"} & node.keys():
        node.setdefault("additionalProperties", False)  # It may have no properties at all.
    return node


def _boxed(node: Json) -> Schema:
    value = {key: each for key, each in node.items() if key != "$defs"}
    definitions = {"$defs": node["$defs"]} if "$defs" in node else {}
    box = {"type": "object", "properties": {BOX: value}, "required": [BOX]}
    return _compiled(box | definitions)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)


def _descriptions(given: Any) -> Json:
    """Save from a broken schema what the model still has to be told."""
    fields = given.get("properties") if isinstance(given, Mapping) else None
    return {
        str(key): {"description": str(field.get("description", ""))} if type(field) is dict else {}
        for key, field in (fields.items() if isinstance(fields, Mapping) else ())
    }
