"""Turns one value into the type that its schema wants. Nothing is invented, nothing rounded."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from lenient_core.language import words
from lenient_core.syntax.lexing.json_values import plain
from lenient_core.syntax.lexing.tolerant_json import NUMBER, Unreadable, read_json
from lenient_core.syntax.raw import Spelled, Untyped
from lenient_core.tools.enums import choice_for
from lenient_core.tools.pointers import pointer
from lenient_core.tools.schema import TYPE_NAMES, Json, Schema

NULL_WORDS = ("null", "None")
_SCHEMA_WORDS = {"type", "description", "title", "enum", "default", "items", "properties", "value"}
_LIST_SIGNS = frozenset(",;\n，、；،和与及と")


def typed(text: Untyped, schema: Schema) -> Any:
    """Give a tagged value the type that the schema wants; if none fits, leave it as text."""
    types, word = schema.types, text.strip()
    if word == "null" and "null" in types:
        return None
    is_text = "string" in types and schema.fits(str(text))
    if is_text and not _may_be_container(word, types):
        return str(text)
    try:
        value, repairs = read_json(word)
        fits = schema.fits(plain(value))
    except Unreadable:
        return text
    if is_text:  # Under a choice of text or a list, a list that is written out is one.
        return value if fits else str(text)
    fits = fits or isinstance(value, dict | list)
    # Text that needs repair is left for the repairer, which reports it. Templates write `True`.
    loose = repairs and (repairs != ["python_literal"] or not types)
    if not fits or loose or isinstance(value, str) or types == {"string"}:
        return text
    return value


def converted(value: Any, schema: Schema, *, may_guess: bool = False) -> tuple[Any, str] | None:
    """Return `value` as a branch of one type wants it, with the kind of repair."""
    if isinstance(value, str):
        if schema.choices and (choice := choice_for(value, schema.choices)) is not None:
            return choice, "enum_case"
        if "string" not in schema.types and (found := _from_text(value.strip(), schema.types)):
            return found
    elif schema.types == {"boolean"} and type(value) is int and value in (0, 1):
        return bool(value), "to_boolean"
    elif "string" in schema.types and isinstance(value, Spelled):
        return value.spelling, "to_text"
    elif "string" in schema.types and type(value) is int:
        # Not a float that a client has parsed: 3.1 may have been 3.10.
        return str(value), "to_text"
    if "array" in schema.types and _is_one_item(value, schema.item(0), may_guess=may_guess):
        return [value], "to_array"
    return None


def whole_number(value: Any, schema: Schema) -> int | None:
    """Return `120.0` as 120 where only an integer will do. JSON Schema takes both; tools do not."""
    if not isinstance(value, float) or "integer" not in schema.types:
        return None
    is_exact = value.is_integer() and abs(value) <= 2**53
    return int(value) if is_exact and "number" not in schema.types else None


def is_storable(number: int) -> bool:
    """Checkpoints hold integers of 64 bits."""
    return -(2**63) <= number < 2**64


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each scalar in a value, with its place."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, pointer(path, key))
    else:
        yield path, value


def has_odd_number(value: Json | list[Any]) -> bool:
    """Whether any number is a whole float or a huge integer. It is quicker than `leaves`."""
    for item in value.values() if isinstance(value, dict) else value:
        kind = type(item)
        if (
            (kind is float and item.is_integer())
            or (kind is int and not is_storable(item))
            or (kind in (dict, list) and has_odd_number(item))
        ):
            return True
    return False


def json_text(value: Any, field: Schema, key: str, siblings: Json) -> str | None:
    """Return an object or a list as text, if that text is meant to be JSON and not, say, a path."""
    if not isinstance(value, dict | list) or field.types - {"null"} != {"string"}:
        return None
    if is_schema_like(value) or box_key(value, field, key) or any(inexact_numbers(value)):
        return None
    about = [field.node.get(word, "") for word in ("description", "format", "contentMediaType")]
    for_json_file = key in words.FILE_CONTENTS and any(
        isinstance(other, str) and other.endswith(".json") for other in siblings.values()
    )
    is_file_name = words.FILE_NAMES.intersection(words.split(key))
    if for_json_file or ("json" in words.split(f"{key} {about}") and not is_file_name):
        return json.dumps(value, ensure_ascii=False)
    return None


def box_key(value: Any, schema: Schema, name: str | None) -> str | None:
    """Return the key under which a value is boxed, if all else in the box repeats the schema.

    `{"type": "integer", "value": 5}` is 5, but `{"type": "cents", "value": 5}` is not.
    """
    if not isinstance(value, dict):
        return None
    if len(value) == 1 and (key := next(iter(value))) in ("value", name):
        return str(key)
    if "value" not in value or str(value.get("type")).lower() not in TYPE_NAMES:
        return None
    rest = value.keys() - {"type", "value"}
    return "value" if all(k in schema.node and value[k] == schema.node[k] for k in rest) else None


def is_blank(value: Any, field: Schema) -> bool:
    """Whether an optional value says "nothing" in a way that its schema does not allow."""
    if isinstance(value, str) and not value.strip():
        takes_text = any("string" in b.types and not b.choices for b in field.branches)
        if takes_text and not isinstance(value, Untyped):
            return False  # There it may mean "clear this".
    elif isinstance(value, str):
        if value.strip() not in NULL_WORDS or "null" in field.types:
            return False
    elif value is not None:
        return False
    enum_word = any(branch.choices and converted(value, branch) for branch in field.branches)
    return not enum_word and not field.fits(plain(value))


def is_schema_like(value: Any) -> bool:
    return isinstance(value, dict) and "type" in value and value.keys() <= _SCHEMA_WORDS


def inexact_numbers(value: Json | list[Any]) -> Iterator[tuple[str, Spelled]]:
    """Yield the place of each number that was written with more digits than a float holds."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if type(item) is Spelled and not _holds(item, item.spelling):
            yield pointer("", key), item
        elif isinstance(item, dict | list):
            yield from ((pointer("", key) + path, each) for path, each in inexact_numbers(item))


def _holds(number: float, spelling: str) -> bool:
    """Whether the float, printed to as many digits as were written, gives them back."""
    if len(spelling) < 16 and "e" not in spelling.lower():
        return True
    try:
        written = Decimal(spelling)
    except InvalidOperation:
        return False
    digits = len(written.as_tuple().digits)
    return written in (Decimal(repr(number)), Decimal(f"{number:.{digits - 1}e}"))


def _from_text(text: str, types: frozenset[str]) -> tuple[Any, str] | None:
    if "null" in types and text in NULL_WORDS:
        return None, "from_text"
    if "boolean" in types and text.lower() in ("true", "false"):
        return text.lower() == "true", "from_text"
    if types & {"integer", "number"} and (number := _number(text, types)) is not None:
        return number, "from_text"
    if _may_be_container(text, types):
        with suppress(Unreadable):
            plain(value := read_json(text)[0])  # It refuses what is too deep.
            return value, "from_text"
    return None


def _may_be_container(text: str, types: frozenset[str]) -> bool:
    return ("array" in types and text[:1] == "[") or ("object" in types and text[:1] == "{")


def _number(text: str, types: frozenset[str]) -> float | None:
    if len(text) >= 300 or not (digits := NUMBER.fullmatch(text)):
        return None
    if not digits.lastindex:
        return int(text) if is_storable(int(text)) else None
    if not math.isfinite(number := float(text)):
        return None
    if number.is_integer() and "number" not in types:
        is_exact = len(digits[2] or "") < 6 and Decimal(text) == int(number)
        return int(number) if is_exact and is_storable(int(number)) else None
    return number if _holds(number, text) else None


def _is_one_item(value: Any, item: Schema, *, may_guess: bool) -> bool:
    if isinstance(value, dict):
        return "object" in item.types and not is_schema_like(value)
    if not isinstance(value, str):
        return value is not None and not isinstance(value, list)
    text = value.strip()
    if text.startswith("{") and item.types == {"object"}:
        return True  # It is read as an item next.
    # "a, b" might be one item or two, and "[a" or "<item>a" is a list that could not be read.
    is_list = text.startswith(("[", "<item>")) or not _LIST_SIGNS.isdisjoint(text)
    if is_list or text in ("", *NULL_WORDS):
        return False
    _, *others = text.split()  # Whether several words are one item is a guess.
    return not others or (may_guess and all(map(_may_be_part_of_a_name, others[:-1])))


def _may_be_part_of_a_name(word: str) -> bool:
    return any(map(str.isalnum, word)) and word.casefold() not in words.CONJUNCTIONS
