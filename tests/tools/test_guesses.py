"""A repair that is a guess is made only where a wrong guess can do no harm."""

import pytest

from tests.helpers import called, read, sentinel, tool
from tests.server import Say

LIST = {"type": "array", "items": {"type": "string"}}


def closed(name, required=None, /, **fields):
    spec = tool(name, required, **fields)
    spec["function"]["parameters"]["additionalProperties"] = False
    return spec


@pytest.mark.parametrize(
    ("spec", "name", "args"),
    [
        (closed("delete_rows", [], where="string"), None, {"where": None}),
        (closed("frobnicate", [], only="integer"), None, {"only": "null"}),
        (closed("cancel_orders", [], ids=LIST), None, {"ids": ""}),
        (closed("update_task", ["id"], id="integer", due="string"), None, {"id": 1, "due": None}),
        (closed("create_or_replace", [], owner="string"), None, {"owner": None}),
        (closed("set_thermostat", temperature="number"), None, {"increase_by": 2}),
        (closed("refund", customer_id="string"), None, {"invoice_number": "7"}),
        (closed("get_customer", customer_id="string"), None, {"invoice": "7"}),
        (
            closed("create_repo", [], kind={"enum": ["public", "private"]}),
            "create_private_repo",
            {},
        ),
        (closed("stop_containers"), "stop_container", {}),
        (closed("restart_service"), "restart_services", {}),
        (closed("invite", people=LIST), None, {"people": "Ann Bo"}),
        (closed("get_prices", items=LIST), None, {"items": "tea and milk"}),
        (closed("get_prices", items=LIST), None, {"items": "Tee und Milch"}),
        (closed("get_prices", items=LIST), None, {"items": "tea & milk"}),
        (closed("get_prices", items=LIST), None, {"items": "茶和牛奶"}),
        (closed("list_orders", []) | {"annotations": {"readOnlyHint": True}}, None, {"year": 2020}),
    ],
)
def test_a_call_whose_meaning_could_change_is_asked_about(server, wrap, spec, name, args):
    name = name or spec["function"]["name"]
    server.script(Say(calls=[(name, args)]), "I cannot do that with this tool.")
    answer = wrap().ask([spec])
    assert (answer.calls, len(server.requests)) == ([], 2)
    assert read(sentinel(name, **args), [spec]).calls == []


@pytest.mark.parametrize(
    ("spec", "name", "args", "repaired"),
    [
        (closed("list_rows", [], where="string"), None, {"where": None}, {}),
        (closed("create_task", [], due="string"), None, {"due": None}, {}),
        (closed("get_weather", city="string"), None, {"town": "Oslo"}, {"city": "Oslo"}),
        (closed("list_containers"), "list_container", {}, {}),
        (closed("get_weather", at=LIST), None, {"at": "New York"}, {"at": ["New York"]}),
        (closed("invite", people=LIST), None, {"people": "Ann"}, {"people": ["Ann"]}),
        (closed("wait", seconds="integer"), None, {"seconds": 120.0}, {"seconds": 120}),
    ],
)
def test_where_no_harm_can_come_it_is_repaired(spec, name, args, repaired):
    real = spec["function"]["name"]
    assert repr(called(read(sentinel(name or real, **args), [spec]))) == repr([(real, repaired)])


def test_a_text_that_was_split_into_keys_stands_if_it_is_sent_again(server, wrap):
    args = {"text": "He said", "no, and then he left the room": "for good"}
    server.script(Say(calls=[("note", args)]))
    assert wrap(guards=()).ask([tool("note", text="string")]).calls == [("note", args)]
    assert "split into several keys" in server.said(1)


def test_markup_in_a_key_never_does(server, wrap):
    server.script(Say(calls=[("note", {"text": "a", "folder</arg_key>": "b"})]))
    assert wrap(on_failure="pass").ask([tool("note", text="string")]).calls == []
