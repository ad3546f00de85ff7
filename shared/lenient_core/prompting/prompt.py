"""The words that tell a model about its tools."""

import json
import re
import warnings
from collections.abc import Mapping
from typing import Any

from lenient_core.options import Options
from lenient_core.prompting.listing import describe
from lenient_core.repair.catalog import Catalog, Tool, tools_of
from lenient_core.turn.models import Model

# Tuned with benchmarks/live.py and `lenient doctor`: measure again after any change. Shown a list,
# a small model makes parallel calls; shown a list of two, it stops at two. Unless plain words are
# a numbered choice of their own, it answers "Hello!" with a call. No tag stands in the closing
# sentences, because a repeat penalty on the last 64 tokens can keep a model from opening a call.
FORM = (
    '<tool_call>[{"name": "tool_1", "arguments": {"key_1": "value_1", "key_2": "value_2"}}, '
    "... (more calls as needed)]</tool_call>"
)
_BEFORE_TOOLS = (
    "You are a helpful assistant. Most requests need no tool: answer those yourself, in plain "
    "words. Through these tools you can also act, calculate and get live data:"
)
_AFTER_TOOLS = (
    "There are two ways to reply.\n"
    "1. A tool does what the user asks. Reply with only a list of calls, one for each thing that "
    f"is asked, with every detail that the user gives:\n{FORM}\n"
    "The results will be sent to you; never write them yourself. "
    "Once you have them, tell the user the answer in plain words.\n"
    "2. No tool does what the user asks, or the user is only talking. Reply in plain words."
)

# A model of under a billion parameters follows examples and not rules. It copies placeholders, and
# once it has opened a list of calls it does not stop.
TINY_FORM = '<tool_call>{"name": ..., "arguments": {...}}</tool_call>'
_TINY_BEFORE_TOOLS = """\
You turn the user's request into a tool call.

Tools:
get_time(city: string): Get the time in a city.
convert(amount: number, unit: string): Convert a length.
User: Hi there!
You: Hello! How can I help?
User: What time is it in Lima?
You: <tool_call>{"name": "get_time", "arguments": {"city": "Lima"}}</tool_call>
User: Convert 12 miles to km.
You: <tool_call>{"name": "convert", "arguments": {"amount": 12, "unit": "km"}}</tool_call>

Tools:"""
_TINY_AFTER_TOOLS = f"Do not answer the request yourself. Reply with only {TINY_FORM}"

_KEPT_BY_OLLAMA = {"type", "items", "description", "enum", "title", "default"}
_CHARACTERS_PER_TOKEN = 3.5


def shown_names(catalog: Catalog, options: Options) -> dict[str, str]:
    """Small models cut a dotted name in two, so show it with underscores where that is safe."""
    names = {name: name.replace(".", "_") for name in catalog}
    plain = [re.sub(r"[\W_]", "", name).casefold() for name in catalog]
    if options.exact or len(set(plain)) < len(plain):
        return {name: name for name in catalog}
    return names


def tool_prompt(catalog: Catalog, names: Mapping[str, str], *, by_example: bool) -> str:
    tools = tools_of(catalog)
    listing = "\n".join(describe(tools[name], shown) for name, shown in names.items())
    if by_example:
        return f"{_TINY_BEFORE_TOOLS}\n{listing}\n\n{_TINY_AFTER_TOOLS}"
    return f"{_BEFORE_TOOLS}\n\n{listing}\n\n{_AFTER_TOOLS}"


def object_prompt(tool: Tool) -> str:
    return f"Reply with only a JSON object of these fields.\n{describe(tool, tool.name)}"


def hint(catalog: Catalog, model: Model) -> str:
    """Remind a model with native tools of their names, and of what its client leaves out."""
    lines = [f"Call tools only by these exact names: {', '.join(catalog)}."]
    if model.api == "ollama":
        stripped = [
            describe(tool, tool.name)
            for tool in tools_of(catalog).values()
            if any(field.node.keys() - _KEPT_BY_OLLAMA for field in tool.schema.properties.values())
        ]
        lines += ["Their arguments in full:", *stripped] if stripped else []
    return "\n".join(lines)


def written_call(name: str, args: Any) -> str:
    body = json.dumps({"name": name, "arguments": args}, ensure_ascii=False, default=str)
    return f"<tool_call>{body}</tool_call>"


def warn_if_crowded(prompt: str, model: Model) -> None:
    tokens = round(len(prompt) / _CHARACTERS_PER_TOKEN)
    if model.context_size and tokens > 0.75 * model.context_size:
        warnings.warn(
            f"The tools alone take about {tokens} tokens of {model.name}'s context of "
            f"{model.context_size}, and a server may drop what does not fit without a word. "
            "Bind fewer tools, or raise the context size (num_ctx or context_window).",
            stacklevel=2,
        )
