"""A tool or a call that would take seconds is refused, or handed on with fewer checks."""

import json

import pytest

from lenient_core import Catalog, parse
from lenient_core.language import words
from lenient_core.tools import arguments
from tests.helpers import called, reasons, sentinel, tool

ADD = tool("add", a="integer")
LONG_NAMES = {unit: unit * (50_000 // len(unit)) for unit in ("a", "a_", "a.", "a-", "aB")}
ROWS = tool("save", rows={"type": "array", "items": {"properties": {"id": {"type": "integer"}}}})


@pytest.mark.parametrize("unit", LONG_NAMES)
def test_a_long_name_in_a_reply_is_an_unknown_tool(unit):
    (rejection,) = parse(sentinel(LONG_NAMES[unit], a=1), Catalog([ADD])).rejected
    assert rejection.reason == "unknown_tool"
    assert len(rejection.message) < 300


@pytest.mark.parametrize("unit", LONG_NAMES)
def test_a_tool_with_a_long_name_is_called_as_it_is_spelt(unit):
    name = LONG_NAMES[unit]
    catalog = Catalog([ADD, tool(name, a="integer")])
    assert called(parse(sentinel(name, a="1"), catalog)) == [(name, {"a": 1})]
    assert called(parse(sentinel("Add", a=1), catalog)) == [("add", {"a": 1})]
    assert reasons(parse(sentinel(name.upper(), a=1), catalog)) == ["unknown_tool"]


def test_a_long_word_is_its_own_stem():
    assert words.stem(word := "a" * 50_000 + "s") == word


def doubling(times, twice):
    definitions = {"d0": {"type": "integer"}}
    for level in range(times):
        definitions[f"d{level + 1}"] = twice({"$ref": f"#/$defs/d{level}"})
    schema = {"properties": {"x": {"$ref": f"#/$defs/d{times}"}}, "$defs": definitions}
    return {"name": "f", "parameters": schema}


@pytest.mark.parametrize(
    "twice",
    [
        lambda part: {"allOf": [part, part]},
        lambda part: {"anyOf": [part, part]},
        lambda part: part | {"if": part},
        lambda part: {"allOf": [{"properties": {"x": part}}] * 2},
    ],
    ids=["allOf", "anyOf", "if", "properties"],
)
def test_a_schema_that_keeps_doubling_is_not_validated(twice):
    with pytest.warns(UserWarning, match="too complex"):
        catalog = Catalog([doubling(22, twice)])
    assert called(parse(sentinel("f", x="one"), catalog)) == [("f", {"x": "one"})]


@pytest.mark.parametrize(
    "spec",
    [
        doubling(10, lambda part: {"allOf": [part, part]}),
        tool("f", x={"allOf": [{"type": "integer"}] * 2000}),
        tool("f", x={"allOf": [{"anyOf": [{"type": "integer"}, {"type": "null"}]}] * 30}),
    ],
    ids=["doubled", "long", "unions"],
)
def test_a_large_schema_within_the_limit_is_used(spec):
    catalog = Catalog([spec])
    assert called(parse(sentinel("f", x="1"), catalog)) == [("f", {"x": 1})]
    assert reasons(parse(sentinel("f", x="one"), catalog)) == ["invalid_arguments"]


@pytest.mark.parametrize(
    ("pattern", "text", "rejected"),
    [
        ("^(a+)+$", "a" * 50_000 + "!", ["invalid_arguments"]),
        (r"^(?!\.)\S+@\S+$", "ada@example.com", []),
        (r"^(?!\.)\S+@\S+$", ".ada@example.com", ["invalid_arguments"]),
        (r"^(a|a)*(?=b)\1$", "a" * 40, []),
        ("(?=.*x)(?=.*y).*z", "a" * 100_000, []),
    ],
    ids=["linear", "lookahead-fits", "lookahead-fails", "too-many-steps", "too-long"],
)
def test_a_pattern_is_checked_unless_it_backtracks_too_far(pattern, text, rejected):
    catalog = Catalog([tool("f", x={"type": "array", "items": {"pattern": pattern}})])
    assert reasons(parse(sentinel("f", x=[text] * 20), catalog)) == rejected


def test_twenty_thousand_rows_are_repaired():
    reply = parse(sentinel("save", rows=[{"id": str(n)} for n in range(20_000)]), Catalog([ROWS]))
    assert called(reply) == [("save", {"rows": [{"id": n} for n in range(20_000)]})]


def test_rows_past_the_limit_of_repair_are_named(monkeypatch):
    monkeypatch.setattr(arguments, "MAX_REPAIRED", 100)
    reply = parse(sentinel("save", rows=[{"id": str(n)} for n in range(100)]), Catalog([ROWS]))
    assert reasons(reply) == ["invalid_arguments"]
    assert reply.rejected[0].message.startswith("`rows[49].id` must be an integer")


def test_thousands_of_unknown_keys_are_not_renamed():
    catalog = Catalog([tool("f", [], **{f"key_{n}": "integer" for n in range(200)})])
    args = {f"Key-{n}": n for n in range(5000)}
    assert called(parse(sentinel("f", **args), catalog)) == [("f", args)]


def test_a_catalog_knows_its_size():
    assert Catalog([]).size == 0
    assert len(json.dumps(ROWS)) / 2 < Catalog([ROWS]).size < Catalog([ROWS, ADD]).size
