"""Scripted servers with quirks, in front of a model that adds two numbers and then answers."""

import json
import re

from tests.helpers import sentinel
from tests.server import Fail, Say, constraint_of, text_of

ANSWER = "It is 4217."


def add(a: int, b: int) -> str:
    """Add two numbers."""
    return f"sum={a + b}"


def said(request):
    return "\n".join(map(text_of, request["messages"]))


def roles(request):
    return [message["role"] for message in request["messages"]]


def model(request):
    """It calls in whatever way it is offered."""
    call = {"name": "add", "arguments": {"a": 4200, "b": 17}}
    if "sum=4217" in said(request):
        return json.dumps({"answer": ANSWER}) if constraint_of(request) else ANSWER
    if constraint_of(request):
        return json.dumps(call)
    if request.get("tools"):
        return Say(calls=[("add", call["arguments"])])
    if "<tool_use>" in said(request):
        return f"<tool_use>{json.dumps(call)}</tool_use>"
    return sentinel("add", **call["arguments"]) if "add" in said(request) else "I cannot."


def has_odd_ids(request):
    ids = [m["tool_call_id"] for m in request["messages"] if "tool_call_id" in m]
    return not all(re.fullmatch("[a-zA-Z0-9]{9}", each) for each in ids)


# What sets each quirk off.
WHEN = {
    "tools": lambda request: bool(request.get("tools")),
    "system": lambda request: "system" in roles(request),
    "tool role": lambda request: "tool" in roles(request),
    "ids": has_odd_ids,
    "constraint": lambda request: bool(constraint_of(request)),
    "native call": lambda request: bool(request.get("tools")) and "sum=" not in said(request),
    "any tool_call": lambda request: bool(request.get("tools")) or "<tool_call>" in said(request),
    "any free call": lambda request: not constraint_of(request) and "sum=" not in said(request),
}


def server_with(*quirks):
    """Each quirk is a key of `WHEN`, and what the server then does."""
    return lambda request: (
        next((fault for when, fault in quirks if WHEN[when](request)), None) or model(request)
    )


def tgi(message):
    return Fail(422, message, {"error_type": "validation"}, "text")


OLLAMA_FAULTS = [
    ("tools", Fail(400, "weak does not support tools")),
    ("native call", Fail(500, "error parsing tool call: raw='{\"a\": 4', err=unexpected end")),
    ("native call", Fail(500, "llama-server chat error: map[code:500 message:odd]")),
    ("native call", Fail(500, 'llama-server returned invalid tool call arguments for "add": x')),
    ("any tool_call", Say("")),
    *(
        ("any tool_call", Fail(500, message, in_stream=True))
        for message in (
            "failed to parse JSON: unexpected end of JSON input",
            "empty function name",
            "invalid character '<' looking for beginning of value",
            "json: cannot unmarshal string into Go struct field",
            "XML syntax error on line 3: element <parameter> closed by </function>",
            "EOF",
            "tool 'sum' not found",
            "failed to parse XML: expected element",
            "mismatched arg_key and arg_value counts",
            "incomplete GLM tool call: add",
            "failed to parse Laguna JSON tool call",
        )
    ),
]
PEG = "The model produced output that does not match the expected peg-native format"
OPENAI_FAULTS = [
    ("native call", Fail(500, PEG, {"code": 500}, in_stream=True)),
    ("native call", Fail(400, PEG, layout="text")),
    ("tools", Fail(500, "tools param requires --jinja flag")),
    ("tool role", Fail(500, "Failed to parse tool call arguments as JSON: parse error")),
    ("tools", Fail(400, "JSON schema conversion failed: Unrecognized schema")),
    ("tools", Fail(400, "Failed to initialize samplers: failed to parse grammar")),
    ("tools", Fail(400, '"auto" tool choice requires --enable-auto-tool-choice and more')),
    ("system", Fail(400, "System role not supported")),
    ("tool role", Fail(400, "Conversation roles must alternate user/assistant", layout="flat")),
    ("ids", Fail(400, "Tool call IDs should be alphanumeric strings with length 9!")),
    ("tools", Fail(404, "No endpoints found that support tool use")),
    ("tools", Fail(404, "No endpoints found that support the provided 'tool_choice' value")),
    (
        "native call",
        Fail(
            502,
            "Upstream error from Groq: Tool call validation failed: x",
            {"code": 502},
            in_stream=True,
        ),
    ),
    (
        "native call",
        Fail(
            400,
            "Failed to call a function.",
            {"code": "tool_use_failed", "failed_generation": sentinel("add", a=4200, b=17)},
        ),
    ),
    ("tools", Fail(400, "`tool calling` is not supported with this model")),
    ("any tool_call", Fail(400, "Tool choice is none, but model called a tool")),
    ("native call", tgi('Tool error: Failed to parse generated text: EOF "{"')),
    ("tool role", tgi("Template error: unknown role")),
]
UNSEEN_FAULTS = [
    ("tools", Fail(400, "Die Anfrage enthält Unfug")),
    ("tools", Fail(400, "function calling is unavailable for save_memory")),
    ("system", Fail(422, "E1043")),
    ("any free call", Fail(500, "the gnomes choked")),
]
