import datetime

import pytest
from pydantic import BaseModel

from lenient_core import Catalog, Options
from lenient_core.api import Binding, Validator
from lenient_core.tools.catalog import tools_of
from tests.helpers import read, sentinel, tool


def outcome(name, args, *, closed, fields=("path",), hints=None, **options):
    spec = tool(name, **dict.fromkeys(fields, "string")) | {"annotations": hints}
    if closed:
        spec["function"]["parameters"]["additionalProperties"] = False
    reply = read(sentinel(name, **args), [spec], options=Options(**options))
    return next(((call.args, [r.kind for r in call.repairs]) for call in reply.calls), None)


EXTRA = {"path": "a", "dry_run": True}
KEPT, DROPPED = (EXTRA, ["unknown_key"]), ({"path": "a"}, ["dropped_key"])


@pytest.mark.parametrize(
    ("name", "settings", "wanted"),
    [
        ("wipe", {"closed": False}, KEPT),
        ("wipe", {"closed": True}, None),
        ("wipe", {"closed": True, "hints": {"readOnlyHint": True}}, None),
        ("wipe", {"closed": True, "hints": {"handoffHint": True}}, DROPPED),
        ("wipe", {"closed": True, "unknown_keys": "drop"}, DROPPED),
        ("wipe", {"closed": False, "unknown_keys": {"wipe": "reject"}}, None),
        ("wipe", {"closed": False, "unknown_keys": {"other": "reject"}}, KEPT),
        ("read_file", {"closed": True}, None),
    ],
)
def test_the_fate_of_an_unknown_key(name, settings, wanted):
    assert outcome(name, EXTRA, **settings) == wanted


def test_a_key_that_repeats_the_name_is_dropped():
    assert outcome("wipe", {"path": "a", "tool": "wipe"}, closed=True) == DROPPED


def test_the_only_key_goes_to_the_only_parameter():
    found = outcome("docs", {"question": "Why?"}, closed=True, fields=["input"])
    assert found == ({"input": "Why?"}, ["only_key"])


@pytest.mark.parametrize(
    "key", ["exclude", "not_about", "newer_than", "topic !=", "ohne", "不包括"]
)
def test_but_not_one_that_negates_or_compares(key):
    assert outcome("docs", {key: "cats"}, closed=True, fields=["input"]) is None


def compiled(spec):
    (found,) = tools_of(Catalog([spec])).values()
    return found


@pytest.mark.parametrize(
    "name", ["get_order", "files.list", "readFile", "web_search", "list_rooms"]
)
def test_a_tool_that_is_plainly_named_as_reading(name):
    assert compiled(tool(name)).read_only
    assert not compiled(tool(name) | {"annotations": {"readOnlyHint": False}}).read_only


@pytest.mark.parametrize(
    "name",
    [
        "get_or_create",
        "check_in",
        "checkout",
        "list_add",
        "mark_read",
        "search_replace",
        "query_db",
        "find_delete",
        "weather",
    ],
)
def test_any_other_may_act(name):
    assert not compiled(tool(name)).read_only


def test_a_handoff_is_told_from_a_transfer_of_money():
    assert compiled(tool("transfer_to_billing", reason="string")).hands_off
    assert compiled(tool("handoff", to_agent="string", reason="string")).hands_off
    assert not compiled(tool("transfer_to_landlord", amount="number")).hands_off


class Visit(BaseModel):
    day: datetime.date


def test_a_tools_own_types_are_checked_and_the_value_is_left_as_it_came():
    spec = [Binding({"name": "visit", "parameters": Visit.model_json_schema()}, Validator(Visit))]
    good, bad = (read(sentinel("visit", day=day), spec) for day in ("2031-01-02", "tomorrow"))
    assert good.calls[0].args == {"day": "2031-01-02"}
    assert bad.rejected[0].message == "`day` must be a date, written as YYYY-MM-DD."


def test_the_only_key_does_not_go_to_another_things_parameter():
    assert outcome("refund", {"customer_id": "7"}, closed=True, fields=["order_id"]) is None
    assert outcome("refund", {"id": "7"}, closed=True, fields=["order_id"])
