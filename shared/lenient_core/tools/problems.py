"""Says what is wrong with arguments, in words that a small model can act on."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from lenient_core.events import Reason
from lenient_core.tools.fit import Fit, parts
from lenient_core.tools.schema import Schema, type_of

_MOST_PROBLEMS, _MOST_RANKED = 5, 500
_ARTICLES = {"integer": "an integer", "array": "an array", "object": "an object", "null": "null"}
_RANK: tuple[Reason, ...] = ("forbidden_key", "missing_argument", "invalid_arguments")

Problem = tuple[Reason, str]


def problem_with(args: Any, schema: Schema) -> Problem:
    """Describe arguments that do not fit, under the gravest reason that applies."""
    problems = list(dict.fromkeys(islice(_problems(args, schema, "", Fit()), _MOST_RANKED)))
    problems = problems or [("invalid_arguments", "The arguments do not fit the schema.")]
    problems.sort(key=lambda problem: _RANK.index(problem[0]))
    return problems[0][0], " ".join(text for _, text in problems[:_MOST_PROBLEMS])


def problem_with_key(label: str, holder: Schema) -> Problem:
    allowed = ", ".join(holder.properties) or "none"
    return "forbidden_key", f"`{label}` does not exist (allowed: {allowed})."


def wanted(schema: Schema) -> str:
    return " or ".join(dict.fromkeys(map(_wanted_by_branch, schema.branches))) or "left out"


def _problems(value: Any, schema: Schema, path: str, fits: Fit) -> Iterator[Problem]:
    if fits(value, schema) or ("default" in schema.node and schema.accepts(value)):
        return
    near = closest(value, schema, fits)
    label = f"`{path}`" if path else "The arguments"
    if near and (found := list(_inside(value, near, path, fits))):
        yield from found
    elif near and not near.choices:
        branch = schema if near.fits(value) else near
        for error in branch.validator.iter_errors(value):
            yield "invalid_arguments", f"{label}: {_shortened(error.message)}."
    else:
        came = json.dumps(value, ensure_ascii=False)
        yield "invalid_arguments", f"{label} must be {wanted(schema)}, not {_shortened(came)}."


def closest(value: Any, schema: Schema, fits: Fit) -> Schema | None:
    """Return the branch that the value was meant for."""
    near = [branch for branch in schema.branches if branch.allows(type_of(value))]
    if isinstance(value, dict) and len(near) > 1:
        return min(near, key=lambda branch: _distance(value, branch, fits))
    return next(iter(near), None)


def _distance(members: dict[str, Any], branch: Schema, fits: Fit) -> tuple[int, int]:
    missing = sum(key not in members for key in branch.required)
    others = 0 if branch.others else len(members.keys() - branch.properties.keys())
    misfits = sum(not fits(value, field) for _, value, field in parts(members, branch) if field)
    return missing + misfits + others * branch.is_closed, others


def _inside(value: Any, schema: Schema, path: str, fits: Fit) -> Iterator[Problem]:
    prefix = f"{path}." if path else ""
    for key in schema.required if isinstance(value, dict) else ():
        field = schema.properties.get(key)
        if key not in value and not (field and "default" in field.node):
            what = f" ({wanted(field)})" if field else ""
            yield "missing_argument", f"`{prefix}{key}`{what} is required."
    for key, item, field in parts(value, schema):
        if field:
            place = f"{path}[{key}]" if isinstance(value, list) else prefix + key
            yield from _problems(item, field, place, fits)
        elif schema.is_closed:
            yield problem_with_key(prefix + key[:80], schema)


def _wanted_by_branch(schema: Schema) -> str:
    if schema.choices:
        listed = ", ".join(json.dumps(choice, ensure_ascii=False) for choice in schema.choices[:30])
        return f"one of {listed}" if len(schema.choices) > 1 else listed
    if not schema.types:
        return "any value"
    (kind,) = schema.types
    if kind == "boolean":
        return "true or false"
    keys = f" with {', '.join(schema.properties)}" if schema.properties else ""
    return _ARTICLES.get(kind, f"a {kind}") + keys


def _shortened(text: str) -> str:
    return text if len(text) <= 160 else f"{text[:80]} ... {text[-70:]}"
