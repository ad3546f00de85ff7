"""No repair changes what a call means, and none goes unreported."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lenient_core import Catalog, Options, parse
from lenient_core.syntax.raw import RawCall
from lenient_core.tools import arguments
from lenient_core.tools.check import Checker
from tests.helpers import called, examples, read, reasons, same_json, sentinel, tool


def native(spec, args):
    call = RawCall(spec["function"]["name"], args, "native", "")
    return Checker(Catalog([spec]), Options(), ()).check(call)


@pytest.mark.parametrize(
    ("name", "bound"),
    [
        ("delete_workflow_run", "delete_workflow"),
        ("cancel_pipeline_run", "cancel_pipeline"),
        ("get_workflow_run", "get_workflow"),
        ("get_run_logs", "get_logs"),
        ("delete_call", "delete"),
        ("run_delete", "delete"),
        ("api_key_create", "key_create"),
        ("terminate_instance_function", "terminate_instance"),
        ("delete_call_log", "delete_log"),
        ("delete_api_key", "delete_key"),
        ("delete_lambda_function", "delete_lambda"),
        ("remove_user_agent", "remove_user"),
        ("delete_default_route", "delete_route"),
        ("dry_run_deploy", "deploy"),
        ("test_send_email", "send_email"),
        ("staging.drop_db", "drop_db"),
        ("staging_drop_db", "drop_db"),
        ("eu-west/delete_bucket", "delete_bucket"),
        ("tenant_b:send_invoice", "send_invoice"),
        ("mcp__staging__drop_db", "drop_db"),
        ("functions.sandbox.charge_card", "charge_card"),
        ("pruebas.borrar_tabla", "borrar_tabla"),
        ("gitlab_create_issue", "create_issue"),
        ("v2.get_user", "get_user"),
        ("order_book", "book_order"),
        ("build_c++", "build_c"),
        ("send_to_user", "user_send_from"),
    ],
)
def test_a_name_that_says_more_is_another_tool(name, bound):
    assert reasons(read(sentinel(name, id="7"), [tool(bound, id="string")])) == ["unknown_tool"]


@pytest.mark.parametrize(
    "key",
    [
        "age <",
        "age>=",
        "age !=",
        "!age",
        "-age",
        "age__lt",
        "age_gte",
        "not_age",
        "min_age",
        "age≠",
        "age[$ne]",
        "age.gt",
        "age not in",
        "age+",
        "~age",
    ],
)
@pytest.mark.parametrize("required", [["age"], []])
def test_an_operator_in_a_key_is_never_lost(key, required):
    reply = read(sentinel("purge", **{key: 30}), [tool("purge", required, age="integer")])
    assert (reply.calls, len(reply.rejected)) == ([], 1)


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ("number", {"type": "cents", "value": 5000}),
        ("number", {"value": 5, "unit": "km"}),
        ("number", {"type": "number", "value": 5, "description": "in thousands"}),
        ("number", {"not": 5}),
        ("number", "5%"),
        ("number", "5k"),
        ("integer", "007"),
        ("string", {"type": "regex", "value": ".*"}),
        ("string", {"dir": "/tmp", "name": "a"}),
        ("string", ["a", "b"]),
        ("array", "red; blue"),
        ("array", "红、蓝"),
        ({"enum": ["-d", "-m"]}, "-D"),
        ({"enum": ["--force"]}, "force"),
        ({"enum": ["mW", "kW"]}, "MW"),
        ({"enum": ["Mb", "Gb"]}, "MB"),
        ({"enum": ["Mbps"]}, "MBps"),
        ({"enum": ["m", "h"]}, "M"),
        ({"enum": ["%m"]}, "%M"),
        ({"enum": ["A", "B"]}, "A-"),
        ({"enum": ["date"]}, "-date"),
        ({"enum": ["1.5", "2"]}, "15"),
        ({"enum": ["1-5", "6-9"]}, "1.5"),
    ],
)
def test_a_value_that_says_more_than_its_type_holds_is_rejected(schema, value):
    reply = read(sentinel("f", x=value), [tool("f", x=schema)])
    assert (reply.calls, len(reply.rejected)) == ([], 1)


@pytest.mark.parametrize(
    "digits", ["0.12345678901234567890123", "12345678901234567890.5", "1e-400"]
)
def test_digits_past_a_float_are_not_rounded_away(digits):
    text = f'<tool_call>{{"name": "f", "arguments": {{"x": {digits}}}}}</tool_call>'
    assert read(text, [tool("f", x="number")]).calls == []
    assert called(read(text, [tool("f", x="string")])) == [("f", {"x": digits})]


def test_a_key_stays_with_the_thing_that_it_describes():
    person = {"type": "object", "properties": {"email": {"type": "string"}, "name": {}}}
    tools = [tool("assign_ticket", ["id"], id="integer", assignee=person)]
    assert read(sentinel("assign_ticket", assignee={"id": 7}), tools).calls == []
    args = {"id": 1, "name": "Leak", "assignee": {"email": "a@b.c"}}
    assert called(read(sentinel("assign_ticket", **args), tools)) == [("assign_ticket", args)]


NOTE = tool("note", ["body"], body="string", folder="string")


@pytest.mark.parametrize(
    "body",
    [
        'Hi</body>\n<parameter name="folder">home',
        "Hi</parameter><parameter=folder>a",
        '<|"|>Hi, th',
    ],
)
def test_a_native_value_that_ran_into_markup_is_rejected(body):
    assert native(NOTE, {"body": body}).type == "rejection"


@pytest.mark.parametrize(
    "body", ["<html><body>Hi</body>", "<p>a</p></body>", '<param name="folder">a</param>']
)
def test_markup_that_is_content_stays(body):
    assert native(NOTE, {"body": body}).args == {"body": body}


def test_string_delimiters_come_off_a_native_value():
    call = native(NOTE, {"body": '<|"|>Hi<|"|>'})
    assert (call.args, [r.kind for r in call.repairs]) == ({"body": "Hi"}, ["delimiters"])


@pytest.mark.parametrize("pattern", ["(", "[z-a]", 7])
def test_one_bad_keyword_leaves_the_rest_checked(pattern):
    with pytest.warns(UserWarning, match="invalid in part"):
        catalog = Catalog([tool("f", a={"type": "string", "pattern": pattern}, n="integer")])
    assert called(read(sentinel("f", a="x", n="2"), catalog)) == [("f", {"a": "x", "n": 2})]
    assert reasons(read(sentinel("f", a="x", n="few"), catalog)) == ["invalid_arguments"]


def expression_tool(union):
    def operation(name):
        fields = {"arg": {"$ref": "#/$defs/E"}, "op": {"const": name}}
        return {"type": "object", "properties": fields, "required": ["op", "arg"]}

    spec = tool("f", e={"$ref": "#/$defs/E"})
    options = [*map(operation, ["neg", "abs", "sqrt"]), {"type": "number"}]
    spec["function"]["parameters"]["$defs"] = {"E": {union: options}}
    return spec


def nested(depth, leaf):
    return {"arg": nested(depth - 1, leaf), "op": "sqrt"} if depth else leaf


@pytest.mark.parametrize("union", ["anyOf", "oneOf"])
@pytest.mark.parametrize(("leaf", "repaired"), [("4", 4), (4, 4), ("four", None)])
def test_work_in_a_recursive_union_grows_with_depth_alone(monkeypatch, union, leaf, repaired):
    steps, as_branch = [], arguments.Repairer._as_branch
    monkeypatch.setattr(
        arguments.Repairer, "_as_branch", lambda *a: steps.append(1) or as_branch(*a)
    )

    def work(depth):
        steps.clear()
        reply = parse(sentinel("f", e=nested(depth, leaf)), Catalog([expression_tool(union)]))
        assert called(reply) == ([("f", {"e": nested(depth, repaired)})] if repaired else [])
        return len(steps)

    assert work(40) <= 2.1 * work(20)


BOOKING = tool(
    "book",
    [],
    seats="integer",
    price="number",
    code="string",
    cabin={"enum": ["first_class", "deck"]},
    names={"type": "array", "items": {"type": "string"}},
    options={"type": "object", "properties": {"meal": {"type": "boolean"}}},
)
KEYS = st.sampled_from(
    [
        "seats",
        "Seats",
        "price",
        "code",
        "cabin",
        "names",
        "name",
        "options",
        "meal",
        "arguments",
        "value",
        "type",
        "tool",
        "extra",
    ]
)
SCALARS = st.sampled_from(
    [
        None,
        True,
        3,
        2.5,
        10**20,
        "3",
        "3.0",
        "2.50",
        "true",
        "null",
        "",
        "book",
        "First Class",
        "deck",
        "integer",
        "[1]",
        '{"meal": true}',
    ]
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)
VALID = st.fixed_dictionaries(
    {},
    optional={
        "seats": st.integers(),
        "price": st.floats(allow_nan=False, allow_infinity=False),
        "code": st.text() | SCALARS.map(json.dumps),
        "cabin": st.sampled_from(["first_class", "deck"]),
        "names": st.lists(st.text()),
        "options": st.fixed_dictionaries({}, optional={"meal": st.booleans()}),
    },
)


def atoms(value):
    """Every key and scalar in a value, with its type."""
    if isinstance(value, dict):
        return {("key", key) for key in value}.union(*map(atoms, value.values()))
    return set().union(*map(atoms, value)) if isinstance(value, list) else {json.dumps(value)}


@examples(200)
@given(VALID)
def test_a_valid_call_is_never_changed(args):
    for call in (native(BOOKING, args), *parse(sentinel("book", **args), Catalog([BOOKING])).calls):
        assert (json.dumps(call.args), call.repairs) == (json.dumps(args), [])


@examples(600)
@given(st.dictionaries(KEYS, VALUES, max_size=3), st.sampled_from(["auto", "drop"]))
def test_whatever_a_repair_takes_away_is_in_the_report(args, unknown_keys):
    options = Options(unknown_keys=unknown_keys)
    for call in parse(sentinel("book", **args), Catalog([BOOKING]), options=options).calls:
        told = atoms(call.args)
        for repair in call.repairs:
            keys = [*repair.path.split("/"), repair.before if repair.kind == "renamed_key" else ""]
            told |= atoms(repair.before) | {("key", key) for key in keys}
        assert atoms(args) <= told
        assert call.repairs or same_json(call.args, args)
