"""The forms that real models write, each beside the text that it must not be taken for."""

import pytest

from lenient_core import Catalog, Options, ToolResult
from lenient_core.messages import NativeCall
from lenient_core.reply.reading import Context, Reading
from tests.helpers import called, read, reasons, tool
from tests.reply.test_intent import doubts

TOOLS = Catalog(
    [
        tool("tides.get_table", ["port_name"], port_name="string", days="integer"),
        tool("delete_file", path="string"),
    ]
)
CALL = 'tides.get_table(port_name="Oban", days=2)'
ARGUMENTS = '{"port_name": "Oban", "days": 2}'
TIDES = ("tides.get_table", {"port_name": "Oban", "days": 2})
QWEN = "<function=tides.get_table>\n<parameter=port_name>\nOban\n{}\n<parameter=days>\n2\n{}\n</function>"
GLM = "tides.get_table<arg_key>port_name</arg_key><arg_value>Oban</arg_value><arg_key>days</arg_key><arg_value>2</arg_value>"
BENT = [
    "</parameter/>",
    "</parameter",
    "</parameter >",
    "</parameters>",
    "</param>",
    "</parameter=days>",
]


def concluded(text, native=()):
    reading = Reading(TOOLS, Options(), Context())
    reading.finish(text, truncated=False)
    return reading.conclude(native)


@pytest.mark.parametrize(
    "text",
    [
        f"```py\n[\n    {CALL},\n]\n```",
        f"```python\n{CALL}\n```",
        f"```python\nprint({CALL})\n```",
        f"```python\n[{{'name': 'tides.get_table', 'parameters': {ARGUMENTS}}}]\n```",
        f"```python\n['{CALL}']\n```",
        f"```python\n[\n    # Oban first\n    {CALL},  # two days\n]\n```",
        f"{CALL},",
        f"[[{CALL}]]",
        f"[['tides.get_table', {ARGUMENTS}]]",
        '[tides.get_table("port_name"="Oban", days:2)]',
        '[get_table(port_name="Oban", days=2)]',
        f"get_table\n{ARGUMENTS}",
        f"tides_get_tables\n{ARGUMENTS}",
        f"tides_get_table\n```json\n{ARGUMENTS}\n```",
        rf'{{"tool\_calls": [{{"name": "tides.get\_table", "arguments": {ARGUMENTS}}}]}}',
        QWEN.format(*["</parameter>"] * 2).replace("</function>", "</function/>"),
        '<|tool_call>call:tides.get_table{days:2 port_name:<|"|>Oban<|"|>}<tool_call|>',
        '<|tool_call>call:tides.get_table{"port_name"="Oban" "days"=2}<tool_call|>',
        '["tides.get_table(port_name=\\"Oban\\", days=2)"]',
        "['tides.get_table'(port_name='Oban', days=2)]",
        f"[('tides.get_table', {ARGUMENTS})]",
        f"[(tides.get_table, {ARGUMENTS})]",
        f'("tides.get_table", {ARGUMENTS})',
        f"['tides.get_table', {ARGUMENTS}]",
        f"[{{'tides.get_table': {ARGUMENTS}}}]",
        f"[TOOL_CALLS]['{CALL}']",
        f"tides.get_table{ARGUMENTS}",
        QWEN.format(*["</parameter>"] * 2).replace("name>", "name").replace("\n", "\r\n"),
        f"Tides_Get_Table\n{ARGUMENTS}",
        r'{"name": "tides.get\_table", "arguments": {"port\_name": "Oban", "days": 2}}',
        f'<tool_call\n{{"name": "tides.get_table", "arguments": {ARGUMENTS}}}\n</tool_call>',
        *(QWEN.format(closer, closer) for closer in BENT),
        QWEN.format("</parameter/>", "</parameter>").replace("\n", ""),
        QWEN.format(*["</parameter>"] * 2).replace("</function>", "</function\n</tool_call>"),
        '<|tool_call>call:tides.get_table{port_name:<|"|>Oban<|"|>days=2}<tool_call|>',
        f"<tool_call>{GLM.replace('<arg_key>', '<tool_call>')}</tool_call>",
    ],
)
def test_a_form_is_read_and_leaves_no_text(text):
    reply = read(text, TOOLS)
    assert (called(reply), reply.text, reply.rejected) == ([TIDES], "", [])


@pytest.mark.parametrize(
    "name", [GLM, f"<tool_call>{GLM}</tool_call>", GLM.replace("<arg_key>", "<tool_call>")]
)
def test_a_whole_call_given_as_the_native_name(name):
    assert called(concluded("", [NativeCall("1", name, {})]).reply) == [TIDES]


def test_a_native_name_may_hold_some_arguments_but_not_contradict_them():
    name = GLM.partition("<arg_key>days")[0]
    assert called(concluded("", [NativeCall("1", name, {"days": 2})]).reply) == [TIDES]
    assert reasons(concluded("", [NativeCall("1", GLM, {"days": 3})]).reply) == ["syntax"]


def test_a_list_that_opens_with_an_unknown_tool_is_still_read():
    assert reasons(read(f"[fly(to='Oban'), {CALL}]", TOOLS)) == ["unknown_tool"]


def test_a_number_may_be_spelt_as_in_python():
    reply = read("[scale(by=.5), scale(by=2.)]", [tool("scale", by="number")])
    assert [call.args["by"] for call in reply.calls] == [0.5, 2.0]


def test_a_name_glued_to_prose_runs_unless_the_dot_may_end_a_namespace():
    reply = read(f"I will ask the harbour.tides_get_table\n{ARGUMENTS}", TOOLS)
    assert (called(reply), reply.text) == ([TIDES], "I will ask the harbour.")
    assert doubts(read('I will use staging.delete_file\n{"path": "a"}', TOOLS)) == ["unclear"]
    assert read('I will do it for you.delete_file\n{"path": "a"}', TOOLS).calls


@pytest.mark.parametrize("value", ["<param>a</param>\n</function>", "a\n</parameters>\n</tool>"])
def test_a_tag_like_a_bent_closer_stays_in_a_value_that_has_its_own(value):
    text = f"<function=delete_file>\n<parameter=path>\n{value}\n</parameter>\n</function>"
    assert called(read(text, TOOLS)) == [("delete_file", {"path": value})]


def test_values_are_unescaped_only_where_the_names_were_escaped():
    assert read(r'delete\_file(path="a\_b")', TOOLS).calls[0].args == {"path": "a_b"}
    assert read(r'delete_file(path="a\_b")', TOOLS).calls[0].args == {"path": r"a\_b"}


def test_an_opening_call_is_asked_about_with_the_one_in_its_narration():
    reply = read(f'[{CALL}]\n{"It gets the table. " * 20}Now this:\ndelete_file(path="a")', TOOLS)
    assert (called(reply), doubts(reply)) == ([], ["unclear", "unclear"])


def test_a_call_that_the_reply_writes_out_again_runs_once():
    reply = read(f"<|python_tag|>[{CALL}]\nIn full:\n```python\n[{CALL}]\n```", TOOLS)
    assert (called(reply), doubts(reply)) == ([TIDES], ["recap"])


@pytest.mark.parametrize(
    "text",
    [
        '```python\ndelete_file(path="a")\n```',
        'It opens with <!-- and\n<tool_call>{"name": "delete_file", "arguments": {"path": "a"}}</tool_call>',
        '```python\nprint(1)\n<tool_call>{"name": "delete_file", "arguments": {"path": "a"}}</tool_call>',
        f"```python\n# The tides\n[{CALL}]\n```",
        *(f"`[{CALL}]`", f"'[{CALL}]'", f"{CALL}]", f"({CALL})", f"[first={CALL}]"),
        *(f"tides.get_table: {ARGUMENTS}", f'{{"tides.get_table": {ARGUMENTS}}}'),
        *('tides.get_table("Oban", 2)', 'tides.get_table\n{"harbour": "Oban"}'),
        '[func_name(port_name="Oban")]',
        f"[{ARGUMENTS}, {ARGUMENTS}]",
        f'{{"arguments": {ARGUMENTS}}}',
        ARGUMENTS.replace("_", r"\_"),
        ARGUMENTS,
        f"```json\n{ARGUMENTS}\n```",
        f'{{"name": "harbour_times", "arguments": {ARGUMENTS}}}',
    ],
)
def test_the_model_is_asked(text):
    reply = read(text, TOOLS)
    assert (reply.calls, reply.text, doubts(reply)) == ([], text, ["unclear"])


@pytest.mark.parametrize("key", ["name", "action", "tool"])
@pytest.mark.parametrize("form", ["{}", "[{}", "<tool_call>{}"])
@pytest.mark.parametrize(("end", "reason"), [(', "id": "ca', "cut_off"), (" ; ?}]", "syntax")])
def test_a_broken_call_is_named_by_its_own_name_and_not_by_an_argument(key, form, end, reason):
    text = form.format(f'{{"arguments": {{"{key}": "notes"}}, "name": "delete_file"{end}')
    reply = read(text, TOOLS, truncated=reason == "cut_off")
    assert [(each.name, each.reason) for each in reply.rejected] == [("delete_file", reason)]


@pytest.mark.parametrize("wrapper", ["", '{"tool_calls": [', '<tool_call>{"function": '])
def test_braces_in_an_argument_do_not_rename_a_cut_off_call(wrapper):
    text = wrapper + """{"name": "delete_file", "arguments": {"path": "} } } name: 'notes', and"""
    reply = read(text, TOOLS, truncated=True)
    assert [(each.name, each.reason) for each in reply.rejected] == [("delete_file", "cut_off")]


@pytest.mark.parametrize("end", ["]", "}]"])
@pytest.mark.parametrize(("name", "rejected"), [("delete_file", ["delete_file"]), ("notes", [])])
def test_a_list_whose_first_call_is_not_closed_is_rejected(name, rejected, end):
    unclosed = f'{{"name": "{name}", "arguments": {{"path": "a"}}'
    text = f"[{unclosed}, {unclosed}}}{end}"
    reply = read(text, TOOLS)
    assert (reply.calls, [each.name for each in reply.rejected]) == ([], rejected)
    assert reply.text == ("" if rejected else text)


def test_cut_off_data_stays_text_though_a_value_in_it_names_a_tool():
    text = '{"owner": {"name": "delete_file"}, "name": "notes", "size": "1'
    reply = read(text, TOOLS, truncated=True)
    assert (reply.rejected, reply.text) == ([], text)


def test_arguments_alone_are_an_answer_after_that_tool_or_if_unmarked_calls_are_off():
    assert read(ARGUMENTS, TOOLS, history=[ToolResult(*TIDES, "ok")]).suspects == []
    assert read(ARGUMENTS, TOOLS, options=Options(unmarked=False)).suspects == []


@pytest.mark.parametrize(
    "text",
    [
        *(
            QWEN.format("</parameter>", tag)
            for tag in (
                "</value>",
                "<parameter/>",
                "</ parameter>",
                r"<\/parameter>",
                "/parameter>",
            )
        ),
        "<|tool_call>call:tides.get_table{port_name:Oban days:2}<tool_call|>",
        "delete_file(path=name)",
        "['delete_file(path='a')']",
        '[tides.get_table(port_name=nearest(x=1)), delete_file(path="a")]',
        "<function=delete_file>\n<parameter=path>\n<params>a</params>\n</function>",
        "<function=delete_file>\n<parameter=other\na\n</parameter>\n</function>",
    ],
)
def test_an_attempt_that_cannot_be_read_is_rejected(text):
    reply = read(text, TOOLS)
    assert (reply.calls, reasons(reply)) == ([], ["syntax"])


@pytest.mark.parametrize(
    "text",
    [
        f"```python\n{CALL}\nprint(1)\n```",
        f"```python\n[{CALL}]\nprint(1)",
        f"```python\nrows = [{CALL}]\n```",
        "```python\ntides.get_table(port_name=port)\n```",
        "delete_file(path=...)",
        "delete_file { color: red; }",
        '["delete_file", "tides.get_table"]',
        '[{"delete_file": {"calls": 3}}]',
        "(delete_file, among others, can do that.)",
        'staging.delete_file\n{"path": "a"}',
        '{"port_name": "Oban", "high_water": 6}',
        f"`{CALL}` gets the table.",
        "```python\n[delete_file(path=each) for each in paths]\nprint(1)\n```",
        "[#12](issues/12) has the tides.",
        "thought\n",
        "think\nthought\nthought\n",
    ],
)
def test_what_only_looks_like_a_form_is_text(text):
    reply = read(text, TOOLS)
    assert (reply.text, reply.calls, reply.rejected) == (text, [], [])
    assert "unclear" not in doubts(reply)


@pytest.mark.parametrize("stray", ["thought\n", "\nthought\r\n", "thought\nthought\n"])
def test_a_stray_thought_is_not_part_of_the_answer(stray):
    assert read(f"{stray}At nine.", TOOLS).text == "At nine."


def test_a_reply_that_only_calls_unknown_tools_says_so():
    listed = '[{"name": "fly", "arguments": {"to": "Oban"}}]'
    assert [each.name for each in concluded(listed).unbound] == ["fly"]
    assert concluded(f"{listed}\nThat is the list.").unbound == []


STORE = Catalog([tool("store", [], value={}, text="string", rows="array")])


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("(1,)", [1]),
        ("(1, )", [1]),
        ("(\n    'a',\n)", ["a"]),
        ("(1,  # the first\n)", [1]),
        ("((1, 2), )", [[1, 2]]),
        ("(1)", 1),
        ("()", []),
    ],
)
def test_a_comma_makes_a_tuple_however_it_is_laid_out(written, value):
    assert called(read(f"[store(value={written})]", STORE)) == [("store", {"value": value})]


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_the_line_breaks_beside_an_element_are_no_part_of_its_value(line_break):
    text = "<store>\n<text>\na\nb\n</text>\n</store>".replace("\n", line_break)
    assert called(read(text, STORE)) == [("store", {"text": f"a{line_break}b"})]


@pytest.mark.parametrize(
    "text",
    [
        "<store><rows><item>1</item><item>a<b</item></rows></store>",
        "<function=store><parameter=rows><item>a</item><item>b</item></parameter></function>",
    ],
)
def test_items_that_could_not_be_read_do_not_become_one_item(text):
    reply = read(text, STORE)
    assert (reply.calls, reasons(reply)) == ([], ["invalid_arguments"])


@pytest.mark.parametrize("value", ["x~<a>1~</a>", "~<a>1~</a>x", "~<a>1~</a>x~<b>2~</b>"])
def test_text_beside_nested_elements_is_not_lost(value):
    text = f'~<invoke name="store">~<value>{value}~</value>~</invoke>'
    reply = read(text.replace("~", "]<]minimax[>["), STORE)
    assert (reply.calls, reasons(reply)) == ([], ["syntax"])


@pytest.mark.parametrize("args", ["", " ", "\n"])
def test_a_native_call_that_is_cut_off_before_its_arguments_does_not_run(args):
    reading = Reading(STORE, Options(), Context())
    reading.finish(truncated=True)
    reply = reading.conclude([NativeCall("id", "store", args)]).reply
    assert (reply.calls, reasons(reply)) == ([], ["cut_off"])


@pytest.mark.parametrize("key", ["error", "error/reason", "~"])
def test_json_that_shares_no_key_with_a_forced_tool_is_not_its_arguments(key):
    reading = Reading(STORE, Options(), Context(only_tool="store"))
    reading.finish(text := f'{{"{key}": "I cannot"}}', truncated=False)
    reply = reading.conclude().reply
    assert (reply.calls, reply.text) == ([], text)
