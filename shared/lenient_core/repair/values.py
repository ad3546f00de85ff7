"""Turns one value into the type that its schema wants. Nothing is invented, nothing rounded."""

import json
import math
from decimal import Decimal
from typing import Any

from lenient_core.parsing.raw import LIMITS, MAX_DEPTH, Spelled, Untyped
from lenient_core.parsing.tolerant_json import NUMBER, TooDeep, Unreadable, read_json
from lenient_core.repair.schema import Schema
from lenient_core.repair.words import squash

NULL_WORDS = ("null", "None")
_SCHEMA_WORDS = {"type", "description", "title", "enum", "default", "items", "properties", "value"}


def plain(value: Any, depth: int = 0) -> Any:
    """Return a deep copy made of JSON's own types."""
    kind = type(value)
    if kind is str or kind is int or kind is bool or value is None:
        return value
    if isinstance(value, dict | list | tuple):
        if depth >= MAX_DEPTH:
            raise TooDeep(LIMITS["too_deep"])
        if isinstance(value, dict):
            return {
                str(key): item if type(item) is str else plain(item, depth + 1)
                for key, item in value.items()
            }
        return [item if type(item) is str else plain(item, depth + 1) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, str):
        return str(value)
    raise Unreadable("A value is not a JSON value or a finite number.")


def typed(text: Untyped, schema: Schema) -> Any:
    """Give a tagged value the type that the schema wants; if none fits, leave it as text."""
    types, word = schema.types, text.strip()
    if word == "null" and "null" in types:
        return None
    if "string" in types and schema.fits(str(text)):
        return str(text)
    try:
        value, repairs = read_json(word)
        fits = schema.fits(plain(value)) or isinstance(value, dict | list)
    except Unreadable:
        return text
    # Text that needs repair is left for the repairer, which reports it. Templates write `True`.
    loose = repairs and (repairs != ["python_literal"] or not types)
    if not fits or loose or isinstance(value, str) or types == {"string"}:
        return text
    return value


def converted(value: Any, schema: Schema) -> tuple[Any, str] | None:
    """Return `value` as a branch of one type wants it, with the kind of repair."""
    if isinstance(value, str):
        same = [c for c in schema.choices if isinstance(c, str) and _loose(c) == _loose(value)]
        if len(same) == 1:
            return same[0], "enum_case"
        if "string" not in schema.types and (found := _from_text(value.strip(), schema.types)):
            return found
    elif "string" in schema.types and (found := _to_text(value)):
        return found
    if "array" in schema.types and _is_one_item(value, schema.item(0)):
        return [value], "to_array"
    return None


def is_schema_like(value: Any) -> bool:
    return isinstance(value, dict) and "type" in value and value.keys() <= _SCHEMA_WORDS


def _loose(text: str) -> str:
    # Signs can be all that differs (C, C++; A-, A+), so only words lose their separators.
    words = text.strip().replace("_", " ").replace("-", " ").split(" ")
    return squash(text) if all(word.isalpha() for word in words) else text.strip().casefold()


def _from_text(text: str, types: frozenset[str]) -> tuple[Any, str] | None:
    if "null" in types and text in NULL_WORDS:
        return None, "from_text"
    if "boolean" in types and text.lower() in ("true", "false"):
        return text.lower() == "true", "from_text"
    if types & {"integer", "number"} and len(text) < 300 and (digits := NUMBER.fullmatch(text)):
        if not digits.lastindex:
            return int(text), "from_text"
        number = float(text)
        if math.isfinite(number) and number.is_integer() and "number" not in types:
            exact = len(digits[2] or "") < 6 and Decimal(text) == int(number)
            return (int(number), "from_text") if exact else None
        if len(digits[2] or "") < 6 and Decimal(text) == Decimal(repr(number)):
            return number, "from_text"
    if ("array" in types and text[:1] == "[") or ("object" in types and text[:1] == "{"):
        try:
            value = read_json(text)[0]
            plain(value)
        except Unreadable:
            return None
        return value, "from_text"
    return None


def _to_text(value: Any) -> tuple[str, str] | None:
    if isinstance(value, Spelled):
        return value.spelling, "to_text"
    if type(value) is int:
        return str(value), "to_text"
    if isinstance(value, float) or (isinstance(value, dict) and value.keys() - _SCHEMA_WORDS):
        return json.dumps(value, ensure_ascii=False), "to_text_lossy"  # Its spelling is gone.
    return None


def _is_one_item(value: Any, item: Schema) -> bool:
    if isinstance(value, dict):
        return "object" in item.types and not is_schema_like(value)
    if not isinstance(value, str):
        return value is not None and not isinstance(value, list)
    text = value.strip()  # "a, b" might be one item or two, and "[a" is a broken array.
    return text not in ("", *NULL_WORDS) and text[0] != "[" and not {",", "\n"} & set(text)
