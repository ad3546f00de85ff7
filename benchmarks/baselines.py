"""What people do without the wrapper. Each baseline gives the calls that it would run."""

import json
import re
from typing import Any

from langchain_ollama import ChatOllama
from ollama import ResponseError

from benchmarks.bfcl import Called, Question

# The same words as the tool template in scripts/live_ollama.py.
HERMES_PROMPT = """
You can call these functions:
<tools>
{tools}
</tools>

To call one, answer with its name and arguments as JSON inside <tool_call></tool_call> tags:
<tool_call>
{{"name": <function-name>, "arguments": <args-json-object>}}
</tool_call>"""


def server_parser(llm: ChatOllama, question: Question) -> list[Called]:
    try:
        reply = llm.bind_tools(question.tools).invoke(question.messages)
    except ResponseError as error:
        return _nothing_if_server_failed(error)
    return [(call["name"], call["args"]) for call in reply.tool_calls]


def strict_parser(llm: ChatOllama, question: Question) -> list[Called]:
    return read_strictly(llm.invoke(_prompted(question)).text)


def constrained(llm: ChatOllama, question: Question) -> list[Called]:
    shapes = [
        {
            "type": "object",
            "properties": {"name": {"const": f["name"]}, "arguments": f["parameters"]},
            "required": ["name", "arguments"],
        }
        for f in (tool["function"] for tool in question.tools)
    ]
    try:
        reply = llm.invoke(
            _prompted(question), format={"type": "array", "items": {"anyOf": shapes}}
        )
    except ResponseError as error:
        return _nothing_if_server_failed(error)
    return _calls(reply.text)


def read_strictly(text: str) -> list[Called]:
    bodies = re.findall(r"<tool_call>(.*?)</tool_call>", text, re.DOTALL)
    return [call for body in bodies for call in _calls(body)]


def _prompted(question: Question) -> list[Any]:
    functions = (_in_ollama_order(tool["function"]) for tool in question.tools)
    compact = (json.dumps(f, separators=(",", ":"), ensure_ascii=False) for f in functions)
    tools = "\n".join(f'{{"type": "function", "function": {f}}}' for f in compact)
    return [("system", HERMES_PROMPT.format(tools=tools)), *question.messages]


def _in_ollama_order(function: dict[str, Any]) -> dict[str, Any]:
    """Order the keys as Ollama's template does, so that the server can reuse its prompt cache."""

    def led_by(node: dict[str, Any], *keys: str) -> dict[str, Any]:
        return {key: node[key] for key in keys if key in node} | node

    schema = led_by(function["parameters"], "type", "required")
    fields = {k: led_by(v, "type", "items", "description") for k, v in schema["properties"].items()}
    return function | {"parameters": schema | {"properties": fields}}


def _calls(body: str) -> list[Called]:
    try:
        found = json.loads(body)
        calls = found if isinstance(found, list) else [found]
        return [(call["name"], dict(call["arguments"])) for call in calls]
    except (ValueError, KeyError, TypeError):
        return []


def _nothing_if_server_failed(error: ResponseError) -> list[Called]:
    if error.status_code != 500:
        raise error
    return []
