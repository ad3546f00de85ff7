"""What both frameworks' clients have in common: the Ollama and OpenAI libraries beneath them."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import SecretStr

from lenient_core.api import (
    Catalog,
    Choice,
    Fragment,
    Message,
    NativeCall,
    Output,
    Protocol,
    Request,
    Task,
    answers_of,
    descendants,
    parameters_of,
    protocols,
    regular,
)

_PROTOCOLS = {
    "langchain_ollama.": protocols.OLLAMA,
    "langchain_openai.": protocols.OPENAI,
    "langchain_community.chat_models.llamacpp": protocols.LLAMA_CPP,
    "llama_index.llms.ollama.": protocols.OLLAMA,
    "llama_index.llms.openai.responses": protocols.RESPONSES,
    "llama_index.llms.openai.": protocols.OPENAI,
}
_LOAD_OPTIONS = ("num_batch", "num_gpu", "main_gpu", "use_mmap", "num_thread")
_FORMATS = ("response_format", "format", "json_mode")
SECRET_NAME = re.compile("auth|key|token|secret|passw|cookie|credential", re.IGNORECASE)
_ROUTING_NAME = re.compile("organi[sz]ation|project|tenant|team|provider|route|^models$", re.I)
_OF_ONE_REQUEST = re.compile("idempotency|tokens|cache", re.IGNORECASE)
_CREDENTIALS = re.compile(r"(://|^(?=[^\s/:]*:[^\s/]*@))(?:[^\s/]*@)?([^\s?]*)\S*")


def part(holder: Any, name: str) -> Any:
    """Read from a dict or an object: the clients use both."""
    return holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)


def without(fields: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in keys}


def protocol_of(model: object) -> Protocol:
    """Tell a framework's client by the modules of its class and bases, and import none."""
    kind: type = type(model)
    return _protocol_of(kind)


@lru_cache
def _protocol_of(kind: type) -> Protocol:
    modules = [cls.__module__ for cls in kind.__mro__]
    found = (p for at, p in _PROTOCOLS.items() if any(m.startswith(at) for m in modules))
    return next(found, protocols.OTHER)


def as_function(tool: Any) -> Any:
    """Return a tool's dict in OpenAI's format, if a client would otherwise lose its parameters."""
    function = tool.get("function", tool) if isinstance(tool, dict) else None
    if not isinstance(function, dict) or "name" not in function:
        return tool
    schema = parameters_of(function)
    is_providers_own = tool.get("type", "function") not in ("function", "object")
    is_read = any(schema is function.get(key) for key in ("parameters", "input_schema"))
    if not schema or is_providers_own or is_read:
        return tool
    kept = {key: function[key] for key in ("name", "description", "strict") if key in function}
    return {"type": "function", "function": kept | {"parameters": schema}}


def has_parameters(tool: Mapping[str, Any]) -> bool:
    """Whether a dict describes a function, and is not itself a JSON schema."""
    return "name" in tool and "schema" not in tool and "properties" not in tool


def is_recursive(schema: dict[str, Any]) -> bool:
    """Whether a definition leads back to itself."""
    definitions = regular(schema)[0].get("$defs", {})
    uses = {
        name: {each["$ref"].rpartition("/")[2] for each in descendants(node) if "$ref" in each}
        for name, node in definitions.items()
    }
    try:
        TopologicalSorter(uses).prepare()
    except CycleError:
        return True
    return False


def as_text(arguments: Any) -> str:
    """Return a call's arguments as JSON text. Some servers and clients give them as an object."""
    if isinstance(arguments, str | None):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False)


def listed_calls(calls: Any) -> list[NativeCall]:
    """Read whole calls, in the shape that OpenAI and Ollama send."""
    functions = [(part(call, "id"), part(call, "function")) for call in calls or ()]
    return [NativeCall(id, part(f, "name") or "", part(f, "arguments")) for id, f in functions]


def listed_fragments(calls: Any) -> list[Fragment]:
    """Read the `tool_calls` of one chunk of OpenAI's stream."""
    return [
        Fragment(part(given, "index"), call.id, call.name, as_text(call.args or ""))
        for given, call in zip(calls, listed_calls(calls), strict=True)
    ]


def with_fields(request: dict[str, Any], messages: Sequence[Message]) -> dict[str, Any]:
    """Add the `fields` of the messages to a request that a client has made of them."""
    if len(sent := request.get("messages") or ()) != len(messages):
        return request
    pairs = zip(messages, sent, strict=True)
    return request | {"messages": [{**m.fields, **each} if m.fields else each for m, each in pairs]}


def reasoning_in(message: Any) -> str:
    """Read the field in which an OpenAI-compatible server sets the reasoning apart."""
    fields = getattr(message, "model_extra", message) or {}
    found = part(fields, "reasoning_content") or part(fields, "reasoning")
    return found if isinstance(found, str) else ""


def task_of(
    messages: Sequence[Message],
    catalog: Catalog,
    settings: Mapping[str, Any],
    of_model: Mapping[str, Any] | None = None,
    *,
    server_tools: bool,
    output: Output,
) -> Task:
    """Read what the caller asks for, from the `settings` of a request and the fields `of_model`."""
    is_one_answer = answers_of(catalog) and not (output.as_text or output.agent_corrects)
    nested = (part(of_model, name) for name in ("model_kwargs", "additional_kwargs", "extra_body"))
    holders = [settings, settings.get("extra_body"), of_model, *nested]
    formats = (each.get(key) for each in holders if isinstance(each, dict) for key in _FORMATS)
    return Task(
        messages,
        catalog,
        Choice.read(settings.get("tool_choice"), catalog),
        parallel=settings.get("parallel_tool_calls") is not False and not is_one_answer,
        response_format=any(each and each != {"type": "text"} for each in formats),
        server_tools=server_tools,
        output=output,
    )


def template_settings(body: Any) -> str:
    """Return what a request's body, or a client's `extra_body`, hands to the chat template."""
    return json.dumps(part(body, "chat_template_kwargs") or {}, default=str)


def tenant_of(*holders: Any) -> str:
    """Return a digest of the credentials and routing fields among headers, settings or a body.

    A gateway may serve each tenant another model under one name.
    """
    found = [
        (name, value.get_secret_value() if isinstance(value, SecretStr) else value)
        for holder in holders
        for name, value in (holder or {}).items()
        if value and _tells_the_tenant(name)
    ]
    return hashlib.sha256(repr(found).encode(errors="replace")).hexdigest()[:16]


@lru_cache(maxsize=1024)
def _tells_the_tenant(name: str) -> bool:
    tells = SECRET_NAME.search(name) or _ROUTING_NAME.search(name)
    return bool(tells) and not _OF_ONE_REQUEST.search(name)


def ollama_options(request: Request, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return what to add to the caller's `options`.

    A call repeats the question's values and the tool's names. The repeat penalty of 1.1, which
    Ollama 0.24 still has, steers the model off them: 30 can become 29.
    """
    tuned = any(options.get(key) is not None for key in ("repeat_penalty", "repeat_last_n"))
    penalty = {"repeat_penalty": 1.0} if request.unpenalised and not tuned else {}
    return penalty | ({"num_ctx": request.context_size} if request.context_size else {})


def merged(body: Mapping[str, Any] | None, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Add fields to a body. One that is an object, such as the template's settings, is extended."""
    own = dict(body or {})
    return own | {k: (own.get(k) or {}) | v if type(v) is dict else v for k, v in fields.items()}


def of_ollama(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of a `Client` that Ollama's `options` tell."""
    size, reply = (options.get(key) for key in ("num_ctx", "num_predict"))
    loading = {key: options[key] for key in _LOAD_OPTIONS if options.get(key) is not None}
    return {
        "context_size": size if isinstance(size, int) and size > 0 else None,
        "reply_tokens": reply if isinstance(reply, int) and reply > 0 else None,
        "load_options": json.dumps(loading, default=str),
    }


def without_credentials(text: str) -> str:
    """Take the user, the password and the query out of each address."""
    return _CREDENTIALS.sub(r"\1\2", text)


def url_of(sdk: Any) -> str | None:
    url = getattr(sdk, "base_url", None) or part(part(sdk, "_client"), "base_url")
    return str(url) if url else None
