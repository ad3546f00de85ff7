"""The dialects, as data. `Dialect` says how an entry is read."""

import re

from lenient_core.syntax.dialects import QUOTED_NAME, Dialect, Tags
from lenient_core.syntax.formats import headers, irregular, react
from lenient_core.syntax.raw import Marking
from lenient_core.syntax.tokens import CHANNEL_OPENERS, deepseek

_OBJECT = '{"name": "add", "arguments": {"a": 1}}'
_LIST = f"[{_OBJECT}]"


def _dsml(*templates: str) -> tuple[str, ...]:
    """Spell DeepSeek's tags in each way that its versions, and the servers, do."""
    prefixes = [f"{bar}DSML{bar}{gap}" for bar in ("｜", "｜｜", "|") for gap in ("", " ", "\xa0")]
    return tuple(template.format(prefix) for template in templates for prefix in prefixes)


def _pairs(name: str, call: str, key: str, value: str, wrapper: str = "") -> Dialect:
    """GLM's shape, which other families write with tags of their own."""
    tags = [call, wrapper] if wrapper else [call]
    return Dialect(
        name,
        [f"<{tag}>" for tag in tags],
        [f"</{tag}>" for tag in tags],
        head=r"{name}\s*(?:<tool_sep[:\w]*>)?",
        tags=Tags(
            (f"<{key}>",),
            f"<{value}>",
            (f"</{value}>",),
            key=rf"(?P<key>[^<>]+)</{re.escape(key)}>\s*(?:<\S*type>[^<>]*</\S*type>\s*)?",
        ),
        example=f"<{call}>add<{key}>a</{key}><{value}>1</{value}></{call}>",
    )


def _invoke(name: str, prefix: str, wrappers: dict[str, str]) -> Dialect:
    """`invoke` and `parameter` tags in a family's namespace."""
    return Dialect(
        name,
        [*wrappers, f"<{prefix}invoke name="],
        [*wrappers.values(), f"</{prefix}invoke>"],
        head=_ATTRIBUTE,
        tags=Tags((f"<{prefix}parameter",), ">", (f"</{prefix}parameter>",)),
        marking=Marking.TOKEN if "｜" in "".join(wrappers) else Marking.MARKED,
        example=f'<{prefix}invoke name="add"><{prefix}parameter name="a">1</{prefix}parameter>'
        f"</{prefix}invoke>",
    )


def _around(
    name: str,
    openers: list[str],
    closers: list[str],
    marking: Marking = Marking.TOKEN,
    body: str = _OBJECT,
) -> Dialect:
    """Markers with no head. `body` is what the family usually puts between them."""
    example = openers[0] + body + "".join(closers[:1])
    return Dialect(name, openers, closers, marking=marking, example=example)


def _plamo(edge: str, *parts: str) -> list[str]:
    return [f"<|plamo:{edge}_tool_{part}:plamo|>" for part in parts]


_INVOKE_WRAPPERS = ("function_calls", "minimax:tool_call", "ernie:tool_call", "dots_function_call")
_LABEL_TAGS = ("<tool>", "<tools>", "<function>", "<functioncall>")
_M3 = "]<]minimax[>["
_ATTRIBUTE = QUOTED_NAME + r"""(?:\s+(?:id|index|type)=[^\s<>]+)*\s*>?"""

DIALECTS = (
    _around(
        "xml_sentinel",
        ["<tool_call>", "<function_call>", "<tool_calls>", "<tool_use>", "```tool_call"],
        ["</tool_call>", "</function_call>", "</tool_calls>", "</tool_use>"],
        Marking.MARKED,
    ),
    Dialect(
        "xml_invoke",
        [*(f"<{tag}>" for tag in _INVOKE_WRAPPERS), "<invoke name="],
        [*(f"</{tag}>" for tag in _INVOKE_WRAPPERS), "</invoke>", "</function>"],
        head=_ATTRIBUTE,
        tags=Tags(("<parameter", "<param"), ">", ("</parameter>", "</param>")),
        example='<invoke name="add"><parameter name="a">1</parameter></invoke>',
    ),
    Dialect(
        "minicpm",
        ["<function name="],
        ["</function>"],
        head=_ATTRIBUTE,
        tags=Tags(("<parameter", "<param"), ">", ("</parameter>", "</param>"), cdata=True),
        example='<function name="add"><param name="a">1</param></function>',
    ),
    Dialect(
        "kimi_special",
        ["<|tool_calls_section_begin|>", "<|tool_call_section_begin|>", "<|tool_call_begin|>"],
        ["<|tool_calls_section_end|>", "<|tool_call_section_end|>", "<|tool_call_end|>"],
        head=r"(?:functions\.)?{name}(?::\d+)?\s*(?:<\|tool_call_argument_begin\|>)?",
        marking=Marking.TOKEN,
        example="<|tool_call_begin|>functions.add:0<|tool_call_argument_begin|>"
        '{"a": 1}<|tool_call_end|>',
    ),
    Dialect(
        "kimi_stripped",
        ["functions."],
        head=r"{name}(?::\d+)?\s*(?:<\|tool_call_argument_begin\|>)?",
        marking=Marking.LABEL,
        example='functions.add:0{"a": 1}',
    ),
    Dialect(
        "kimi_headless",
        ["<|tool_call_argument_begin|>"],
        marking=Marking.TOKEN,
        reader=irregular.name_before_opener,
    ),
    Dialect(
        "kimi_k3",
        ["<|open|>tools<|sep|>", "<|open|>call"],
        ["<|close|>tools<|sep|>", "<|close|>call<|sep|>"],
        head=r'tool="{name}"[^<]*<\|sep\|>',
        tags=Tags(
            ("<|open|>argument",),
            "<|sep|>",
            ("<|close|>argument<|sep|>",),
            key=r'\s*key="(?P<key>[^"]*)"[^<]*',
        ),
        marking=Marking.TOKEN,
        example='<|open|>call tool="add" index="1"<|sep|><|open|>argument key="a" type="number"'
        "<|sep|>1<|close|>argument<|sep|><|close|>call<|sep|>",
    ),
    Dialect(
        "qwen_xml",
        ["<seed:tool_call>", "<zyphra_tool_call>", "<function="],
        ["</seed:tool_call>", "</zyphra_tool_call>", "</function>", "</function\n", "</function/>"],
        head=QUOTED_NAME + r"\s*[>=]?",
        tags=Tags(("<parameter",), ">", ("</parameter>",), padded=True),
        example="<function=add>\n<parameter=a>\n1\n</parameter>\n</function>",
    ),
    Dialect(
        "llama_function",
        ["<function="],
        ["</function>"],
        head=QUOTED_NAME + r"\s*[>=,]?",
        example='<function=add>{"a": 1}</function>',
    ),
    Dialect(
        "llama",
        ["<|python_tag|>", "<|python_start|>"],
        ["<|python_end|>"],
        head=r"{name}(?:\.call)?",
        marking=Marking.TOKEN,
        example='<|python_tag|>{"name": "add", "parameters": {"a": 1}}',
    ),
    _pairs("glm", "tool_call", "arg_key", "arg_value"),
    _pairs("xing", "tool_call", "param_key", "param_value"),
    _pairs("iquest", "iquest_tool_call", "arg_key", "arg_value"),
    _pairs("longcat", "longcat_tool_call", "longcat_arg_key", "longcat_arg_value"),
    _pairs("k2_horizon", "ifm|tool_call", "ifm|arg_key", "ifm|arg_value", "ifm|tool_calls"),
    _pairs(
        "hunyuan",
        *(f"{tag}:opensource" for tag in ("tool_call", "arg_key", "arg_value", "tool_calls")),
    ),
    _invoke("muse", "atem:", {"<atem:function_calls>": "</atem:function_calls>"}),
    _invoke("gigachat_gcml", "｜GCML｜", {"<｜GCML｜tool_calls>": "</｜GCML｜tool_calls>"}),
    _invoke(
        "step3",
        "steptml:",
        {f"<｜{tag}_begin｜>": f"<｜{tag}_end｜>" for tag in ("tool_calls", "tool_call")},
    ),
    Dialect(
        "deepseek",
        deepseek("tool calls begin", "tool call begin"),
        deepseek("tool calls end", "tool call end"),
        head=r"(?:function\s*<.tool▁sep.>\s*)?{name}\s*(?:<.tool▁sep.>)?",
        marking=Marking.TOKEN,
        example='<｜tool▁call▁begin｜>add<｜tool▁sep｜>{"a": 1}<｜tool▁call▁end｜>',
    ),
    Dialect(
        "deepseek_dsml",
        _dsml("<{}function_calls>", "<{}tool_calls>", "<{}calls>", "<{}invoke name="),
        _dsml("</{}function_calls>", "</{}tool_calls>", "</{}calls>", "</{}invoke>"),
        head=_ATTRIBUTE,
        tags=Tags(_dsml("<{}parameter"), ">", _dsml("</{}parameter>")),
        marking=Marking.TOKEN,
        example='<｜DSML｜invoke name="add"><｜DSML｜parameter name="a" string="false">1'
        "</｜DSML｜parameter></｜DSML｜invoke>",
    ),
    Dialect(
        "mistral",
        ["[TOOL_CALLS]"],
        ["[/TOOL_CALLS]"],
        head=r"{name}\s*(?:\[CALL_ID\]\s*\w+\s*)?(?:\[ARGS\])?",
        marking=Marking.TOKEN,
        example='[TOOL_CALLS]add[ARGS]{"a": 1}',
    ),
    Dialect(
        "harmony",
        [
            *CHANNEL_OPENERS,
            headers.BARE_RECIPIENT,
            *(
                f"{role}{channel}to=functions."
                for role in ("", "assistant", "assistant ")
                for channel in ("", "commentary ", "analysis ")
            ),
        ],
        ["<|call|>", "<|end|>", "<|eom|>"],
        head=r"(?:functions\.)?{name}(?:(?:\s|<\|\w+\|>)(?:json|code|commentary|analysis)?)*",
        marking=Marking.TOKEN,
        reader=headers.addressed_call,
        example='<|channel|>commentary to=functions.add <|constrain|>json<|message|>{"a": 1}',
    ),
    Dialect(
        "gemma_tool_code",
        ["```tool_code", "<tool_code>"],
        ["</tool_code>"],
        example="```tool_code\nadd(a=1)\n```",
    ),
    Dialect(
        "gemma4",
        ["<|tool_call>", "<|tool_call|>call:", "<start_function_call>", "<call:"],
        ["<tool_call|>", "<end_function_call>"],
        head=r"(?:call:|:)?(?:default_api:)?{name}(?::(?P=name))?",
        marking=Marking.TOKEN,
        bare_words=True,
        example="<|tool_call>call:add{a:1}<tool_call|>",
    ),
    Dialect(
        "gemma4_stripped",
        ["call:"],
        head=r"(?:default_api:)?{name}",
        marking=Marking.LABEL,
        bare_words=True,
        example="call:add{a:1}",
    ),
    _around("phi", ["functools"], [], Marking.LABEL, _LIST),
    Dialect(
        "granite",
        ["<|tool_call|>", "<|tool_calls|>"],
        ["<|/tool_call|>", "<|/tool_calls|>"],
        marking=Marking.TOKEN,
        example=f"<|tool_call|>{_LIST}",
    ),
    Dialect(
        "nemotron",
        ["<TOOLCALL>", "<toolcall>", "<TOOL_CALL>"],
        ["</TOOLCALL>", "</toolcall>", "</TOOL_CALL>"],
        example='<TOOLCALL>[{"name": "add", "arguments": {"a": 1}}]</TOOLCALL>',
    ),
    Dialect(
        "minimax_m3",
        [f"{_M3}<tool_call>", f"{_M3}<invoke name="],
        [f"{_M3}</tool_call>", f"{_M3}</invoke>"],
        head=_ATTRIBUTE,
        tags=Tags((f"{_M3}<",), ">", (f"{_M3}</",), key=r"(?P<key>[^<>/]+)", elements=True),
        marking=Marking.TOKEN,
        example=f'{_M3}<invoke name="add">{_M3}<a>1{_M3}</a>{_M3}</invoke>',
    ),
    Dialect(
        "minimax_stripped",
        ["invoke name="],
        ["invoke>"],
        head=_ATTRIBUTE,
        tags=Tags(("parameter", "<parameter"), ">", ("parameter>", "</parameter>")),
        marking=Marking.LABEL,
        example='invoke name="add">\nparameter name="a">1parameter>\ninvoke>',
    ),
    _around("lfm", ["<|tool_call_start|>"], ["<|tool_call_end|>"], body="[add(a=1)]"),
    _around(
        "cohere",
        ["<|START_ACTION|>"],
        ["<|END_ACTION|>"],
        body='[{"tool_name": "add", "parameters": {"a": 1}}]',
    ),
    _around(
        "internlm",
        ["<|action_start|>", "<|plugin|>"],
        ["<|action_end|>"],
        body='<|plugin|>{"name": "add", "parameters": {"a": 1}}',
    ),
    _around("apertus", ["<|tools_prefix|>"], ["<|tools_suffix|>"], body='[{"add": {"a": 1}}]'),
    _around(
        "gigachat", ["function call<|role_sep|>", "<|function_call|>"], [], body=f"\n{_OBJECT}"
    ),
    _around(
        "inkling",
        ["<|content_invoke_tool_json|>"],
        ["<|end_message|>"],
        body='{"name": "add", "args": {"a": 1}}',
    ),
    _around("ergo", ["<ctrl3>"], ["<ctrl4>"]),
    Dialect(
        "solar",
        ["<|tool_call:begin|>"],
        ["<|tool_call:end|>"],
        head=r"[\w-]*<\|tool_call:name\|>{name}<\|tool_call:args\|>",
        marking=Marking.TOKEN,
        example='<|tool_call:begin|>0<|tool_call:name|>add<|tool_call:args|>{"a": 1}'
        "<|tool_call:end|>",
    ),
    Dialect(
        "plamo",
        _plamo("begin", "requests", "request", "name"),
        _plamo("end", "requests", "request", "arguments"),
        head=r"{name}(?:\s*<\|plamo:\w+(?::plamo)?\|>(?:json)?)+",
        marking=Marking.TOKEN,
        example="<|plamo:begin_tool_name:plamo|>add<|plamo:end_tool_name:plamo|>"
        '<|plamo:begin_tool_arguments:plamo|>{"a": 1}<|plamo:end_tool_arguments:plamo|>',
    ),
    Dialect(
        "functionary",
        [">>>"],
        marking=Marking.LABEL,
        reader=irregular.recipient_line,
        example='>>>add\n{"a": 1}',
    ),
    Dialect(
        "bracket_label",
        ["[Calling tool:", "[Tool call:", "[function:", "[Function:", "[tool:", "[Tool:"],
        marking=Marking.LABEL,
        reader=irregular.in_brackets,
        example='[Calling tool: add({"a": 1})]',
    ),
    Dialect(
        "react",
        react.ACTION,
        marking=Marking.LABEL,
        reader=react.read,
        example='Action: add\nAction Input: {"a": 1}',
    ),
    Dialect(
        "bracket_sentinel",
        ["[TOOL_CALL]", "[TOOL_REQUEST]"],
        ["[/TOOL_CALL]", "[END_TOOL_REQUEST]"],
        example='[TOOL_CALL]{"tool": "add", "args": {"a": 1}}[/TOOL_CALL]',
    ),
    Dialect(
        "labelled",
        [*_LABEL_TAGS, "<functioncall ", "<tool_call\n", "function_call:", "tool_call:"],
        ["</tool>", "</tools>", "</functioncall>"],
        marking=Marking.LABEL,
        example='<tool>{"name": "add", "arguments": {"a": 1}}</tool>',
    ),
)
