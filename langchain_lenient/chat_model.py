"""`ChatLenient`: converts LangChain's messages, and drives the core's turn."""

import warnings
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, Literal, Self, Unpack, cast

from langchain_core.caches import BaseCache
from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.language_models.base import LangSmithParams
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from pydantic import Field, PrivateAttr

from langchain_lenient import caching, compat, structured
from langchain_lenient.configurable import Configurable, default_of
from langchain_lenient.inner import unwrapped
from langchain_lenient.run import Run
from langchain_lenient.tools import OUR_KEYWORDS, TOOLSET, Answer, Toolset, answer_of
from lenient_clients.wire import without
from lenient_clients.wrapping import Wrapping
from lenient_core.api import Choice, Memory, OptionKeywords, Options

# We bypass the code that applies these to the inner model, so they become our own.
_ADOPTED = ("name", "callbacks", "tags", "metadata", "cache", "verbose", "output_version")
# LangChain's standard parameters, which any chat model's constructor has to take.
_PASSED_ON = ("temperature", "max_tokens", "stop", "streaming")
_BUILT_IN = ("timeout", "api_key", "base_url", "model")


class _Keywords(OptionKeywords, total=False):
    name: str
    callbacks: Any
    tags: list[str]
    metadata: dict[str, Any]
    cache: Any
    rate_limiter: Any
    disable_streaming: bool | Literal["tool_calling"]


class ChatLenient(Wrapping, Configurable):
    """Wraps a chat model so that its tool calls are read, repaired, checked and retried.

    >>> llm = ChatLenient(ChatOllama(model="gemma3"), max_retries=1)
    """

    # Kept out of traces: a model's repr can hold its authorization headers.
    llm: BaseChatModel = Field(repr=False, exclude=True)
    options: Options = Field(repr=False, exclude=True)
    _memory: Memory = PrivateAttr(default_factory=Memory)

    def __init__(self, llm: Runnable[Any, Any], **options: Unpack[_Keywords]) -> None:
        given: dict[str, Any] = dict(options)
        model, bound = unwrapped(default_of(llm), "The model to wrap")
        model = _with_standard_parameters(model, given)
        fields = {name: getattr(model, name) for name in _ADOPTED}
        config = vars(llm).get("config") or {}
        fields |= {name: config[name] for name in _ADOPTED if name in config}
        if "profile" in BaseChatModel.model_fields:
            # Without `structured_output`, agents ask for a forced call, which we can enforce.
            ours = {"tool_calling": True, "tool_choice": True, "structured_output": False}
            size = {"max_input_tokens": most} if (most := compat.context_size(model)) else {}
            fields["profile"] = {**(model.profile or {}), **size, **ours}
        fields |= {name: given.pop(name) for name in [*given] if name in BaseChatModel.model_fields}
        checked = Options(**given)
        if checked.fallback is not None:
            unwrapped(checked.fallback, "The fallback")
        super().__init__(llm=model, options=checked, **fields)
        self._bound = bound
        self._source = llm if compat.is_configurable(llm) else None

    def _name_of_llm(self) -> str:
        return compat.name_of(self.llm)

    def bind_tools(
        self,
        tools: Sequence[Any],
        *,
        tool_choice: Any = None,
        parallel_tool_calls: bool | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """Bind tools. `tool_choice` and `parallel_tool_calls=False` hold on any server."""
        choice = {"tool_choice": tool_choice, "parallel_tool_calls": parallel_tool_calls}
        kwargs |= {name: value for name, value in choice.items() if value is not None}
        return self._bind(tools, answer_of(kwargs.get("response_format")), kwargs)

    def with_structured_output(
        self,
        schema: Any = None,
        *,
        method: structured.Method | None = None,
        include_raw: bool = False,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, Any]:
        """Return a valid value of `schema`, or raise `ToolCallError`.

        The first request is the wrapped model's own, and so is the default `method`.
        """
        if schema is None:
            if method != "json_mode":
                raise ValueError("Only the method json_mode can do without a schema.")
            kwargs |= {"method": method, "include_raw": include_raw}
            return self.llm.with_structured_output(cast(Any, None), **kwargs)  # Nothing to check.
        tools = kwargs.pop("tools", None) or []
        answer, bound, parser = structured.plan(self.llm, schema, method, kwargs)
        model = self._bind(tools if answer.output.as_text else [schema], answer, bound)
        if include_raw:
            return structured.with_raw(model, parser)
        return (
            structured.Growing(model, parser, schema) if self.options.previews else model | parser
        )

    def _bind(
        self, tools: Sequence[Any], answer: Answer | None, kwargs: dict[str, Any]
    ) -> Runnable[LanguageModelInput, AIMessage]:
        toolset = Toolset.of(tools, self._memory, answer, kwargs.get("tool_choice"))
        Choice.read(kwargs.get("tool_choice"), toolset.catalog)
        return self.bind(tools=list(toolset.specs), **{TOOLSET: toolset}, **kwargs)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        run = self._run(messages, stop, run_manager, kwargs, streaming=False)
        return run.result(list(run.generations()))

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        run = self._run(messages, stop, run_manager, kwargs, streaming=False)
        return run.result([generation async for generation in run.agenerations()])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        run_manager = run_manager or compat.callers_run_manager()
        return self._run(messages, stop, run_manager, kwargs, streaming=True).generations()

    def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        run_manager = run_manager or compat.callers_run_manager()
        return self._run(messages, stop, run_manager, kwargs, streaming=True).agenerations()

    def _run(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None,
        run_manager: Any,
        kwargs: dict[str, Any],
        *,
        streaming: bool,
    ) -> Run:
        models = [(self.llm, self._bound)]
        if self.options.fallback is not None:
            models.append(unwrapped(self.options.fallback, "The fallback"))
        kwargs |= {"stop": stop} if stop else {}
        return Run(
            models, self.options, self._memory, messages, kwargs, run_manager, streaming=streaming
        )

    @property
    def _llm_type(self) -> str:
        return f"lenient-{compat.llm_type(self.llm)}"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model": compat.name_of(self.llm)}

    def _combine_llm_outputs(self, outputs: list[Any], /) -> dict[str, Any]:
        return compat.combined_outputs(self.llm, outputs)

    def _get_llm_string(self, stop: list[str] | None = None, **kwargs: Any) -> str:
        """The cache key."""
        return caching.key(self.llm, self._bound | kwargs | {"stop": stop}, self.options)

    def _generate_with_cache(self, *args: Any, **kwargs: Any) -> ChatResult:
        return BaseChatModel._generate_with_cache(self._caching_no_failure(), *args, **kwargs)

    async def _agenerate_with_cache(self, *args: Any, **kwargs: Any) -> ChatResult:
        model = self._caching_no_failure()
        return await BaseChatModel._agenerate_with_cache(model, *args, **kwargs)

    def _caching_no_failure(self) -> Self:
        cache = self.cache if isinstance(self.cache, BaseCache) else get_llm_cache()
        if cache is None or self.cache is False:
            return self
        return self.model_copy(update={"cache": caching.WithoutFailures(cache)})

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        params = compat.trace_params(self.llm, stop=stop, **kwargs)
        params.setdefault("ls_model_name", type(self.llm).__name__)
        return params

    def _get_invocation_params(
        self, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        kwargs = without(kwargs, *OUR_KEYWORDS)
        return super()._get_invocation_params(stop=stop, **kwargs)

    def get_token_ids(self, text: str) -> list[int]:
        return self.llm.get_token_ids(text)

    def get_num_tokens_from_messages(self, messages: list[BaseMessage], tools: Any = None) -> int:
        return self.llm.get_num_tokens_from_messages(messages, tools)


def _with_standard_parameters(model: BaseChatModel, given: dict[str, Any]) -> BaseChatModel:
    """Take LangChain's standard parameters out of `given`, and apply those that still can be."""
    standard = {name: given.pop(name) for name in (*_PASSED_ON, *_BUILT_IN) if name in given}
    fields = type(model).model_fields
    update = {
        name: standard.pop(name) for name in _PASSED_ON if name in standard and name in fields
    }
    if standard:
        names = ", ".join(standard)
        warnings.warn(f"ChatLenient ignores {names}: set that on the model it wraps.", stacklevel=3)
    return model.model_copy(update=update) if update else model
