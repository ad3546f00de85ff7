import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lenient_core import Catalog
from lenient_core.prompt.listing import describe
from lenient_core.tools.catalog import tools_of


def listing(properties, **rest):
    schema = {"properties": properties, "required": list(properties), **rest}
    text = describe(tools_of(Catalog([{"name": "f", "parameters": schema}]))["f"], "f")
    assert len(text) <= 2 * len(json.dumps(schema, separators=(",", ":"))) + 2000
    return text.splitlines()


def ref(label):
    return {"$ref": f"#/$defs/{label}"}


def test_constants_and_items_keep_their_descriptions():
    options = [{"const": "s", "description": "Keeps a copy"}, {"const": "h", "title": "For good"}]
    mode = {"type": "string", "description": "How", "oneOf": options}
    ids = {"type": "array", "items": {"type": "integer", "description": "A row", "minimum": 1}}
    assert listing({"mode": mode, "ids": ids}) == [
        'f(mode: "s" | "h", ids: [integer, ...])',
        "  mode: How",
        '  mode "s": Keeps a copy',
        '  mode "h": For good',
        "  ids[]: A row (minimum 1)",
    ]


def test_a_small_type_is_spelt_out_wherever_it_is_used():
    definitions = {"$defs": {"Unit": {"enum": ["m", "ft"]}}}
    assert listing({"a": ref("Unit"), "b": ref("Unit")}, **definitions) == [
        'f(a: "m" | "ft", b: "m" | "ft")'
    ]


def test_a_recursive_type_is_named():
    node = {"properties": {"n": {"type": "integer", "description": "Size"}, "next": ref("Node")}}
    assert listing({"head": ref("Node")}, **{"$defs": {"Node": node}}) == [
        "f(head: Node)",
        "  type Node = {n?: integer, next?: Node}",
        "  Node.n: Size",
    ]


@pytest.mark.parametrize("cyclic", [True, False])
def test_types_that_refer_to_each_other_are_each_written_once(cyclic):
    definitions = {
        f"T{n}": {
            "description": f"Type number {n}.",
            "properties": {f"k{m}": ref(f"T{m}") for m in range(0 if cyclic else n + 1, 14)},
        }
        for n in range(14)
    }
    text = "\n".join(listing({"x": ref("T0")}, **{"$defs": definitions}))
    assert [text.count(f"Type number {n}.") for n in range(13)] == [1] * 13


def test_a_long_path_is_not_repeated_for_every_field():
    fields = {f"k{n}": {"minimum": n} for n in range(200)}
    assert "  k199: (minimum 199)" in listing({"x" * 500: {"properties": fields}})


LEAVES = st.sampled_from(
    [{}, {"type": "string", "description": "d" * 90}, {"enum": [1, 2]}, *map(ref, "ABC")]
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.builds(lambda item: {"items": item}, inner),
        st.builds(lambda fields: {"properties": fields}, st.dictionaries(st.text("abc"), inner)),
        st.dictionaries(st.sampled_from(["anyOf", "allOf"]), st.lists(inner, min_size=1)),
    ),
    max_leaves=20,
)


@given(SCHEMAS, st.fixed_dictionaries(dict.fromkeys("ABC", SCHEMAS)))
def test_any_listing_is_at_most_twice_its_schema(schema, fields):
    definitions = {label: {"properties": {"v": node}} for label, node in fields.items()}
    assert listing({"x": schema}, **{"$defs": definitions})[0].startswith("f(x: ")
