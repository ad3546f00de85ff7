"""Damage in a text call is mended or asked about, and no attempt is passed over in silence."""

import pytest

from lenient_core import Catalog, ToolResult
from tests.helpers import called, read, reasons, reply_asks, sentinel, tool

TOOLS = Catalog(
    [
        tool("write_file", ["path"], path="string", text="string", output="string"),
        tool("Restart The Web Service", name="string"),
        tool("ping"),
    ]
)
WRITTEN = [("write_file", {"path": "a b"})]


def qwen(arguments):
    return f"<tool_call>\n<function=write_file>\n{arguments}\n</function>\n</tool_call>"


@pytest.mark.parametrize(
    "text",
    [
        qwen("  <parameter=path>\n  a b\n  </parameter>"),
        qwen("\t<parameter=path>\n\t\ta b\n\t</parameter>"),
        qwen("    <parameter=path>\na b\n    </parameter>"),
        qwen("<parameter=path> \na b\n </parameter>"),
        qwen("<parameter=path> a b </parameter>"),
        qwen("<parameter=path>\na b </parameter>"),
        qwen("<parameter=path>\r\na b\n</parameter>"),
        qwen("<parameter=path>\na b\r\n</parameter>"),
        qwen("<parameter=path>a b\r\n</parameter>"),
        qwen("<parameter=path>\na b\n</parameter >"),
        qwen("  <parameter=path>\n    a b\n  </parameter/>"),
        '<invoke name="write_file">\n  <parameter name="path">\n    a b\n  </parameter>\n</invoke>',
        "<write_file>\n  <path>\n    a b\n  </path>\n</write_file>",
        "<tool_call>write_file\n  <arg_key>path</arg_key>\n  <arg_value>\n  a b\n  </arg_value>\n</tool_call>",
        "<toolcalls>\n<function=write_file><parameter=path>a b</parameter></function>\n</toolcalls>",
        '<mm:tool_calls><invoke name="write_file"><parameter name="path">a b</parameter></invoke></mm:calls>',
    ],
)
def test_layout_and_misspelt_tags_are_no_part_of_a_value_or_of_the_text(text):
    reply = read(text, TOOLS)
    assert (called(reply), reply.text.strip()) == (WRITTEN, "")


@pytest.mark.parametrize(
    "value", ["    a", "a ", " a ", "\n  a\n", "a\r\nb\r\n", "if a:\n    b\n    "]
)
def test_a_values_own_white_space_is_kept(value):
    assert read(qwen(f"<parameter=path>\n{value}\n</parameter>"), TOOLS).calls[0].args == {
        "path": value
    }


def test_the_first_value_shows_the_margin_of_the_others():
    text = qwen(
        "  <parameter=path>\n    a\n  </parameter>\n  <parameter=text>\n    if a:\n      b\n  </parameter>"
    )
    assert read(text, TOOLS).calls[0].args == {"path": "a", "text": "if a:\n  b"}


CLOSERS = "</parameter>\n</function>\n</tool_call>"


@pytest.mark.parametrize(
    "text",
    [
        qwen("  <parameter=path>\n    a\n    b\n  </parameter>"),
        qwen("<parameter=path>\na\n</parameter/>\n</parameter>"),
        *(
            qwen(f"<parameter=path>\na\n{closer}")
            for closer in (
                "</ parameter>",
                "<\\/parameter>",
                "</Parameter>",
                "/parameter>",
                "<parameter>",
            )
        ),
        qwen(f"<parameter=path>\nEnd with:\n{CLOSERS}\nand stop.\n</parameter>"),
        qwen(f"<parameter=path>\nEnd with:\n{CLOSERS}\n</parameter>"),
        qwen(f"<parameter=path>\n```\n{CLOSERS}\n```\n</parameter>"),
        qwen(f"<parameter=path>\n{CLOSERS}\nThen:\n{sentinel('ping')}\nis next.\n</parameter>"),
        '<invoke name="write_file"><parameter name="path">a</parameter></invoke> b</parameter></invoke>',
        "<tool_call>write_file<arg_key>path</arg_key><arg_value>a</arg_value></tool_call> b</arg_value></tool_call>",
    ],
)
def test_a_value_with_no_clear_edges_is_rejected(text):
    reply = read(text, TOOLS)
    assert (reply.calls, reasons(reply), reply.text.strip()) == ([], ["syntax"], "")


@pytest.mark.parametrize(
    "form",
    [
        '[TOOL_CALLS]$[ARGS]{"name": "a"}',
        '<｜tool▁call▁begin｜>$<｜tool▁sep｜>{"name": "a"}<｜tool▁call▁end｜>',
        '<|tool_call_begin|>functions.$:0<|tool_call_argument_begin|>{"name": "a"}<|tool_call_end|>',
        '<|channel|>commentary to=functions.$ <|constrain|>json<|message|>{"name": "a"}<|call|>',
        "<function=$>\n<parameter=name>\na\n</parameter>\n</function>",
        "<tool_call>$\n<arg_key>name</arg_key><arg_value>a</arg_value></tool_call>",
        "<|tool_call>call:${name:a}<tool_call|>",
    ],
)
def test_a_tools_name_may_have_spaces(form):
    name = "Restart The Web Service"
    assert called(read(form.replace("$", name), TOOLS)) == [(name, {"name": "a"})]


@pytest.mark.parametrize(
    "text",
    [
        '[Werkzeug: write_file mit Argumenten {"path": "a"}]',
        '调用工具：write_file，参数：{"path": "a"}',
        'One moment. [Invoking write_file with path="a"]',
        "Tool: write_file\nInput:\n  path: a",
        '[Tool Call: write_file(path="a")]\nIt is saved.',
        'I will now call the write_file tool with the arguments {"path": "a"}',
        "```yaml\ntool: write_file\nargs:\n  path: a\n```",
        'CALL write_file path="a"',
        '<use tool="write_file" path="a"/>',
        "<run><name>write_file</name><path>a</path></run>",
        '**Tool:** writeFile\n**Arguments:** {"path": "a"}',
        '**Tool:** `write_file`\n**Arguments:**\n```json\n{"path": "a"}\n```',
        "[Calling tool: ping with arguments: {}]",
        '[Using write_file with {"path": "a", "output": "b"}]',
        '[Using write_file with {"text": "x, result: 3"}]',
        '[Using write_file with {"mode": "append to it", "path": "a"}]',
    ],
)
def test_an_attempt_in_an_unknown_notation_is_asked_about(text):
    reply = read(text, TOOLS)
    assert (reply.calls, reply.text) == ([], text)
    assert [suspect.reason for suspect in reply.suspects] == ["unclear"]


@pytest.mark.parametrize(
    "text",
    [
        '[Tool: write_file, Input: {"path": "a"}, Output: 812 bytes] It has 812 bytes.',
        '[Herramienta: write_file, Entrada: {"path": "a"}, Salida: {"n": 812}] Son 812.',
        "Tool: write_file\nInput: path=a\nResult: 812 bytes",
        '[ran write_file {"path": "a"} -> 812 bytes]',
        '[Calling tool: write_file({"path": "a"})]\n[Result: 812 bytes]',
        f'[Used write_file {{"path": "a"}}, Result: 812]\n{sentinel("ping")}',
    ],
)
def test_a_result_beside_an_attempt_is_never_shown(text):
    reply = read(text, TOOLS)
    assert "812" not in reply.text
    assert reply.fabricated == 1
    assert called(reply) == [("write_file", {"path": "a"})] or reply_asks(reply)


@pytest.mark.parametrize(
    "text",
    [
        "My tools:\n- write_file: path: where to write\n- ping",
        "- **write_file** (path: string, text: string)",
        "1. write_file\n   - path: The file to write\n   - text: Its content",
        'Use write_file(path="a") when you need a file.',
        'You can always save it by giving write_file the argument path="a".',
        'In Python:\n```python\nresult = write_file(path="a")\n```',
        '> [Calling tool: write_file with arguments: {"path": "a"}]',
        'For example:\n[Calling tool: write_file with arguments: {"path": "a"}]',
        '{"tools": {"write_file": {"path": {"type": "string"}}}}',
    ],
)
def test_talk_of_a_tool_costs_no_question(text):
    reply = read(text, TOOLS)
    assert (reply.calls, reply.text, reply_asks(reply)) == ([], text, False)


def test_an_account_of_a_real_call_is_no_attempt_but_one_with_other_values_is():
    history = [ToolResult("write_file", {"path": "old.txt"}, "812 bytes")]
    log = '[Tool: write_file, Input: {"path": "old.txt"}, Result: 812 bytes]'
    assert (read(log, TOOLS, history=history).text, read(log, TOOLS, history=history).suspects) == (
        log,
        [],
    )
    assert reply_asks(read(log.replace("old", "new").replace("812", "9"), TOOLS, history=history))
