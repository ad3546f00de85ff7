"""Every use of LangChain's private API, so that a new version breaks one file.

The wrapped model is called through its private hooks, with no run manager. Any public method would
open a second run, which shows the raw text to every listener and counts the tokens twice.
"""

import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.base import LangSmithParams
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.configurable import DynamicRunnable
from langchain_core.utils._merge import merge_dicts, merge_lists
from langchain_core.utils.function_calling import _convert_any_typed_dicts_to_pydantic

from lenient_clients import wire
from lenient_core.api import Client, Protocol, protocols

__all__ = ["merge_dicts", "merge_lists"]

# Where a model keeps its sync and async client: the one that can fetch a page, and the one it uses.
_SDKS = {"ollama": ("_client", "_async_client"), "openai": ("root_client", "root_async_client")}
CHAT_CLIENTS = {"ollama": ("_client", "_async_client"), "openai": ("client", "async_client")}


def protocol_of(model: BaseChatModel) -> Protocol:
    protocol = wire.protocol_of(model)
    # ChatHuggingFace speaks to a pipeline in this process, or to an endpoint.
    in_process = protocol is protocols.OTHER and hasattr(vars(model).get("llm"), "pipeline")
    return protocols.TRANSFORMERS if in_process else protocol


def name_of(model: BaseChatModel) -> str:
    name = trace_params(model).get("ls_model_name")
    return (
        name or vars(model).get("model_id") or vars(model).get("model_path") or type(model).__name__
    )


def described(model: BaseChatModel, settings: dict[str, Any]) -> Client:
    """`settings` are the keywords of the call, which outrank the model's own."""
    fields = vars(model) | settings
    sizes: dict[str, Any] = {"context_size": context_size(model)}
    if protocol_of(model) is protocols.OLLAMA:  # Its `options` replace all that the model has.
        options = settings.get("options")
        sizes = wire.of_ollama(vars(model) if options is None else dict(options))
    return Client(
        provider=trace_params(model).get("ls_provider") or llm_type(model),
        model=settings.get("model") or name_of(model),
        protocol=protocol_of(model),
        takes_tools=type(model).bind_tools is not BaseChatModel.bind_tools,
        url=wire.url_of(sdk_of(model, asynchronous=False) or sdk_of(model, asynchronous=True)),
        **sizes,
        template_settings=wire.template_settings(fields.get("extra_body")),
        tenant=wire.tenant_of(
            fields,
            *map(fields.get, ("default_headers", "extra_headers", "extra_body")),
            wire.part(fields.get("client_kwargs"), "headers"),
        ),
    )


def context_size(model: BaseChatModel) -> int | None:
    fields = vars(model)
    listed = (fields.get("profile") or {}).get("max_input_tokens")
    size: int | None = fields.get("num_ctx") or fields.get("n_ctx") or listed
    return size


def sdk_of(model: BaseChatModel, *, asynchronous: bool) -> Any:
    names = _SDKS.get(protocol_of(model).name)
    return names and getattr(model, names[asynchronous], None)


def uses_responses_api(model: Any, kwargs: dict[str, Any]) -> bool:
    return bool(getattr(model, "_use_responses_api", lambda payload: False)(kwargs))


def should_stream(model: BaseChatModel, *, async_api: bool, **settings: Any) -> bool:
    return model._should_stream(async_api=async_api, **settings)


def generate(model: BaseChatModel, messages: list[BaseMessage], /, **kwargs: Any) -> ChatResult:
    return model._generate(messages, **kwargs)


async def agenerate(
    model: BaseChatModel, messages: list[BaseMessage], /, **kwargs: Any
) -> ChatResult:
    return await model._agenerate(messages, **kwargs)


def stream(
    model: BaseChatModel, messages: list[BaseMessage], /, **kwargs: Any
) -> Iterator[ChatGenerationChunk]:
    return model._stream(messages, **kwargs)


def astream(
    model: BaseChatModel, messages: list[BaseMessage], /, **kwargs: Any
) -> AsyncIterator[ChatGenerationChunk]:
    return model._astream(messages, **kwargs)


def callers_run_manager() -> Any:
    """LangChain hands `_stream` no run manager, but whichever of its methods calls it has one."""
    return sys._getframe(2).f_locals.get("run_manager")


def requires_finish_signal(model: Any) -> bool:
    """Whether the model raises an error when a stream ends with no finish reason."""
    return bool(getattr(model, "_requires_finish_signal", bool)())


def incomplete_stream_error(model: Any, so_far: BaseMessage) -> Exception:
    error: Exception = model._incomplete_stream_error(so_far)
    return error


def without_disabled(model: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """Leave out what `ChatOpenAI`'s `disabled_params` says that the server does not take."""
    return dict(getattr(model, "_filter_disabled_params", dict)(**settings))


def combined_outputs(model: BaseChatModel, outputs: list[Any]) -> dict[str, Any]:
    return model._combine_llm_outputs(outputs)


def model_of_typed_dict(typed_dict: type) -> type:
    """Return the class from which LangChain makes the schema. That leaves `None` out; this not."""
    return _convert_any_typed_dicts_to_pydantic(typed_dict, visited={})


def llm_type(model: BaseChatModel) -> str:
    return model._llm_type


def trace_params(model: BaseChatModel, /, **kwargs: Any) -> LangSmithParams:
    return model._get_ls_params(**kwargs)


def identifying_params(model: BaseChatModel) -> Any:
    return model._identifying_params


def is_configurable(model: Any) -> bool:
    """Whether it is from `configurable_fields`, or from `init_chat_model` with such fields."""
    return _is_dynamic(model) or type(model).__name__ == "_ConfigurableModel"


def configured(model: Any, config: RunnableConfig | None) -> Any:
    """Return the model that a configurable one stands for under `config`."""
    config = ensure_config(config)
    return model.prepare(config)[0] if _is_dynamic(model) else model._model(config)


def _is_dynamic(model: Any) -> bool:
    # `isinstance` would read an attribute, for which a `_ConfigurableModel` builds its model.
    return issubclass(type(model), DynamicRunnable)


def has_default(model: Any) -> bool:
    return _is_dynamic(model) or "model" in model._default_config
