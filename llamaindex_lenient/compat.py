"""Every use of LlamaIndex's private API, so that a new version breaks one file."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import suppress
from typing import Any

from llama_index.core.agent.utils import messages_to_xml_format
from llama_index.core.base.llms.types import ChatMessage, ChatResponse
from llama_index.core.constants import DEFAULT_CONTEXT_WINDOW
from llama_index.core.llms import LLM
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.tools import BaseTool
from pydantic import BaseModel

from lenient_clients import wire
from lenient_core.api import Client, Message, Request, protocols

_EXTRAS = ("extra_headers", "extra_body")


def described(llm: LLM, kwargs: dict[str, Any]) -> Client:
    """`kwargs` are those of the call. OpenAI's clients take a `model` there."""
    about, protocol = llm.metadata, wire.protocol_of(llm)
    known = protocol is not protocols.OTHER
    calls = isinstance(llm, FunctionCallingLLM) and about.is_function_calling_model
    ollama = protocol is protocols.OLLAMA
    url = wire.url_of(sdk_of(llm, asynchronous=False)) if ollama else vars(llm).get("api_base")
    settings = vars(llm).get("additional_kwargs")
    # Any client but Ollama's, which sends the size, has a default that says nothing of the model.
    size = about.context_window
    sizes: dict[str, Any] = {"context_size": size if size != DEFAULT_CONTEXT_WINDOW else None}
    sizes = wire.of_ollama({"num_ctx": size} | (settings or {})) if ollama else sizes
    return Client(
        provider=("ollama" if ollama else "openai") if known else llm.class_name(),
        model=(not ollama and kwargs.get("model")) or about.model_name,
        protocol=protocol,
        takes_tools=calls and (about.is_chat_model or not known),
        url=url if known else None,
        **sizes,
        template_settings=wire.template_settings(wire.part(settings, "extra_body")),
        tenant=wire.tenant_of(
            vars(llm),
            *map(vars(llm).get, ("default_headers", "headers")),
            *(wire.part(each, key) for each in (settings, kwargs) for key in _EXTRAS),
        ),
    )


def sdk_of(llm: Any, *, asynchronous: bool) -> Any:
    if wire.protocol_of(llm) is protocols.OLLAMA:
        return llm.async_client if asynchronous else llm.client
    if wire.protocol_of(llm) is protocols.RESPONSES:
        return llm._aclient if asynchronous else llm._client
    return llm._get_aclient() if asynchronous else llm._get_client()


def with_tools(llm: FunctionCallingLLM, tools: Sequence[BaseTool], **given: Any) -> dict[str, Any]:
    """Return the arguments for `chat` that offer these tools, in the client's own spelling."""
    return llm._prepare_chat_with_tools_compat(tools, **given)


def set_up_for(request: Request, llm: Any) -> Any:
    """Return the model, or a copy that sends what the client has no argument for."""
    has_options = request.unpenalised or request.context_size
    if not (has_options or request.reasoning_off or any(each.fields for each in request.messages)):
        return llm
    copy, sent = llm.model_copy(), request.messages
    # Clients are made on first use, and must belong to the original to outlive the request.
    if wire.protocol_of(llm) is protocols.OLLAMA:
        copy._client = _Sender(lambda: llm.client, sent)
        copy._async_client = _Sender(lambda: llm.async_client, sent)
    else:
        copy.reuse_client = True
        copy._client = _Sender(llm._get_client, sent)
        copy._aclient = _Sender(llm._get_aclient, sent)
    if has_options:
        options = llm.additional_kwargs
        copy.additional_kwargs = options | wire.ollama_options(request, options)
    if "think" in (off := request.reasoning_off):
        copy.thinking = off["think"]
    elif off:
        body = wire.merged(llm.additional_kwargs.get("extra_body"), off)
        copy.additional_kwargs = llm.additional_kwargs | {"extra_body": body}
    return copy


class _Sender:
    """Stands in for a client, down to Ollama's `chat` or OpenAI's `chat.completions.create`."""

    def __init__(self, target: Callable[[], Any], sent: Sequence[Message]) -> None:
        self._target, self._sent = target, sent

    def __getattr__(self, name: str) -> "_Sender":
        return _Sender(lambda: getattr(self._target(), name), self._sent)

    def __call__(self, *args: Any, **request: Any) -> Any:
        return self._target()(*args, **wire.with_fields(request, self._sent))


def format_fields(llm: Any, answer: type[BaseModel]) -> dict[str, Any]:
    """Return the arguments for `chat` by which the client itself asks for an answer as JSON."""
    if wire.protocol_of(llm) is protocols.OLLAMA and llm.pydantic_program_mode == "default":
        return {"format": answer.model_json_schema()}
    if wire.protocol_of(llm) is protocols.OPENAI and llm._should_use_structure_outputs():
        return dict(llm._prepare_schema({}, answer))
    return {}


def quotes_an_agent(messages: Sequence[ChatMessage]) -> bool:
    """Whether an agent wants its conversation, answer and all, put into its `output_cls`."""
    opening = str(messages_to_xml_format([ChatMessage(role="user")])[-1].content).split()[0]
    return bool(messages) and (messages[-1].content or "").startswith(opening)


async def hang_up(responses: AsyncGenerator[ChatResponse, None]) -> None:
    """End a stream by cancelling a read.

    `aclose` reaches only the outermost of the client's generators, and leaves the connection to
    the garbage collector. A cancellation unwinds them all.
    """
    with suppress(Exception):
        async with asyncio.timeout(0):
            async for _ in responses:
                pass
