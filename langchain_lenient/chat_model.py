"""`ChatLenient`: converts LangChain's messages, and drives the core's turn."""

import hashlib
import warnings
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, Literal, Unpack

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.language_models.base import LangSmithParams
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from pydantic import Field, PrivateAttr

from langchain_lenient import structured
from langchain_lenient.inner import unwrapped
from langchain_lenient.run import SCHEMA_OUTPUT, Run
from langchain_lenient.tools import ORIGINALS, Toolset, as_openai_tool
from lenient_core.options import OptionKeywords, Options
from lenient_core.turn.choice import Choice
from lenient_core.turn.models import Memo, api_of

# We bypass the code that applies these to the inner model, so they become our own.
_ADOPTED = ("callbacks", "tags", "metadata", "cache", "verbose", "output_version")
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


class ChatLenient(BaseChatModel):
    """Wraps a chat model so that its tool calls are read, repaired, checked and retried.

    >>> llm = ChatLenient(ChatOllama(model="gemma3"), max_retries=1)
    """

    # Kept out of traces: a model's repr can hold its authorization headers.
    llm: BaseChatModel = Field(repr=False, exclude=True)
    options: Options = Field(repr=False, exclude=True)
    _bound: dict[str, Any] = PrivateAttr(default_factory=dict)
    _memo: Memo = PrivateAttr(default_factory=Memo)

    def __init__(self, llm: Runnable[Any, Any], **options: Unpack[_Keywords]) -> None:
        given: dict[str, Any] = dict(options)
        model, bound = unwrapped(llm, "The model to wrap")
        model = _with_standard_parameters(model, given)
        fields = {name: getattr(model, name) for name in _ADOPTED}
        config = getattr(llm, "config", {})
        fields |= {name: config[name] for name in _ADOPTED if name in config}
        if "profile" in BaseChatModel.model_fields:
            # Without `structured_output`, agents ask for a forced call, which we can enforce.
            ours = {"tool_calling": True, "tool_choice": True, "structured_output": False}
            fields["profile"] = {**(model.profile or {}), **ours}
        fields |= {name: given.pop(name) for name in [*given] if name in BaseChatModel.model_fields}
        checked = Options(**given)
        if checked.fallback is not None:
            unwrapped(checked.fallback, "The fallback")
        super().__init__(llm=model, options=checked, **fields)  # type: ignore[call-arg]
        self._bound = bound

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """Bind tools. `tool_choice` and `parallel_tool_calls=False` hold on any server."""
        toolset = Toolset([*map(as_openai_tool, tools)], self._memo)
        Choice.read(tool_choice, toolset.catalog)
        if tool_choice is not None:
            kwargs["tool_choice"] = tool_choice
        return self.bind(tools=toolset.specs, **{ORIGINALS: toolset}, **kwargs)

    def with_structured_output(
        self,
        schema: Any = None,
        *,
        method: Literal["function_calling", "json_schema", "json_mode"] = "function_calling",
        include_raw: bool = False,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, Any]:
        """Return a valid object of `schema`, or raise `ToolCallError`.

        By default it is asked for as a forced call. The two JSON methods constrain the output to
        the schema from the first request, where the server can.
        """
        if method not in ("function_calling", "json_schema", "json_mode"):
            raise ValueError(
                f"method is {method!r}. Use function_calling, json_schema or json_mode."
            )
        if schema is None:
            if method != "json_mode":
                raise ValueError(f"The method {method} needs a schema.")
            inner: Any = self.llm  # With no schema there is nothing to check.
            return inner.with_structured_output(None, method=method, include_raw=include_raw)  # type: ignore[no-any-return]
        tool = schema
        if isinstance(schema, dict) and not {"title", "name", "function"} & schema.keys():
            tool = {"title": "Answer", **schema}
        model = self.bind_tools(
            [tool],
            tool_choice="any",
            parallel_tool_calls=False,
            ls_structured_output_format={"kwargs": {"method": method}, "schema": tool},
            **({} if method == "function_calling" else {SCHEMA_OUTPUT: True}),
            **kwargs,
        )
        return structured.with_parser(model, schema, include_raw)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        return _result(list(self._run(messages, stop, kwargs, streaming=False).generations()))

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        run = self._run(messages, stop, kwargs, streaming=False)
        return _result([generation async for generation in run.agenerations()])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        return self._run(messages, stop, kwargs, streaming=True).generations()

    def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        return self._run(messages, stop, kwargs, streaming=True).agenerations()

    def _run(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None,
        kwargs: dict[str, Any],
        *,
        streaming: bool,
    ) -> Run:
        models = [(self.llm, self._bound)]
        if self.options.fallback is not None:
            models.append(unwrapped(self.options.fallback, "The fallback"))
        return Run(models, self.options, self._memo, messages, stop, kwargs, streaming=streaming)

    @property
    def _llm_type(self) -> str:
        return f"lenient-{self.llm._llm_type}"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model": self._get_ls_params().get("ls_model_name")}

    def _get_llm_string(self, stop: list[str] | None = None, **kwargs: Any) -> str:
        """The cache key. ChatOllama's own is empty, so that different models would share it."""
        policy = {name: value for name, value in self.options if name != "on_event"}
        policy["exact"] = self.options.exact is True or sorted(self.options.exact or ())
        if self.options.fallback is not None:
            policy["fallback"] = _identity(*unwrapped(self.options.fallback, "The fallback"))
        digest = hashlib.sha256(repr((_identity(self.llm, self._bound), policy)).encode())
        return super()._get_llm_string(stop=stop, **kwargs) + digest.hexdigest()

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        params = self.llm._get_ls_params(stop=stop, **kwargs)
        params.setdefault("ls_model_name", type(self.llm).__name__)
        return params

    def _get_invocation_params(
        self, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        kwargs.pop(ORIGINALS, None)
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


def _identity(model: BaseChatModel, bound: dict[str, Any]) -> object:
    plain = (str, int, float, list, dict)
    fields = vars(model) if api_of(model) else {}
    settings = {k: v for k, v in fields.items() if k not in _ADOPTED and isinstance(v, plain)}
    return type(model), model._get_ls_params(), model._identifying_params, settings, bound


def _result(generations: list[Any]) -> ChatResult:
    if generations and isinstance(generations[0], ChatGenerationChunk):  # The inner had to stream.
        return generate_from_stream(iter(generations))
    return ChatResult(generations=generations)
