"""`LenientLLM`: converts LlamaIndex's messages, and drives the core's turn."""

from collections.abc import AsyncGenerator, Generator, Sequence
from typing import Any, Self, Unpack

from llama_index.core.base.llms.types import (
    ChatMessage,
    ChatResponse,
    ChatResponseAsyncGen,
    ChatResponseGen,
    CompletionResponse,
    CompletionResponseAsyncGen,
    CompletionResponseGen,
    LLMMetadata,
)
from llama_index.core.llms import LLM
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.prompts import BasePromptTemplate
from llama_index.core.tools import BaseTool, ToolSelection
from pydantic import BaseModel, Field, PrivateAttr, RootModel

from lenient_clients.drivers import adrive, drive
from lenient_clients.wrapping import Wrapping
from lenient_core.api import Memory, OptionKeywords, Options, Output
from llamaindex_lenient import compat, saving
from llamaindex_lenient.messages import calls_in
from llamaindex_lenient.run import Run
from llamaindex_lenient.structured import Model, Objects, object_in
from llamaindex_lenient.tools import TOOLSET, Toolset

# `predict` and its kin read these from us, not from the model that they were set on.
_ADOPTED = (
    *("callback_manager", "system_prompt", "messages_to_prompt", "completion_to_prompt"),
    *("output_parser", "pydantic_program_mode", "query_wrapper_prompt"),
)


class _Keywords(OptionKeywords, total=False):
    callback_manager: Any
    system_prompt: str


class LenientLLM(Wrapping, FunctionCallingLLM):
    """Wraps any LLM so that its tool calls are read, repaired, checked and retried.

    >>> llm = LenientLLM(Ollama(model="gemma3"), max_retries=1)

    The inner model fires the callbacks, once for each request, so tokens are counted once.
    """

    # Kept out of dumps: a model's own can hold its API key.
    llm: LLM = Field(repr=False, exclude=True)
    options: Options = Field(repr=False, exclude=True)
    _memory: Memory = PrivateAttr(default_factory=Memory)

    def __init__(self, llm: LLM, **options: Unpack[_Keywords]) -> None:
        given: dict[str, Any] = dict(options)
        fields = {name: given.pop(name) for name in _ADOPTED if name in given}
        checked = Options(**given)
        for role, model in (("The model to wrap", llm), ("The fallback", checked.fallback or llm)):
            if not isinstance(model, LLM):
                raise TypeError(f"{role} must be a LlamaIndex LLM, not {type(model).__name__}.")
        adopted = {name: getattr(llm, name) for name in _ADOPTED}
        super().__init__(llm=llm, options=checked, **(adopted | fields))
        if "callback_manager" in fields:
            self.callback_manager = fields["callback_manager"]

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in _ADOPTED:
            for model in self._models() if name == "callback_manager" else [self.llm]:
                setattr(model, name, value)

    def _name_of_llm(self) -> str:
        return getattr(self.llm, "model", None) or self.llm.class_name()

    @classmethod
    def class_name(cls) -> str:
        return "LenientLLM"

    def to_dict(self, **kwargs: Any) -> dict[str, Any]:
        """Return what `from_dict` needs, but for keys and for options that are code."""
        return super().to_dict(**kwargs) | saving.saved(self.llm, self.options)

    @classmethod
    def from_dict(cls, data: dict[str, Any], **kwargs: Any) -> Self:
        """`kwargs` give the options that were code, or an `api_key` for the wrapped model."""
        llm, options = saving.loaded(data, kwargs)
        own: dict[str, Any] = {"system_prompt": data.get("system_prompt")}
        return cls(llm, **own | options)

    @property
    def metadata(self) -> LLMMetadata:
        return self.llm.metadata.model_copy(update={"is_function_calling_model": True})

    def chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponse:
        (response,) = drive(self._run(messages, kwargs, streaming=False))
        return response

    async def achat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponse:
        responses = await adrive(self._run(messages, kwargs, streaming=False))
        (response,) = [each async for each in responses]
        return response

    def stream_chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponseGen:
        return drive(self._run(messages, kwargs, streaming=True))

    async def astream_chat(
        self, messages: Sequence[ChatMessage], **kwargs: Any
    ) -> ChatResponseAsyncGen:
        return await adrive(self._run(messages, kwargs, streaming=True))

    def complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        return self.llm.complete(prompt, formatted=formatted, **kwargs)

    async def acomplete(
        self, prompt: str, formatted: bool = False, **kwargs: Any
    ) -> CompletionResponse:
        return await self.llm.acomplete(prompt, formatted=formatted, **kwargs)

    def stream_complete(
        self, prompt: str, formatted: bool = False, **kwargs: Any
    ) -> CompletionResponseGen:
        return self.llm.stream_complete(prompt, formatted=formatted, **kwargs)

    async def astream_complete(
        self, prompt: str, formatted: bool = False, **kwargs: Any
    ) -> CompletionResponseAsyncGen:
        return await self.llm.astream_complete(prompt, formatted=formatted, **kwargs)

    def get_tool_calls_from_response(
        self, response: ChatResponse, error_on_no_tool_call: bool = True, **kwargs: Any
    ) -> list[ToolSelection]:
        calls = [call for call in calls_in(response.message) if isinstance(call.args, dict)]
        if not calls and error_on_no_tool_call:
            raise ValueError(f"Expected a tool call, but the reply is: {response.message.content}")
        return [
            ToolSelection(tool_id=call.id or call.name, tool_name=call.name, tool_kwargs=call.args)
            for call in calls
        ]

    def structured_predict(
        self,
        output_cls: type[Model],
        prompt: BasePromptTemplate,
        llm_kwargs: dict[str, Any] | None = None,
        **prompt_args: Any,
    ) -> Model:
        """Return a valid `output_cls`, asked for as the client would; or raise `ToolCallError`."""
        request = self._asking_for(output_cls, prompt, llm_kwargs, prompt_args)
        return object_in(self.chat(**request), output_cls)

    async def astructured_predict(
        self,
        output_cls: type[Model],
        prompt: BasePromptTemplate,
        llm_kwargs: dict[str, Any] | None = None,
        **prompt_args: Any,
    ) -> Model:
        request = self._asking_for(output_cls, prompt, llm_kwargs, prompt_args)
        return object_in(await self.achat(**request), output_cls)

    def stream_structured_predict(
        self,
        output_cls: type[Model],
        prompt: BasePromptTemplate,
        llm_kwargs: dict[str, Any] | None = None,
        **prompt_args: Any,
    ) -> Generator[Model, None, None]:
        """End with the valid object. With `previews`, partial ones come before it."""
        request = self._asking_for(output_cls, prompt, llm_kwargs, prompt_args)
        return Objects(output_cls).of(self.stream_chat(**request))

    async def astream_structured_predict(
        self,
        output_cls: type[Model],
        prompt: BasePromptTemplate,
        llm_kwargs: dict[str, Any] | None = None,
        **prompt_args: Any,
    ) -> AsyncGenerator[Model, None]:
        request = self._asking_for(output_cls, prompt, llm_kwargs, prompt_args)
        return Objects(output_cls).of_async(await self.astream_chat(**request))

    def _prepare_chat_with_tools(
        self,
        tools: Sequence[BaseTool],
        user_msg: str | ChatMessage | None = None,
        chat_history: list[ChatMessage] | None = None,
        verbose: bool = False,
        allow_parallel_tool_calls: bool = False,
        tool_required: bool = False,
        **kwargs: Any,
    ) -> dict[str, Any]:
        if isinstance(user_msg, str):
            user_msg = ChatMessage(role="user", content=user_msg)
        messages = [*(chat_history or ()), *([user_msg] if user_msg else ())]
        toolset = Toolset(tools, tool_required, allow_parallel_tool_calls)
        return {"messages": messages, TOOLSET: toolset, **kwargs}

    def _asking_for(
        self,
        output_cls: type[BaseModel],
        prompt: BasePromptTemplate,
        llm_kwargs: dict[str, Any] | None,
        prompt_args: dict[str, Any],
    ) -> dict[str, Any]:
        messages = self._extend_messages(prompt.format_messages(llm=self, **prompt_args))
        fields = compat.format_fields(self.llm, output_cls)
        as_text = bool(fields) or issubclass(output_cls, RootModel)
        output = Output(as_text, fields, may_decline=compat.quotes_an_agent(messages))
        toolset = Toolset.for_answer(output_cls, output)
        return {"messages": messages, TOOLSET: toolset, **(llm_kwargs or {})}

    def _models(self) -> list[LLM]:
        return [self.llm, *([self.options.fallback] if self.options.fallback else ())]

    def _run(
        self, messages: Sequence[ChatMessage], kwargs: dict[str, Any], *, streaming: bool
    ) -> Run:
        return Run(
            self._models(), self.options, self._memory, messages, kwargs, streaming=streaming
        )
