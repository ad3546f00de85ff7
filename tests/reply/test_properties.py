"""Seeded properties of parsing and repair."""

import copy
import json
import re

import jsonschema
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lenient_core import Catalog, Options, parse
from lenient_core.reply.reading import grammar_with
from lenient_core.syntax.formats.table import DIALECTS
from lenient_core.syntax.raw import RawCall
from lenient_core.syntax.tokens import ENDINGS, REASONING, RESULTS
from lenient_core.tools.check import Checker
from tests.helpers import (
    CASES,
    called,
    examples,
    pieces,
    read,
    same_json,
    sentinel,
    streamed,
    tool,
)
from tests.reply.test_phrases import SENTENCES

FIELDS = {
    "text": "string",
    "count": "integer",
    "ratio": "number",
    "on": "boolean",
    "data": "object",
}
CATALOG = Catalog([tool("save", [], **FIELDS), tool("add", a="integer")])

BUILT_IN = grammar_with()
MARKERS = sorted({*BUILT_IN.dialects, *BUILT_IN.closers, *RESULTS, *REASONING, *REASONING.values()})
FRAGMENTS = [
    *"{}[]()<>\"'`\\,:.?= \n",
    *("\n> ", "\n| ", "\n\n    ", "\n- ", "<pre>", "<!--", "<add>", "<a>1</a></add>", "<|x|>"),
    *("<|im_end|>", "<|user|>", "<answer>", "Let me check:", "I won't run", "Shall I?", "Done."),
    *("</param", "<parameter=add>", "thought\n", "['add(a=1)'", "('add', ", '{"a": 1}', "\\_"),
    *("[Using add with ", "Tool: add\nInput: a=1", "\nResult: 3", "</s>", "<toolcalls>", "Wait."),
    *("```", "```json\n", "```python\n", "~~~", "Action: ", "Action Input: ", "Observation: "),
    *(
        '{"name": "add", "arguments": {"a": 1}}',
        '{"name": "save", "arguments": ',
        "add(a=1)",
        "add",
    ),
    *(
        "<parameter=text>",
        "</parameter>",
        "<arg_key>a</arg_key><arg_value>",
        "</arg_value>",
        "save>",
    ),
    *(
        "<|channel|>",
        "<|message|>",
        "<|start|>",
        "final",
        "analysis",
        "Sure",
        " and so",
        "日本",
        "//",
    ),
]
soup = st.lists(
    st.sampled_from(FRAGMENTS)
    | st.sampled_from(MARKERS)
    | st.sampled_from([d.example for d in DIALECTS]),
    max_size=14,
).map("".join)

scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
awkward = st.sampled_from(
    ["</tool_call> x", "<think>", "null", "007", "\n", "\\", '"', "{", "&amp;", "'"]
)
texts = st.lists(st.text(max_size=8) | awkward, max_size=4).map("".join)
keys = st.text("abcé_", min_size=1, max_size=3)
values = st.recursive(
    scalars | texts,
    lambda v: st.lists(v, max_size=3) | st.dictionaries(keys, v, max_size=3),
    max_leaves=6,
)
arguments = st.fixed_dictionaries(
    {"text": texts},
    optional={
        "count": st.integers(),
        "ratio": st.floats(allow_nan=False, allow_infinity=False),
        "on": st.booleans(),
        "data": st.dictionaries(keys, values, max_size=2),
    },
)


def tagged(template):
    def write(args):
        written = [(k, v, isinstance(v, str)) for k, v in args.items()]
        return "".join(
            template.format(k=k, v=v if s else json.dumps(v), s=json.dumps(s))
            for k, v, s in written
        )

    return write


def whole(args):
    return json.dumps({"name": "save", "arguments": args})


def python(args):
    return "save(" + ", ".join(f"{key}={value!r}" for key, value in args.items()) + ")"


def gemma(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{gemma(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(gemma, value))}]"
    return f'<|"|>{value}<|"|>' if isinstance(value, str) else json.dumps(value)


def pairs(call, key, value):
    pair = f"<{key}>{{k}}</{key}>\n<{value}>{{v}}</{value}>"
    return f"<{call}>save\n", tagged(pair), f"</{call}>"


def invoke(prefix):
    parameter = f'<{prefix}parameter name="{{k}}">{{v}}</{prefix}parameter>'
    return f'<{prefix}invoke name="save">', tagged(parameter), f"</{prefix}invoke>"


M3 = "]<]minimax[>["
WRITERS = {
    "xml_sentinel": ("<tool_call>\n", whole, "\n</tool_call>"),
    "xml_invoke": (
        '<invoke name="save">',
        tagged('<parameter name="{k}">{v}</parameter>'),
        "</invoke>",
    ),
    "kimi_special": (
        "<|tool_call_begin|>functions.save:0<|tool_call_argument_begin|>",
        json.dumps,
        "<|tool_call_end|>",
    ),
    "kimi_stripped": ("functions.save:0", json.dumps, ""),
    "kimi_k3": (
        '<|open|>call tool="save"<|sep|>',
        tagged('<|open|>argument key="{k}"<|sep|>{v}<|close|>argument<|sep|>'),
        "<|close|>call<|sep|>",
    ),
    "qwen_xml": (
        "<function=save>\n",
        tagged("<parameter={k}>\n{v}\n</parameter>\n"),
        "</function>",
    ),
    "llama_function": ("<function=save>", json.dumps, "</function>"),
    "llama": ("<|python_tag|>", whole, ""),
    "glm": (
        "<tool_call>save",
        tagged("<arg_key>{k}</arg_key><arg_value>{v}</arg_value>"),
        "</tool_call>",
    ),
    "deepseek": ("<｜tool▁call▁begin｜>save<｜tool▁sep｜>", json.dumps, "<｜tool▁call▁end｜>"),
    "deepseek_dsml": (
        '<｜DSML｜invoke name="save">',
        tagged('<｜DSML｜parameter name="{k}" string="{s}">{v}</｜DSML｜parameter>'),
        "</｜DSML｜invoke>",
    ),
    "mistral": ("[TOOL_CALLS]save[ARGS]", json.dumps, ""),
    "harmony": (
        "<|channel|>commentary to=functions.save <|constrain|>json<|message|>",
        json.dumps,
        "<|call|>",
    ),
    "gemma_tool_code": ("```tool_code\n", python, "\n```"),
    "gemma4": ("<|tool_call>call:save", gemma, "<tool_call|>"),
    "gemma4_stripped": ("call:save", gemma, ""),
    "phi": ("functools[", whole, "]"),
    "granite": ("<|tool_call|>[", whole, "]"),
    "nemotron": ("<TOOLCALL>[", whole, "]</TOOLCALL>"),
    "minimax_m3": (
        f'{M3}<invoke name="save">',
        tagged(M3 + "<{k}>{v}" + M3 + "</{k}>"),
        f"{M3}</invoke>",
    ),
    "minimax_stripped": (
        'invoke name="save">\n',
        tagged('parameter name="{k}">{v}parameter>\n'),
        "invoke>",
    ),
    "lfm": ("<|tool_call_start|>[", python, "]<|tool_call_end|>"),
    "cohere": ("<|START_ACTION|>[", whole, "]<|END_ACTION|>"),
    "internlm": ("<|action_start|><|plugin|>", whole, "<|action_end|>"),
    "apertus": ('<|tools_prefix|>[{"save": ', json.dumps, "}]<|tools_suffix|>"),
    "bracket_sentinel": ("[TOOL_CALL]", whole, "[/TOOL_CALL]"),
    "labelled": ("<tool>", whole, "</tool>"),
    "minicpm": (
        '<function name="save">',
        tagged('<param name="{k}"><![CDATA[{v}]]></param>'),
        "</function>",
    ),
    "xing": pairs("tool_call", "param_key", "param_value"),
    "iquest": pairs("iquest_tool_call", "arg_key", "arg_value"),
    "longcat": pairs("longcat_tool_call", "longcat_arg_key", "longcat_arg_value"),
    "k2_horizon": pairs("ifm|tool_call", "ifm|arg_key", "ifm|arg_value"),
    "hunyuan": pairs("tool_call:opensource", "arg_key:opensource", "arg_value:opensource"),
    "muse": invoke("atem:"),
    "gigachat_gcml": invoke("｜GCML｜"),
    "step3": invoke("steptml:"),
    "gigachat": ("function call<|role_sep|>\n", whole, ""),
    "inkling": ("<|message_model|>save<|content_invoke_tool_json|>", whole, "<|end_message|>"),
    "ergo": ("<ctrl3>", whole, "<ctrl4>"),
    "solar": (
        "<|tool_call:begin|>a1<|tool_call:name|>save<|tool_call:args|>",
        json.dumps,
        "<|tool_call:end|>",
    ),
    "plamo": (
        "<|plamo:begin_tool_request:plamo|><|plamo:begin_tool_name:plamo|>save<|plamo:end_tool_name:plamo|>"
        "<|plamo:begin_tool_arguments:plamo|><|plamo:constrain|>json<|plamo:msg|>",
        json.dumps,
        "<|plamo:end_tool_arguments:plamo|><|plamo:end_tool_request:plamo|>",
    ),
    "functionary": (">>>save\n", json.dumps, ""),
    "bracket_label": ("[Calling tool: save(", json.dumps, ")]"),
    "bracket_label, below": ("[function: save]\n", json.dumps, ""),
    "name_line": ("[save]\n", json.dumps, "\n[END_TOOL_REQUEST]"),
    "tool_tag": ("<save>\n", tagged("<{k}>\n{v}\n</{k}>\n"), "</save>"),
    "json": ("```json\n", whole, "\n```"),
    "pythonic": ("[", python, "]"),
    "react": ("Action: save\nAction Input: ", json.dumps, ""),
}


def write(dialect, args):
    opener, body, closer = WRITERS[dialect]
    return opener + body(args) + closer


@pytest.mark.parametrize(
    "dialect", [d for d in DIALECTS if d.example], ids=lambda dialect: dialect.name
)
def test_each_dialect_has_a_writer_and_reads_its_own_example(dialect):
    assert dialect.name in WRITERS
    reply = read(dialect.example, CATALOG)
    assert (called(reply), reply.text) == ([("add", {"a": 1})], "")
    assert (reply.calls[0].dialect, reply.calls[0].repairs) == (dialect.name, [])


@pytest.mark.parametrize("dialect", WRITERS)
@examples(40)
@given(args=arguments)
def test_any_arguments_come_back_exactly(dialect, args):
    assert same_json(called(read(write(dialect, args), CATALOG)), [("save", args)])


@pytest.mark.parametrize("dialect", WRITERS)
@examples(6)
@given(args=arguments)
def test_no_prefix_gives_other_arguments(dialect, args):
    text = write(dialect, args)
    for end in range(len(text)):
        calls = called(parse(text[:end], CATALOG, truncated=True))
        assert not calls or same_json(calls, [("save", args)]), text[:end]


@examples(1000)
@given(soup, st.integers(1, 9), st.booleans(), st.booleans(), st.sampled_from(["cut", "keep"]))
def test_any_chunking_gives_the_same_reply(text, size, truncated, in_reasoning, after):
    how = {"starts_in_reasoning": in_reasoning, "options": Options(after_fabrication=after)}
    whole_reply = parse(text, CATALOG, truncated, **how)
    assert streamed(pieces(text, size), CATALOG, truncated, **how) == whole_reply


@examples(300)
@given(st.sampled_from(CASES), st.integers(0, 300), st.integers(0, 9), st.text(max_size=3) | soup)
def test_a_damaged_reply_never_raises_and_releases_only_valid_calls(case, at, cut, inserted):
    schemas = {t["function"]["name"]: t["function"]["parameters"] for t in case["tools"]}
    for call in read(case["text"][:at] + inserted + case["text"][at + cut :], case["tools"]).calls:
        jsonschema.validate(call.args, schemas[call.name])


# What makes prose a quotation, or ends the turn, is left out: all else may stand before a call.
UNQUOTED = [
    *"{}[]()\"'\\,:.?!=*#_- \n",
    *(sentence for listed in SENTENCES.values() for sentence in listed),
    *(
        "add(a=2)",
        '{"name": "save", "arguments": {}}',
        "<b>",
        "\n\n    x\n",
        "User: yes\nAssistant: ",
    ),
]


@examples(1500)
@given(
    st.lists(st.sampled_from(UNQUOTED[:22]) | st.sampled_from(UNQUOTED), max_size=8).map("".join),
    st.sampled_from(["", " ", "\n"]),
    st.sampled_from([d.example for d in DIALECTS if d.example[:1] == "<" and d.marking > 1]),
)
def test_no_prose_makes_a_marked_call_vanish(prose, gap, call):
    assume(not re.search(r"""[{\[]\s*["'{\[\n]| {4}""", prose + gap))  # data, or indented code
    reply = parse(prose + gap + call, CATALOG)
    asked = reply.rejected or [each for each in reply.suspects if each.reason == "unclear"]
    assert ("add", {"a": 1}) in called(reply) or asked


PROSE = [
    *"{}[]()<>\"'`\\,:.?=~*# \n",
    "```",
    "<b>",
    '{"name": "Bob"}',
    "Action: go",
    "add",
    "save it",
    "é",
]


@examples(500)
@given(
    st.lists(
        st.sampled_from(PROSE) | st.text(max_size=4).filter(lambda t: t not in ENDINGS), max_size=20
    ).map("".join)
)
def test_text_with_no_call_comes_back_unchanged(text):
    reply = read(text, [tool("send_mail", to="string")])
    assert (reply.text, reply.calls, reply.rejected) == (text, [], [])


NESTED = tool(
    "plan",
    ["title"],
    title="string",
    size={"anyOf": [{"type": "integer"}, {"type": "null"}]},
    mode={"enum": ["fast", "Slow"]},
    tags={"type": "array", "items": {"type": "string"}},
    spec={"type": "object", "properties": {"kind": {"type": "string"}, "on": {"type": "boolean"}}},
)
PLAN = Catalog([NESTED])
sloppy_keys = st.sampled_from(
    [
        "title",
        "Title",
        "titel",
        "size",
        "mode",
        "tags",
        "spec",
        "kind",
        "type",
        "on",
        "value",
        "arguments",
        "x",
    ]
)
sloppy = st.recursive(
    st.sampled_from(
        [None, True, 3, 2.5, "3", "a", "true", "null", "FAST", '["a"]', '{"on": "true"}']
    ),
    lambda v: st.lists(v, max_size=2) | st.dictionaries(sloppy_keys, v, max_size=3),
    max_leaves=5,
)


@given(
    st.fixed_dictionaries(
        {"title": texts},
        optional={
            "size": st.none() | st.integers(),
            "tags": st.lists(texts, max_size=3),
            "spec": st.fixed_dictionaries({}, optional={"kind": texts, "on": st.booleans()}),
        },
    )
)
def test_valid_arguments_pass_unchanged(args):
    (call,) = parse(sentinel("plan", **args), PLAN).calls
    assert (json.dumps(call.args), call.repairs) == (json.dumps(args), [])


@examples(800)
@given(st.dictionaries(sloppy_keys, sloppy, max_size=3), st.booleans())
def test_repair_fits_the_schema_is_idempotent_and_mutates_nothing(args, titled):
    args = {"title": "t"} | args if titled else args
    before = copy.deepcopy((args, NESTED))
    verdict = Checker(PLAN, Options(), ()).check(RawCall("plan", args, "native", ""))
    assert (args, NESTED) == before
    if verdict.type == "call":
        jsonschema.validate(verdict.args, NESTED["function"]["parameters"])
        assert same_json(
            called(parse(sentinel("plan", **verdict.args), PLAN)), [("plan", verdict.args)]
        )
