"""Turns the core's request into the keywords of the wrapped model."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.utils.pydantic import is_basemodel_subclass

from langchain_lenient import compat
from langchain_lenient.inner import unwrapped
from langchain_lenient.tools import OUR_KEYWORDS, Toolset
from lenient_clients import wire
from lenient_core.api import Memory, Request, protocols

Keywords = dict[str, Any]

_OF_TOOLS = ("strict", "tool_choice", "parallel_tool_calls")


def prepared(
    model: BaseChatModel, request: Request, toolset: Toolset, settings: Keywords, memory: Memory
) -> tuple[BaseChatModel, Keywords]:
    """Return the model to call, and its keywords. `settings` are the caller's."""
    if not request.callers_format:
        settings = wire.without(settings, *toolset.output.fields)
    kwargs = wire.without(settings, "tools", *_OF_TOOLS, *OUR_KEYWORDS)
    if request.streamed or kwargs.get("stream"):
        kwargs.pop("stream", None)
    if (names := request.tools) is not None:
        given, own = _for_bind_tools(model, request, settings), model
        _, (model, bound) = memory.kept(  # It holds the model, so that no other gets its id.
            (toolset, id(own), names, repr(given)),
            lambda: (own, unwrapped(own.bind_tools(toolset.named(names), **given), "bind_tools()")),
        )
        kwargs |= bound
    kwargs |= request.constraint
    named = wire.part(kwargs.get("response_format"), "json_schema")
    if named and compat.protocol_of(model) is protocols.OLLAMA:  # Only a newer client converts it.
        del kwargs["response_format"]
        kwargs.setdefault("format", named.get("schema"))
    if "think" in (off := request.reasoning_off):
        kwargs["reasoning"] = off["think"]
    elif off:
        kwargs["extra_body"] = wire.merged(
            kwargs.get("extra_body") or vars(model).get("extra_body"), off
        )
    if compat.protocol_of(model) is protocols.OPENAI and (request.constraint or names is not None):
        _keep_from_the_sdks_parser(model, kwargs)
    return _with_options(model, kwargs, request)


def _for_bind_tools(model: BaseChatModel, request: Request, settings: Keywords) -> Keywords:
    if request.choice != "given":
        settings = settings | {"tool_choice": request.choice and "any", "parallel_tool_calls": None}
    taken = [key for key in (*_OF_TOOLS, "response_format") if key in _of(type(model).bind_tools)]
    given = {key: settings[key] for key in taken if settings.get(key) is not None}
    return compat.without_disabled(model, given)


@lru_cache
def _of(method: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(method).parameters)


def _keep_from_the_sdks_parser(model: BaseChatModel, kwargs: Keywords) -> None:
    """As a keyword, a format selects the SDK's own parser, which raises on what we repair."""
    kind: Any = kwargs.get("response_format")
    if is_basemodel_subclass(kind):
        kwargs["response_format"] = _as_format(kind)
    if "response_format" in kwargs and not compat.uses_responses_api(model, kwargs):
        body = kwargs.get("extra_body") or getattr(model, "extra_body", None) or {}
        kwargs["extra_body"] = {**body, "response_format": kwargs.pop("response_format")}


def _as_format(kind: Any) -> Keywords:
    from openai import pydantic_function_tool

    function = pydantic_function_tool(kind)["function"]
    named = {"name": function["name"], "schema": function["parameters"], "strict": True}
    return {"type": "json_schema", "json_schema": named}


def _with_options(
    model: BaseChatModel, kwargs: Keywords, request: Request
) -> tuple[BaseChatModel, Keywords]:
    if not (request.unpenalised or request.context_size):
        return model, kwargs
    if (options := kwargs.get("options")) is None:
        return model.model_copy(update=wire.ollama_options(request, vars(model))), kwargs
    # These replace all the options that are set on the model.
    return model, kwargs | {"options": dict(options) | wire.ollama_options(request, dict(options))}
