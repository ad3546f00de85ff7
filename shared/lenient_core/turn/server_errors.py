"""Recognises the few server errors that the ladder can do something about."""

import json
import re
from collections.abc import Mapping
from typing import Any

_NO_TOOLS = re.compile(
    r"does not support tools"  # Ollama
    r"|tool.choice.{0,40} requires --(?:enable-auto-tool-choice|tool-call-parser)"  # vLLM
    r"|(?:tools|tool_choice) param requires --jinja"  # llama.cpp
    r"|Unsupported param: tools"  # llama.cpp, before it had tools
    r"|No endpoints found that support tool use"  # OpenRouter
)
_CARRIES_TEXT = re.compile(
    r"error parsing tool call: raw='(?P<ollama>.*)', err="
    r"|Failed to parse input at pos \d+: (?P<llama_cpp>.*)",
    re.DOTALL,
)
_SWALLOWED = re.compile(
    r"XML syntax error on line|tool call parsing failed"  # Ollama's parsers for tagged dialects
    r"|Failed to parse tool call arguments"  # llama.cpp
    r"|message\.tool_calls\.\d+\.function\.arguments"  # the Ollama client's own validation
)
_ABOUT_CONSTRAINT = re.compile(
    r"(?<![a-z])(?:format|schema|grammar|guided|structured)", re.IGNORECASE
)


def refuses_tools(error: Exception) -> bool:
    return isinstance(error, NotImplementedError) or bool(_NO_TOOLS.search(_message(error)))


def refuses_constraint(error: Exception) -> bool:
    status = getattr(error, "status_code", None)
    about_it = _ABOUT_CONSTRAINT.search(_message(error))
    return status in (400, 422, 500, 501, -1) and bool(about_it)


def refuses_one_schema(error: Exception) -> bool:
    """Whether the server can constrain output, only not to this schema."""
    return bool(re.search(r"invalid JSON schema|conversion failed", _message(error), re.IGNORECASE))


def unparsed_reply(error: Exception) -> str | None:
    """Return what the model wrote if the server choked on it; "" if the error does not quote it."""
    if isinstance(text := _details(error).get("failed_generation"), str):  # Groq
        return text
    if match := _CARRIES_TEXT.search(_message(error)):
        return match[str(match.lastgroup)]
    return "" if _SWALLOWED.search(_message(error)) else None


def _details(error: Exception) -> Mapping[str, Any]:
    body = getattr(error, "body", None) or getattr(error, "error", None)
    if isinstance(body, str) and body.startswith("{"):
        try:
            body = json.loads(body)
        except ValueError:
            return {}
    if isinstance(body, Mapping):
        body = body.get("error", body)
    return body if isinstance(body, Mapping) else {"message": body}


def _message(error: Exception) -> str:
    return str(_details(error).get("message") or error)
