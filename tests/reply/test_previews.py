import json
from itertools import pairwise

import pytest

from lenient_core import Catalog, Options, StreamParser, parse
from lenient_core.coercers import chain, nest, rename
from lenient_core.reply.reading import Context, Reading
from tests.helpers import pieces, sentinel, tool
from tests.reply.test_properties import CATALOG, WRITERS, write

ON = Options(previews=True)
TEXT = 'First "line" <b> é 😀 \\ {x}\nand the second line, which is a good deal longer.'
ARGS = {"count": 1234, "text": TEXT, "data": {"rows": ["one", "two"], "n": 25}, "on": True}


def events_of(text, size=1, catalog=CATALOG, options=ON):
    parser = StreamParser(catalog, options=options)
    early = [event for piece in pieces(text, size) for event in parser.feed(piece)]
    return early, parser.finish(), parser.reply


def previews(events):
    return [event for event in events if event.type == "preview"]


def grows(old, new):
    if isinstance(old, dict):
        return all(key in new and grows(item, new[key]) for key, item in old.items())
    if isinstance(old, list):
        return len(old) <= len(new) and all(map(grows, old, new))
    return new.startswith(old) if isinstance(old, str) else old == new


def assert_only_grow(shown, final):
    assert shown[-1].args == final
    assert all(grows(old.args, new.args) for old, new in pairwise(shown))


@pytest.mark.parametrize("dialect", WRITERS)
@pytest.mark.parametrize("size", [1, 7])
def test_previews_grow_into_the_call(dialect, size):
    text = "I will save it.\n" + write(dialect, ARGS)
    early, late, reply = events_of(text, size)
    assert reply == parse(text, CATALOG)
    assert {(each.index, each.name) for each in previews(early + late)} == {(0, "save")}
    assert_only_grow(previews(early + late), ARGS)
    assert len({each.args.get("text") for each in previews(early)}) > 5
    assert "discard" not in [event.type for event in early + late]


def test_there_are_none_by_default():
    early, late, _ = events_of(sentinel("save", text=TEXT), options=Options())
    assert [event.type for event in early + late] == ["call"]


@pytest.mark.parametrize("joined", ["{}\nAnd:\n{}", "{}{}"])
def test_each_call_has_its_index(joined):
    early, _, _ = events_of(joined.format(sentinel("add", a=1), sentinel("save", text=TEXT)))
    last = {each.index: (each.name, each.args) for each in previews(early)}
    assert last == {0: ("add", {"a": 1}), 1: ("save", {"text": TEXT})}


def test_names_keys_and_types_are_repaired_from_the_start():
    catalog = Catalog([tool("write_file", line_count="integer", content="string", path="string")])
    text = sentinel("functions.writeFile", lineCount="12", Content=TEXT, path="a")
    early, _, reply = events_of(text, catalog=catalog)
    assert {each.name for each in previews(early)} == {"write_file"}
    assert_only_grow(previews(early), reply.calls[0].args)
    partial = [each.args for each in previews(early) if "path" not in each.args]
    assert len({args.get("content") for args in partial if args.get("line_count") == 12}) > 10


def test_a_coercer_reshapes_the_part():
    catalog = Catalog([tool("draw", kind="string", spec="object")])
    coercer = chain(rename(type="kind"), nest("spec", keep=["kind"]))
    options = Options(previews=True, coercers={"draw": coercer})
    early, _, reply = events_of(sentinel("draw", type="note", body=TEXT), 1, catalog, options)
    assert_only_grow(previews(early), reply.calls[0].args)
    assert len({each.args.get("spec", {}).get("body") for each in previews(early)}) > 10


@pytest.mark.parametrize(
    "text",
    [
        sentinel("save", text=TEXT)[:-30],
        sentinel("save", text=TEXT, count="many"),
        f"Here:\n{sentinel('save', text=TEXT)}\nShall I run it?",
        f"{sentinel('save', text=TEXT)}</think>No.",
    ],
)
def test_previews_of_a_call_that_is_not_made_are_withdrawn(text):
    early, late, reply = events_of(text)
    kinds = [event.type for event in early + late if event.type in ("preview", "discard")]
    assert (kinds[0], kinds[-1], kinds.count("discard"), reply.calls) == (
        "preview",
        "discard",
        1,
        [],
    )


@pytest.mark.parametrize(
    "text",
    [
        f"<think>{sentinel('save', text=TEXT)} no</think>",
        f"> {sentinel('add', a=1)}",
        sentinel("x"),
    ],
)
def test_drafts_quotations_and_unknown_tools_have_none(text):
    early, late, _ = events_of(text)
    assert previews(early + late) == []


def test_fragments_of_a_native_call():
    reading = Reading(CATALOG, ON, Context())
    shown = reading.preview_native(3, "Save", "")
    for piece in pieces(json.dumps(ARGS), 2):
        shown += reading.preview_native(3, "", piece)
    assert (shown[0].index, shown[0].name, shown[0].args, reading.previewed) == (
        0,
        "save",
        {},
        True,
    )
    assert all(grows(old.args, new.args) for old, new in pairwise(shown))
    assert shown[-1].args["text"] == TEXT


def test_a_bare_answer_grows_as_the_arguments_of_its_schema():
    reading = Reading(CATALOG, ON, Context(only_tool="save"))
    text = f"Here it is:\n```json\n{json.dumps(ARGS)}\n```"
    early = [event for piece in pieces(text, 2) for event in reading.feed(piece)]
    reading.finish(truncated=False)
    assert len(previews(early)) > 10
    assert_only_grow(previews([*early, *reading.conclude().previews]), ARGS)


def test_the_previews_of_a_long_call_add_up_to_a_multiple_of_its_size():
    early, _, _ = events_of(sentinel("save", text="word " * 20_000), 50)
    assert 10 < sum(len(each.args.get("text", "")) for each in previews(early)) / 100_000 < 40


def test_many_small_values_are_previewed_less_often():
    args = {"data": {"rows": [{"id": n, "on": True} for n in range(1000)]}}
    early, late, _ = events_of(sentinel("save", **args), 20)
    assert_only_grow(previews(early + late), args)
    assert (
        1000
        < sum(len(each.args.get("data", {}).get("rows", ())) for each in previews(early))
        < 4000
    )
