"""The forms in which a model is taught to call.

One object teaches a form, writes earlier calls and their results in it, and names it in
corrections, so that the three cannot disagree.
"""

import html
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lenient_core.tools.results import ToolResult

Called = tuple[str, Mapping[str, Any]]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _raw(value: object) -> str:
    return value if isinstance(value, str) else _json(value)


def _named_results(results: Sequence[ToolResult]) -> str:
    blocks = [
        f'<result name="{html.escape(result.name)}" id="{html.escape(result.id)}">'
        f"\n{result.text}\n</result>"
        for result in results
    ]
    return "\n".join(["<function_results>", *blocks, "</function_results>"])


def _in_words(results: Sequence[ToolResult]) -> str:
    return "\n".join(f"{each.name} returned: {each.text}" for each in results)


def _tool_responses(results: Sequence[ToolResult]) -> str:
    return "\n".join(f"<tool_response>\n{each.text}\n</tool_response>" for each in results)


def _output_fences(results: Sequence[ToolResult]) -> str:
    def fenced(text: str) -> str:
        fence = "`" + max(["``", *re.findall("```+", text)], key=len)
        return f"{fence}tool_output\n{text}\n{fence}"

    return "\n".join(fenced(result.text) for result in results)


@dataclass(frozen=True)
class CallFormat:
    """`call` writes one call from its name and arguments, and `batch` holds those of one reply."""

    call: Callable[[str, Mapping[str, Any]], str]
    batch: tuple[str, str, str] = ("", "\n", "")  # before, between and after the calls
    results: Callable[[Sequence[ToolResult]], str] = _named_results
    pattern: str = ""  # what the model is shown; by default, a call with placeholders
    several: str = "the calls"  # what a batch is called
    strippable: bool = False  # its marker is a special token, which a server may leave out
    label: str = "{name}"  # what `call` gets as the name; it may hold the call's `number`

    @property
    def form(self) -> str:
        return self.pattern or self.write([("tool_1", {"key_1": "value_1", "key_2": "value_2"})])

    def write(self, calls: Sequence[Called], first: int = 0) -> str:
        """`first` counts the conversation's earlier calls."""
        before, between, after = self.batch
        written = [
            self.call(self.label.format(name=name, number=number), args)
            for number, (name, args) in enumerate(calls, first)
        ]
        return before + between.join(written) + after if calls else ""


@dataclass(frozen=True)
class _Layout:
    """Writes a call into a template, of its `name`, its `json` arguments or the whole `object`."""

    template: str
    argument: str = ""  # for each of the `tagged` ones, of its `key`, `value` and `is_text`

    def __call__(self, name: str, args: Mapping[str, Any]) -> str:
        tagged = "".join(
            self.argument.format(key=key, value=_raw(value), is_text=_json(isinstance(value, str)))
            for key, value in (args.items() if self.argument else ())
        )
        written = _json(args)
        whole = f'{{"name": {_json(name)}, "arguments": {written}}}'
        return self.template.format(name=name, json=written, object=whole, tagged=tagged)


def _python(name: str, args: Mapping[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={_json(value)}' for key, value in args.items())})"


_OBJECT = _Layout("{object}")
_DSML = _Layout(
    '<｜DSML｜invoke name="{name}">\n{tagged}</｜DSML｜invoke>',
    '<｜DSML｜parameter name="{key}" string="{is_text}">{value}</｜DSML｜parameter>\n',
)

# Shown a list, a small model makes parallel calls; shown a list of two, it stops at two.
PLAIN = CallFormat(
    _Layout("<tool_call>{object}</tool_call>"),
    pattern='<tool_call>[{"name": "tool_1", "arguments": {"key_1": "value_1", "key_2": "value_2"}}'
    ", ... (more calls as needed)]</tool_call>",
    several="a list of calls",
)
# A model of under a billion parameters copies placeholders, and never ends a list of calls.
TINY = replace(PLAIN, pattern='<tool_call>{"name": ..., "arguments": {...}}</tool_call>')
# For the history alone, of a model that would copy its earlier call.
IN_WORDS = CallFormat(lambda name, args: f"I will use {name}.", results=_in_words)
# No server's parser looks for this tag.
NEUTRAL = CallFormat(_Layout("<tool_use>{object}</tool_use>"))

HERMES = CallFormat(_Layout("<tool_call>\n{object}\n</tool_call>"), results=_tool_responses)
QWEN_XML = CallFormat(
    _Layout(
        "<tool_call>\n<function={name}>\n{tagged}</function>\n</tool_call>",
        "<parameter={key}>\n{value}\n</parameter>\n",
    ),
    results=_tool_responses,
)
GLM = CallFormat(
    _Layout(
        "<tool_call>{name}\n{tagged}</tool_call>",
        "<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n",
    ),
    results=_tool_responses,
)
LLAMA = CallFormat(_Layout("<function={name}>{json}</function>"))
GEMMA = CallFormat(_python, ("```tool_code\n", "\n", "\n```"), _output_fences)
MISTRAL = CallFormat(_OBJECT, ("[TOOL_CALLS][", ", ", "]"), strippable=True)
MISTRAL_ARGS = CallFormat(_Layout("[TOOL_CALLS]{name}[ARGS]{json}"), ("", "", ""), strippable=True)
MISTRAL_IDS = replace(MISTRAL_ARGS, label="{name}[CALL_ID]call{number:05}")
GRANITE = CallFormat(
    _OBJECT,
    ("<|tool_call|>[", ", ", "]"),
    several="<|tool_call|> followed by a JSON list of tools used",
    strippable=True,
)
PHI = CallFormat(_OBJECT, ("<|tool_call|>[", ", ", "]<|/tool_call|>"), strippable=True)
DEEPSEEK = CallFormat(
    _Layout("<｜tool▁call▁begin｜>{name}<｜tool▁sep｜>{json}<｜tool▁call▁end｜>"),
    ("<｜tool▁calls▁begin｜>", "", "<｜tool▁calls▁end｜>"),
)
DSML = CallFormat(_DSML, ("<｜DSML｜function_calls>\n", "\n", "\n</｜DSML｜function_calls>"))
DSML_V4 = CallFormat(_DSML, ("<｜DSML｜tool_calls>\n", "\n", "\n</｜DSML｜tool_calls>"))
KIMI = CallFormat(
    _Layout("<|tool_call_begin|>{name}<|tool_call_argument_begin|>{json}<|tool_call_end|>"),
    ("<|tool_calls_section_begin|>", "", "<|tool_calls_section_end|>"),
    strippable=True,
    label="functions.{name}:{number}",
)
