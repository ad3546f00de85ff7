import json

import pytest

from lenient_core import Catalog, Options, ToolResult, parse
from lenient_core.coercers import ids_from
from tests import widgets
from tests.helpers import called, read, reasons, same_json, sentinel, tool


def resolved(name, names, **args):
    tools = [tool(each, [], kind={"enum": ["markdown", "chart"]}) for each in names.split()]
    reply = parse(sentinel(name, **args), Catalog(tools))
    return reply.calls[0].name if reply.calls else None


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("GetWeather", "get_weather get_time"),
        ("functions.get_weather:0", "get_weather get_time"),
        ("tools.get_weather", "get_weather get_time"),
        ("weather_get", "get_weather get_time"),
        ("get_waether", "get_weather get_time"),
        ("get_weather_tool", "get_weather get_time"),
        ("get_weather_info", "get_weather get_time"),
        ("weather", "get_weather get_time"),
        ("gcd", "math.gcd math.lcm"),
        ("mcp__github__create_issue", "create_issue close_issue"),
        ("alarm_set", "set_alarm get_alarm"),
        ("server_connect_to", "connect_to_server"),
        ("agent_widget_create", "widget_create widget_delete"),
        ("list_room", "list_rooms book_room"),
    ],
)
def test_a_drifted_name_finds_the_first_tool(name, names):
    assert resolved(name, names) == names.split()[0]


def test_a_word_that_selects_an_option_counts_only_if_the_arguments_carry_it():
    assert resolved("create_markdown_widget", "widget_create", kind="markdown") == "widget_create"
    assert resolved("create_markdown_widget", "widget_create") is None


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("delete_user", "get_user"),
        ("unlock_door", "lock_door"),
        ("lock_door", "unlock_door"),
        ("open_project", "close_project"),
        ("set_value", "get_value"),
        ("get_cart", "get_card"),
        ("list_posts", "list_ports"),
        ("decrpt_file", "encrypt_file"),
        ("staging.drop_db", "prod.drop_db"),
        ("staging.drop_db", "prod_drop_db"),
        ("delete_user_avatar", "delete_user"),
        ("delete_user_data", "delete_user"),
        ("delete_user", "delete_user_avatar"),
        ("delete_user", "delete_users"),
        ("soft_delete_user", "delete_user"),
        ("delete_user", "force_delete_user"),
        ("undo.delete_user", "delete_user"),
        ("get_backup", "backup"),
        ("preview.send_mail", "send_mail"),
        ("delete_user_group", "delete_group_user"),
        ("files", "files.delete"),
        ("user", "delete_user"),
        ("usd_to_eur", "eur_to_usd"),
        ("convert_eur_usd", "convert_usd_eur"),
        ("export_v1.1", "export_v11"),
        ("get_sha1", "get_sha256"),
        ("gcd", "math.gcd numbers.gcd"),
        ("list_pors", "list_ports list_pores"),
    ],
)
def test_a_near_name_with_another_meaning_finds_nothing(name, names):
    assert resolved(name, names) is None


def test_a_guessed_name_needs_arguments_that_bear_it_out():
    assert resolved("widget_craete", "widget_create", kind="chart") == "widget_create"
    assert resolved("widget_craete", "widget_create", colour="red") is None


def test_the_gate_offers_the_nearest_twenty_names_sorted():
    catalog = Catalog([tool(f"job_{n}") for n in range(50)] + [tool("send_mail")])
    (rejection,) = parse(sentinel("post_mail"), catalog).rejected
    correction = json.loads(rejection.message)
    assert correction.keys() == {"error", "available", "hint"}
    assert correction["available"] == sorted(correction["available"])
    assert (len(correction["available"]), correction["available"][-1]) == (20, "send_mail")


def test_aliases():
    reply = read(
        "rm(path='a')", [tool("delete", path="string")], options=Options(aliases={"rm": "delete"})
    )
    assert called(reply) == [("delete", {"path": "a"})]


@pytest.mark.parametrize("exact", [True, ["delete"]])
@pytest.mark.parametrize(
    ("text", "runs"),
    [
        (sentinel("delete", id=1), True),
        ("<function=delete><parameter=id>1</parameter></function>", True),
        (sentinel("Delete", id=1), False),
        (sentinel("delete", id="1"), False),
        ('{"name": "delete", "arguments": {"id": 1}}', False),
    ],
)
def test_exact(exact, text, runs):
    reply = read(text, [tool("delete", id="integer")], options=Options(exact=exact))
    assert (len(reply.calls), reasons(reply)) == ((1, []) if runs else (0, ["not_exact"]))


def repaired(schema, written):
    text = f'<tool_call>{{"name": "f", "arguments": {{"x": {written}}}}}</tool_call>'
    return read(text, [tool("f", x=schema)])


STRINGS = {"type": "array", "items": {"type": "string"}}
POINT = {"type": "object", "properties": {"lat": {"type": "number"}}, "required": ["lat"]}
OPTIONAL_INTEGER = {"anyOf": [{"type": "integer"}, {"type": "null"}]}


@pytest.mark.parametrize(
    ("schema", "written", "value", "kinds"),
    [
        ("integer", '"3"', 3, "from_text"),
        ("integer", '"3.0"', 3, "from_text"),
        ("boolean", '"False"', False, "from_text"),
        (OPTIONAL_INTEGER, '"None"', None, "from_text"),
        ("string", "1.10", "1.10", "to_text"),
        ({"type": "string", "description": "As JSON"}, '{"a": 1}', '{"a": 1}', "to_text_lossy"),
        (STRINGS, '"a"', ["a"], "to_array"),
        (STRINGS, "7", ["7"], "to_array to_text"),
        ({"enum": ["in_progress", "done"]}, '"In Progress"', "in_progress", "enum_case"),
        ({"enum": [1, 2]}, '"2"', 2, "from_text"),
        (
            {"type": "array", "items": POINT},
            '[{"Latitude": "1.5"}]',
            [{"lat": 1.5}],
            "renamed_key from_text",
        ),
        ({"anyOf": [POINT, {"type": "null"}]}, '"{\\"lat\\": 1}"', {"lat": 1}, "from_text"),
        ({"allOf": [POINT]}, '{"lat": "1"}', {"lat": 1}, "from_text"),
        ({"type": ["integer", "array"]}, '"[1]"', [1], "from_text"),
        (POINT, '{"lat": 1, "note": "x"}', {"lat": 1, "note": "x"}, "unknown_key"),
        ("integer", '{"type": "integer", "value": 3}', 3, "unwrapped"),
    ],
)
def test_a_value_with_one_reading_is_repaired(schema, written, value, kinds):
    (call,) = repaired(schema, written).calls
    assert same_json(call.args["x"], value)
    assert [repair.kind for repair in call.repairs] == kinds.split()


@pytest.mark.parametrize(
    ("schema", "written"),
    [
        ("integer", "3.5"),
        ("integer", '"3.5"'),
        ("integer", '"1,000"'),
        ("integer", "true"),
        ("number", '"0.12345678901234567890123"'),
        ("number", "1e999"),
        ("boolean", '"maybe"'),
        ("string", "null"),
        ("string", '{"type": "string"}'),
        (STRINGS, '"a, b"'),
        (STRINGS, '"[\\"a\\", \\"b"'),
        ({"enum": ["C", "D"]}, '"c++"'),
        ({"enum": ["ab", "AB"]}, '"Ab"'),
        ({"anyOf": [{"type": "integer"}, STRINGS]}, '"5"'),
    ],
)
def test_a_value_with_no_single_reading_is_rejected(schema, written):
    reply = repaired(schema, written)
    assert (reply.calls, len(reply.rejected)) == ([], 1)


def test_keys_move_to_their_declared_depth():
    tools = [tool("pin", label="string", at=POINT)]
    wanted = [("pin", {"label": "a", "at": {"lat": 1}})]
    assert called(read(sentinel("pin", label="a", lat=1), tools)) == wanted
    tools = [tool("pin", label="string", options=POINT)]
    reply = read(sentinel("pin", options={"lat": 1, "label": "a"}), tools)
    assert called(reply) == [("pin", {"label": "a", "options": {"lat": 1}})]


@pytest.mark.parametrize(
    "args", [{"exclude": "a"}, {"exclude": {"path": "a"}}, {"file": "a", "dir": "b"}]
)
def test_a_free_slot_is_no_reason_to_move_a_key(args):
    assert reasons(read(sentinel("delete", **args), [tool("delete", path="string")])) == [
        "missing_argument"
    ]


@pytest.mark.parametrize(
    ("schema", "written", "message"),
    [
        (OPTIONAL_INTEGER, '"few"', '`x` must be an integer or null, not "few".'),
        ({"anyOf": [POINT, {"type": "null"}]}, "{}", "`x.lat` (a number) is required."),
        (
            {"type": "array", "items": POINT},
            '[{"lat": []}]',
            "`x[0].lat` must be a number, not [].",
        ),
        ({"enum": ["a", "b"]}, '"c"', '`x` must be one of "a", "b", not "c".'),
        ({"type": "integer", "minimum": 1}, "0", "`x`: 0 is less than the minimum of 1."),
        (
            POINT | {"additionalProperties": False},
            '{"lat": 1, "z": 2}',
            "`x.z` does not exist (allowed: lat).",
        ),
    ],
)
def test_messages_say_where_what_came_and_what_is_wanted(schema, written, message):
    assert repaired(schema, written).rejected[0].message == message


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"n": {"type": "int", "required": True}, "next": {"$ref": "#"}}},
        {
            "type": "dict",
            "$ref": "#/definitions/N",
            "definitions": {
                "N": {"properties": {"n": "integer", "next": {"$ref": "#/definitions/N"}}}
            },
        },
        {
            "properties": {
                "n": {"type": "integer", "minimum": 0, "exclusiveMinimum": True, "nullable": True},
                "next": {"properties": {"n": {"$ref": "#/properties/n"}}},
            }
        },
    ],
)
def test_recursive_and_sloppy_schemas(schema):
    reply = read(sentinel("f", n="1", next={"n": "2"}), [{"name": "f", "inputSchema": schema}])
    assert called(reply) == [("f", {"n": 1, "next": {"n": 2}})]


def test_a_reference_to_itself_does_not_hang():
    schema = {"properties": {"x": {"$ref": "#/$defs/A"}}, "$defs": {"A": {"$ref": "#/$defs/A"}}}
    assert called(read(sentinel("f", x=1, y=2), [{"name": "f", "parameters": schema}])) == [
        ("f", {"x": 1, "y": 2})
    ]


def test_a_schema_that_will_not_compile_warns_once_and_passes_calls():
    with pytest.warns(UserWarning, match="'f' is invalid") as caught:
        reply = read(sentinel("f", x="1"), [tool("f", x={"type": "wibble"})])
    assert (called(reply), len(caught)) == ([("f", {"x": "1"})], 1)


def test_no_reference_is_ever_fetched(server, tmp_path):
    (tmp_path / "x.json").write_text('{"type": "integer"}')
    for url in (f"{server.url}/x.json", (tmp_path / "x.json").as_uri()):
        spec = tool("f", x={"$ref": url})
        spec["function"]["parameters"]["$schema"] = url
        with pytest.warns(UserWarning, match="not fetched"):
            assert called(read(sentinel("f", x="a"), [spec])) == [("f", {"x": "a"})]
    assert server.requests == []


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ([tool("f"), tool("f")], "Two tools are named 'f'"),
        ([{}], 'no "name"'),
        ([len], "a dict is"),
    ],
)
def test_bad_tools_are_a_clear_error(tools, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Catalog(tools)


def test_a_list_in_place_of_a_catalog_is_a_clear_error():
    with pytest.raises(TypeError, match=r"Catalog\(tools\)"):
        parse("Hello.", [tool("f")])


def test_a_misspelt_option_names_the_right_one():
    with pytest.raises(ValueError, match="Did you mean 'max_retries'"):
        Options(max_retry=1)


def test_the_widget_example():
    history = [
        ToolResult("widget_create", {"name": "markdown-hi"}, '{"id": "w1"}'),
        ToolResult("widget_create", {"name": "sales"}, '{"id": "w2"}'),
        ToolResult("workspace_create", {"name": "Home"}, "{'id': 's1'}"),
    ]
    full = {"name": "markdown-hi", "spec": {"kind": "markdown", "props": {"text": "Hi"}}}
    text = (
        sentinel("widget_create", type="markdown", text="Hi")
        + sentinel("widget_create", **full)
        + sentinel("workspace_create", name="a", widgets=["Markdown Hi", {"name": "sales"}, "w2"])
        + sentinel("workspace_apply", workspace="home")
    )
    reply = read(text, widgets.TOOLS, options=Options(coercers=widgets.COERCERS), history=history)
    ids = {"name": "a", "widget_ids": ["w1", "w2", "w2"]}
    assert [call.args for call in reply.calls] == [full, full, ids, {"workspace_id": "s1"}]
    assert reply.calls[1].repairs == []


def test_a_coercer_that_raises_changes_nothing_and_is_reported():
    def careless(args, history):
        args["x"].append(2)
        raise KeyError("y")

    options = Options(coercers={"f": careless})
    (call,) = read(sentinel("f", x=[1]), [tool("f", x="array")], options=options).calls
    assert (call.args, [repair.kind for repair in call.repairs]) == ({"x": [1]}, ["coercer_failed"])


def test_data_beside_other_arguments_is_no_wrapper():
    tools = [tool("fetch", ["url"], url="string", method="string")]
    args = {"url": "a", "data": {"method": "DELETE"}}
    assert called(read(sentinel("fetch", **args), tools)) == [("fetch", args)]


def test_none_is_an_enum_value_before_it_is_nothing():
    reply = read(sentinel("f", mode="None"), [tool("f", [], mode={"enum": ["none", "all"]})])
    assert called(reply) == [("f", {"mode": "none"})]


def test_ids_are_given_only_to_the_names_that_results_gave():
    history = [
        ToolResult("make", {"name": "C++"}, '{"id": 1}'),
        ToolResult("make", {}, '{"id": 2}'),
    ]
    assert ids_from("make", "x")({"x": ["c++", "C#", "none"]}, history) == {"x": [1, "C#", "none"]}


def test_a_call_to_an_unknown_tool_keeps_its_arguments():
    assert read(sentinel("fly", to="Oban"), [tool("ping")]).rejected[0].args == {"to": "Oban"}
