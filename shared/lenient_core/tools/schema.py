"""Normalises the JSON Schemas that users bring, and tells repair what each part allows."""

from collections.abc import Callable, Container, Iterator, Mapping
from functools import cached_property
from itertools import islice, product
from typing import Any, NoReturn
from urllib.parse import unquote

import jsonschema_rs

from lenient_core.tools.patterns import BACKTRACKING, Pattern
from lenient_core.tools.pointers import value_at

Json = dict[str, Any]

TYPE_NAMES = {
    **{n: n for n in ("string", "integer", "number", "boolean", "array", "object", "null")},
    "str": "string",
    "int": "integer",
    "float": "number",
    "double": "number",
    "bool": "boolean",
    "list": "array",
    "tuple": "array",
    "dict": "object",
    "none": "null",
}
_ONE = ("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames")
_MANY = ("anyOf", "oneOf", "allOf", "prefixItems", "items")
_NAMED = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_DROPPED = ("$schema", "$id", "id", "$defs", "definitions", "$anchor", "$dynamicRef", "nullable")
_ON_WHOLE_VALUES = {
    *("enum", "const", "uniqueItems", "contains", "not", "if", "anyOf", "oneOf"),
    *("dependentSchemas", "patternProperties", "unevaluatedProperties", "unevaluatedItems"),
}
_COMPOSING = ("$defs", "$ref", "allOf", "anyOf", "oneOf")
_MOST_BRANCHES = 64


def map_children(node: Json, change: Callable[[Any], Any]) -> Json:
    """Return a copy of a schema with `change` applied to each schema directly inside it."""
    copy = dict(node)
    for key, value in node.items():
        if key in _NAMED and isinstance(value, Mapping):
            copy[key] = {name: change(child) for name, child in value.items()}
        elif key in _MANY and isinstance(value, list | tuple):
            copy[key] = [change(child) for child in value]
        elif key in (*_ONE, "unevaluatedProperties") and isinstance(value, Mapping):
            copy[key] = change(value)
    return copy


def children(node: Json, keywords: Container[str]) -> list[Any]:
    """Return the schemas that stand directly under these keywords."""
    found: list[Any] = []
    map_children({key: value for key, value in node.items() if key in keywords}, found.append)
    return found


def descendants(node: Any) -> Iterator[Json]:
    """Yield a schema, and all that are inside it."""
    if isinstance(node, dict):
        yield node
        for child in children(node, node):
            yield from descendants(child)


def regular(root: Json) -> tuple[Json, list[str]]:
    """Return the schema in one draft, with every reference in `$defs`; and the ones not found."""
    names: dict[str, str] = {}
    definitions: Json = {}
    lost: list[str] = []

    def visit(node: Any) -> Any:
        if not isinstance(node, Mapping):
            is_type_name = isinstance(node, str) and node in TYPE_NAMES
            return {"type": TYPE_NAMES[node]} if is_type_name else node
        copy = map_children(_tidied(dict(node)), visit)
        reference = copy.pop("$ref", None)
        if isinstance(reference, str):
            is_local = reference == "#" or reference.startswith("#/")
            target = value_at(root, unquote(reference)[1:]) if is_local else None
            if target is None:
                lost.append(reference)
                return copy
            if reference not in names:
                label = "".join(filter(str.isalnum, reference.rpartition("/")[2])) or "Root"
                taken = label in names.values() or not label.isascii()
                names[reference] = f"Type{len(names)}" if taken else label
                definitions[names[reference]] = visit(target)
            copy["$ref"] = f"#/$defs/{names[reference]}"
        return copy

    schema = visit(root)
    return ({**schema, "$defs": definitions} if definitions else schema), lost


def compilable(node: Any, invalid: list[str]) -> Any:
    """Return a regular schema without the keywords that do not compile, and name those."""
    if not isinstance(node, dict):
        return node
    copy = map_children(node, lambda child: compilable(child, invalid))
    for key, value in map_children(node, lambda _: True).items():
        try:
            _compile({} if key == "$ref" else {key: value}, {})
        except (ValueError, TypeError):
            invalid.append(f"{key} {value!r}")
            del copy[key]
            if key == "patternProperties":  # The keys that it allowed must stay allowed.
                copy["additionalProperties"] = True
    return copy


def closed(node: Any) -> Any:
    """Return the schema with undeclared keys forbidden wherever it is silent about them."""
    if not isinstance(node, Mapping) or len(node.get("allOf", ())) > 1:
        return node
    copy = map_children(dict(node), closed)
    copy |= {key: node[key] for key in ("not", "if", "then", "else") if key in node}
    composed = {"anyOf", "oneOf", "allOf", "$ref"} & node.keys()
    if "properties" in node and composed:
        return copy | {key: node[key] for key in composed}
    if node.get("properties"):
        copy.setdefault("additionalProperties", False)
    return copy


def _with_defaults(node: Any) -> Any:
    """Return the schema with each `default` allowed, and implied where it is left out."""
    if not isinstance(node, dict):
        return node
    copy = map_children(node, _with_defaults)
    if fields := node.get("required") and node.get("properties"):
        usual = {key for key, field in fields.items() if type(field) is dict and "default" in field}
        copy["required"] = [key for key in node["required"] if key not in usual]
    return {"anyOf": [{"const": node["default"]}, copy]} if "default" in node else copy


def _tidied(node: Json) -> Json:
    tidy = {key: value for key, value in node.items() if key not in _DROPPED and value is not None}
    tidy |= {key: None for key in ("const", "default") if node.get(key, 0) is None}
    if types := _types(tidy.pop("type", []), nullable=bool(node.get("nullable"))):
        tidy["type"] = types[0] if len(types) == 1 else types
    if isinstance(tidy.get("required"), bool):
        del tidy["required"]
    if required := [*tidy.get("required", ()), *_flagged_as_required(tidy.get("properties"))]:
        tidy["required"] = list(dict.fromkeys(required))
    return _from_draft_4(tidy)


def _from_draft_4(node: Json) -> Json:
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node.pop("items")
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(flag), bool) and node.pop(flag) and bound in node:
            node[flag] = node.pop(bound)
    return node


def _types(given: Any, *, nullable: bool) -> list[str]:
    types = [str(t).lower() for t in (given if isinstance(given, list | tuple) else [given])]
    if not types or "any" in types:
        return []
    return list(dict.fromkeys([TYPE_NAMES.get(t, t) for t in types] + ["null"] * nullable))


def _flagged_as_required(fields: Any) -> list[str]:
    listed = fields.items() if isinstance(fields, Mapping) else ()
    return [key for key, each in listed if isinstance(each, dict) and each.get("required") is True]


def _compile(node: Json, definitions: Json) -> Any:
    return jsonschema_rs.Draft202012Validator(
        node | {"$defs": definitions},
        validate_formats=False,
        retriever=_never_fetch,
        pattern_options=BACKTRACKING,
        keywords={"pattern": Pattern},
    )


def _never_fetch(uri: str) -> NoReturn:
    raise ValueError(f"{uri} is outside the schema")


def type_of(value: Any) -> str:
    for kind in (dict, list, str, bool, int, float):
        if isinstance(value, kind):
            return TYPE_NAMES[kind.__name__]
    return "null"


class Schema:
    """One node of a regular schema. All but the root are compiled on first use."""

    def __init__(self, node: Any, definitions: Json, met: dict[int, Any] | None = None) -> None:
        self.node: Json = node if isinstance(node, dict) else {} if node else {"not": {}}
        self.definitions = definitions
        self._met: dict[int, Schema] = {} if met is None else met

    @property
    def is_closed(self) -> bool:
        return self.node.get("additionalProperties") is False

    @cached_property
    def validator(self) -> Any:
        return _compile(self.node, self.definitions)

    @cached_property
    def strict_validator(self) -> Any:
        """Also refuses keys that the schema does not declare."""
        definitions = {name: closed(node) for name, node in self.definitions.items()}
        return _compile(closed(self.node), definitions)

    def fits(self, value: Any) -> bool:
        return bool(self.validator.is_valid(value))

    def accepts(self, value: Any) -> bool:
        """Whether it fits, or would but for defaults that the schema's author has not allowed."""
        return self.fits(value) or bool(self._validator_with_defaults.is_valid(value))

    @cached_property
    def _validator_with_defaults(self) -> Any:
        definitions = {name: _with_defaults(node) for name, node in self.definitions.items()}
        return _compile(_with_defaults(self.node), definitions)

    @cached_property
    def branches(self) -> list["Schema"]:
        """The alternatives, each with its references followed and one type at most."""
        nodes = self._alternatives(self.node, frozenset())
        return [self] if nodes == [self.node] else [*map(self._part, nodes)]

    @cached_property
    def outline(self) -> "Schema | None":
        """A branch with any value allowed inside it; None if it judges its values together."""
        if _ON_WHOLE_VALUES & self.node.keys():
            return None
        node = map_children(self.node, lambda child: child is not False)
        node["propertyNames"] = self.node.get("propertyNames", True)
        return Schema(node, self.definitions)

    @cached_property
    def types(self) -> frozenset[str]:
        """The types that may fit; empty if the schema does not say."""
        types = [branch._own_types() for branch in self.branches]
        return frozenset().union(*types) if all(types) else frozenset()

    def allows(self, kind: str) -> bool:
        """Whether a value of this type may fit. An integer is a number too."""
        return (
            not self.types or kind in self.types or (kind == "integer" and "number" in self.types)
        )

    @cached_property
    def properties(self) -> dict[str, "Schema"]:
        merged: dict[str, list[Any]] = {}
        for branch in self.branches:
            for key, node in branch.node.get("properties", {}).items():
                merged.setdefault(key, []).append(node)
        return {
            key: self._part(nodes[0] if len(nodes) == 1 else {"anyOf": nodes})
            for key, nodes in merged.items()
        }

    @cached_property
    def required(self) -> list[str]:
        lists = [b.node.get("required", []) for b in self.branches if b.types != {"null"}]
        return [key for key in lists[0] if all(key in other for other in lists)] if lists else []

    @cached_property
    def others(self) -> "Schema | None":
        """The schema for undeclared keys, where the schema invites them."""
        node = self.node.get("additionalProperties", not self.properties)
        if "patternProperties" in self.node:
            node = True
        return None if node is False else self._part(node)

    def item(self, index: int) -> "Schema":
        first = self.node.get("prefixItems", ())
        return self._part(first[index] if index < len(first) else self.node.get("items", True))

    @property
    def choices(self) -> list[Any]:
        return [self.node["const"]] if "const" in self.node else self.node.get("enum", [])

    def _part(self, node: Any) -> "Schema":
        """One object for a node however it is reached, so that recursion comes back to it."""
        if id(node) not in self._met:
            self._met[id(node)] = Schema(node, self.definitions, self._met)
        return self._met[id(node)]

    def _own_types(self) -> set[str]:
        if "type" in self.node:
            return {self.node["type"]}
        if "properties" in self.node:
            return {"object"}
        return {"array"} if "items" in self.node else set(map(type_of, self.choices))

    def _alternatives(self, node: Any, seen: frozenset[str]) -> list[Json]:
        """Multiply out a node's reference, its `allOf`, its unions and its types."""
        if not isinstance(node, dict):
            return [{}] if node else []
        factors = []
        if name := node.get("$ref", "").rpartition("/")[2]:
            target = name not in seen and self.definitions[name]
            factors.append(self._alternatives(target, seen | {name}))
        factors += [self._alternatives(part, seen) for part in node.get("allOf", ())]
        for union in filter(None, map(node.get, ("anyOf", "oneOf"))):
            options = (each for option in union for each in self._alternatives(option, seen))
            factors.append([*islice(options, _MOST_BRANCHES)])
        rest = {key: value for key, value in node.items() if key not in _COMPOSING}
        types = rest.get("type")
        factors.append([rest | {"type": t} for t in types] if isinstance(types, list) else [rest])
        return [*map(_merged, islice(product(*factors), _MOST_BRANCHES))]


def _merged(nodes: tuple[Json, ...]) -> Json:
    """Where two have one keyword, the first wins. Properties and required keys add up."""
    nodes = nodes[::-1]
    merged = {key: value for node in nodes for key, value in node.items()}
    if "properties" in merged:
        merged["properties"] = {k: v for n in nodes for k, v in n.get("properties", {}).items()}
    if "required" in merged:
        merged["required"] = [*dict.fromkeys(key for n in nodes for key in n.get("required", ()))]
    return merged
