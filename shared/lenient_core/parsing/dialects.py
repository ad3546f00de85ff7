"""The formats, as data.

Every call is an opener, a head, a body and a closer. The head holds the name, unless the body is
a JSON object that does. The body is told by its first character: JSON, Python-style arguments, or
the dialect's tagged values. Tags that only group calls count as openers and closers too.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lenient_core.parsing.raw import Marking

NAME = r"(?P<name>\w[\w.:/\\-]*?)"
QUOTED_NAME = r"""\s*["']?(?P<name>[^"'<>\n]+?)["']?"""


@dataclass(frozen=True)
class Tags:
    """How a dialect writes one argument: an opener, the key, `key_end`, the value, a closer."""

    openers: tuple[str, ...]
    key_end: str
    closers: tuple[str, ...]
    key: str = r"""(?:\s*name)?\s*=\s*(?P<q>["']?)(?P<key>[^<>\n]+?)(?P=q)(?:\s+\w+=[^<>]*|\s*)"""
    padded: bool = False  # the dialect adds a newline at each edge of a value
    elements: bool = False  # the key is the tag, and a closer repeats it: <key>value</key>


@dataclass(frozen=True)
class Dialect:
    """A way to write a call. Experimental: its fields may still grow.

    `head` is a regular expression for all that stands between the opener and the arguments;
    `{name}` in it matches the tool's name. An opener that starts with a letter is only seen at
    the start of a line or sentence.
    """

    name: str
    openers: Sequence[str]
    closers: Sequence[str] = ()
    head: str = "{name}"
    tags: Tags | None = None
    marking: Marking = Marking.MARKED
    bare_words: bool = False  # keys, and values of plain words, carry no quotes
    example: str = ""

    def __post_init__(self) -> None:
        for field in ("openers", "closers"):
            given = getattr(self, field)
            object.__setattr__(self, field, (given,) if isinstance(given, str) else tuple(given))
        if not self.openers or not all(m and m == m.lstrip() for m in self.markers):
            raise ValueError(
                f"Dialect {self.name!r} needs an opener, and no marker may be empty "
                "or start with white space."
            )
        if "name" not in self.head_pattern.groupindex:
            raise ValueError(f"The head of dialect {self.name!r} must contain {{name}}.")

    @property
    def markers(self) -> tuple[str, ...]:
        return (*self.openers, *self.closers)

    @cached_property
    def head_pattern(self) -> re.Pattern[str]:
        return re.compile(self.head.replace("{name}", NAME))


def _dsml(*templates: str) -> tuple[str, ...]:
    """Spell DeepSeek's tags in each way that its versions, and the servers, do."""
    prefixes = [f"{bar}DSML{bar}{gap}" for bar in ("｜", "｜｜", "|") for gap in ("", " ", "\xa0")]
    return tuple(template.format(prefix) for template in templates for prefix in prefixes)


def _deepseek(*words: str) -> tuple[str, ...]:
    tokens = [f"<｜{word.replace(' ', '▁')}｜>" for word in words]
    return (*tokens, *(token.replace("｜", "|") for token in tokens))


_M3 = "]<]minimax[>["
_ATTRIBUTE = QUOTED_NAME + r"""(?:\s+(?:id|index|type)=[^\s<>]+)*\s*>?"""

DIALECTS = (
    Dialect(
        "xml_sentinel",
        ["<tool_call>", "<function_call>", "<tool_calls>", "<tool_use>", "```tool_call"],
        ["</tool_call>", "</function_call>", "</tool_calls>", "</tool_use>"],
        example='<tool_call>{"name": "add", "arguments": {"a": 1}}</tool_call>',
    ),
    Dialect(
        "xml_invoke",
        ["<function_calls>", "<minimax:tool_call>", "<invoke name=", "<function name="],
        ["</function_calls>", "</minimax:tool_call>", "</invoke>", "</function>"],
        head=_ATTRIBUTE,
        tags=Tags(("<parameter", "<param"), ">", ("</parameter>", "</param>")),
        example='<invoke name="add"><parameter name="a">1</parameter></invoke>',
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
        ["<seed:tool_call>", "<function="],
        ["</seed:tool_call>", "</function>"],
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
        ["<|python_end|>", "<|eom_id|>", "<|eot_id|>"],
        head=r"{name}(?:\.call)?",
        marking=Marking.TOKEN,
        example='<|python_tag|>{"name": "add", "parameters": {"a": 1}}',
    ),
    Dialect(
        "glm",
        ["<tool_call>"],
        ["</tool_call>"],
        tags=Tags(
            ("<arg_key>",), "<arg_value>", ("</arg_value>",), key=r"(?P<key>[^<>]+)</arg_key>\s*"
        ),
        example="<tool_call>add<arg_key>a</arg_key><arg_value>1</arg_value></tool_call>",
    ),
    Dialect(
        "deepseek",
        _deepseek("tool calls begin", "tool call begin"),
        _deepseek("tool calls end", "tool call end", "end of sentence"),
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
        ["[/TOOL_CALLS]", "</s>"],
        head=r"{name}\s*(?:\[CALL_ID\]\s*\w+\s*)?(?:\[ARGS\])?",
        marking=Marking.TOKEN,
        example='[TOOL_CALLS]add[ARGS]{"a": 1}',
    ),
    Dialect(
        "harmony",
        [
            f"{role}{channel}to=functions."
            for role in ("", "assistant", "assistant ")
            for channel in ("", "commentary ", "analysis ")
        ],
        ["<|call|>", "<|end|>", "<|return|>"],
        head=r"(?:functions\.)?{name}(?:(?:\s|<\|\w+\|>)(?:json|code|commentary|analysis)?)*",
        marking=Marking.TOKEN,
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
        ["<|tool_call>", "<start_function_call>", "<call:"],
        ["<tool_call|>", "<end_function_call>"],
        head=r"(?:call:)?(?:default_api:)?{name}",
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
    Dialect(
        "phi",
        ["functools"],
        marking=Marking.LABEL,
        example='functools[{"name": "add", "arguments": {"a": 1}}]',
    ),
    Dialect(
        "granite",
        ["<|tool_call|>", "<|tool_calls|>"],
        ["<|/tool_call|>", "<|/tool_calls|>", "<|end_of_text|>"],
        marking=Marking.TOKEN,
        example='<|tool_call|>[{"name": "add", "arguments": {"a": 1}}]',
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
    Dialect(
        "lfm",
        ["<|tool_call_start|>"],
        ["<|tool_call_end|>", "<|im_end|>"],
        marking=Marking.TOKEN,
        example="<|tool_call_start|>[add(a=1)]<|tool_call_end|>",
    ),
    Dialect(
        "cohere",
        ["<|START_ACTION|>"],
        ["<|END_ACTION|>"],
        marking=Marking.TOKEN,
        example='<|START_ACTION|>[{"tool_name": "add", "parameters": {"a": 1}}]<|END_ACTION|>',
    ),
    Dialect(
        "internlm",
        ["<|action_start|>", "<|plugin|>"],
        ["<|action_end|>"],
        marking=Marking.TOKEN,
        example='<|action_start|><|plugin|>{"name": "add", "parameters": {"a": 1}}<|action_end|>',
    ),
    Dialect(
        "apertus",
        ["<|tools_prefix|>"],
        ["<|tools_suffix|>"],
        marking=Marking.TOKEN,
        example='<|tools_prefix|>[{"add": {"a": 1}}]<|tools_suffix|>',
    ),
    Dialect(
        "bracket_sentinel",
        ["[TOOL_CALL]", "[TOOL_REQUEST]"],
        ["[/TOOL_CALL]", "[END_TOOL_REQUEST]"],
        example='[TOOL_CALL]{"tool": "add", "args": {"a": 1}}[/TOOL_CALL]',
    ),
    Dialect(
        "labelled",
        ["<tool>", "<tools>", "<function>", "<functioncall>", "function_call:", "tool_call:"],
        ["</tool>", "</tools>", "</functioncall>"],
        marking=Marking.LABEL,
        example='<tool>{"name": "add", "arguments": {"a": 1}}</tool>',
    ),
)

# Formats with no opener of their own.
NATIVE = "native"
BARE_JSON = Dialect("json", ["{"], marking=Marking.BARE)
PYTHONIC = Dialect("pythonic", ["["], marking=Marking.BARE)
REACT = Dialect("react", ["Action:", "**Action:**", "**Action**:"], marking=Marking.LABEL)
OBSERVATION = ("Observation:", "Observation 1:", "**Observation:**", "**Observation**:")

REASONING = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
}

# Tokens that frame an answer. They end any reasoning, and are never shown.
FRAMING = (
    "<|open|>response<|sep|>",
    "<|close|>response<|sep|>",
    "<|close|>message<|sep|>",
    "<|START_RESPONSE|>",
    "<|END_RESPONSE|>",
)

# How a runtime hands a tool's result to the model. From the model itself, it is an invention.
RESULTS = {
    **{
        f"<{tag}{end}": f"</{tag}>"
        for end in (">", " ")
        for tag in (
            "function_results",
            "function_result",
            "function_response",
            "tool_response",
            "tool_result",
            "tool_results",
            "tool_output",
        )
    },
    "<result name=": "</result>",
    "```tool_output": "```",
    "```tool_outputs": "```",
    "```tool_result": "```",
    "```tool_response": "```",
    "[TOOL_RESULTS]": "[/TOOL_RESULTS]",
    "[TOOL_RESULT]": "[END_TOOL_RESULT]",
    "<|tool_response>": "<tool_response|>",
    "<|tool_response_start|>": "<|tool_response_end|>",
    "<start_function_response>": "<end_function_response>",
    "<|observation|>": "<|assistant|>",
    "<|start_header_id|>ipython": "<|eot_id|>",
    "<|start|>functions.": "<|end|>",
    **dict(
        zip(
            _deepseek("tool outputs begin", "tool output begin"),
            _deepseek("tool outputs end", "tool output end"),
            strict=True,
        )
    ),
}
