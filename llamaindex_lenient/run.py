"""One chat of `LenientLLM`: the core's turn on one side, LlamaIndex's clients on the other."""

from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from llama_index.core.base.llms.types import ChatMessage, ChatResponse
from llama_index.core.llms import LLM
from llama_index.core.llms.function_calling import FunctionCallingLLM

from lenient_clients import wire
from lenient_clients.probing import Route, over_sdk
from lenient_core.api import (
    Discard,
    Memory,
    Options,
    Piece,
    Preview,
    Reasoning,
    Request,
    Text,
    Turn,
    protocols,
    traced,
)
from llamaindex_lenient import compat
from llamaindex_lenient.collector import Collector
from llamaindex_lenient.messages import (
    from_core,
    is_step,
    so_far,
    to_core,
    to_response,
    with_arguments_as_text,
)
from llamaindex_lenient.tools import TOOLSET, Toolset
from llamaindex_lenient.tracing import trace

_TOOL_SETTINGS = ("tools", "tool_choice", "parallel_tool_calls", "strict")


class Run:
    def __init__(
        self,
        models: Sequence[LLM],
        options: Options,
        memory: Memory,
        messages: Sequence[ChatMessage],
        kwargs: dict[str, Any],
        *,
        streaming: bool,
    ) -> None:
        self._toolset: Toolset | None = kwargs.pop(TOOLSET, None)
        toolset, given = self._toolset or Toolset([]), kwargs.get("tools") or ()
        if listed := [*map(wire.as_function, given)]:
            kwargs["tools"] = listed
        pairs = zip(given, listed, strict=True)
        functions = [tool for tool, sent in pairs if isinstance(sent, dict) and "function" in sent]
        catalog = toolset.catalog(memory) if self._toolset else memory.catalog(functions)
        kwargs |= toolset.output.fields
        choice = {"tool_choice": kwargs.get("tool_choice") or toolset.required}
        task = wire.task_of(
            [to_core(message) for message in messages],
            catalog,
            {"parallel_tool_calls": toolset.parallel} | kwargs | choice,
            vars(models[0]),
            server_tools=len(listed) > len(functions),
            output=toolset.output,
        )
        clients = [partial(compat.described, models[0], kwargs)]
        clients += [partial(compat.described, model, {}) for model in models[1:]]
        self.turn = Turn(task, options, clients, memory, streaming=streaming, trace=trace)
        self._models = models
        self._kwargs = kwargs
        self._streaming = streaming
        self._text = self._reasoning = ""
        self._collector = Collector()

    def pass_through(self, request: Request) -> Generator[ChatResponse, None, None]:
        llm, kwargs = self._prepare(request)
        return llm.stream_chat(**kwargs) if request.streamed else _once(llm.chat(**kwargs))

    async def apass_through(self, request: Request) -> AsyncGenerator[ChatResponse, None]:
        llm, kwargs = self._prepare(request)
        if request.streamed:
            return await llm.astream_chat(**kwargs)
        return _aonce(await llm.achat(**kwargs))

    def send(self, request: Request) -> Generator[Piece, None, None]:
        collector = self._collector = Collector()
        add = collector.add if request.streamed else collector.add_whole
        with closing(self.pass_through(request)) as responses:
            for response in responses:
                yield from add(response)
        yield from collector.rest()

    async def asend(self, request: Request) -> AsyncGenerator[Piece, None]:
        collector = self._collector = Collector()
        add = collector.add if request.streamed else collector.add_whole
        responses = await self.apass_through(request)
        try:
            async for response in responses:
                for piece in add(response):
                    yield piece
        finally:
            await compat.hang_up(responses)
        for piece in collector.rest():
            yield piece

    def route(self, *, fallback: bool, asynchronous: bool) -> Route:
        llm = self._models[fallback]
        return over_sdk(compat.sdk_of(llm, asynchronous=asynchronous), wire.protocol_of(llm))

    def convert(self, step: Any) -> ChatResponse:
        if type(step) is Text:
            step = step.text
        if isinstance(step, str):
            self._text += step
            latest = self._collector.latest
            if latest and not self._reasoning and is_step(latest, self._text, step):
                return latest  # A new one would cost more than the parsing did.
            return so_far(self._text, self._reasoning, delta=step)
        if isinstance(step, Reasoning):
            self._reasoning += step.text
            return so_far(self._text, self._reasoning, thinking=step.text)
        if isinstance(step, Preview | Discard):
            return so_far(self._text, self._reasoning, preview=traced(step))
        return to_response(step, streamed=self._streaming)

    def _prepare(self, request: Request) -> tuple[LLM, dict[str, Any]]:
        llm = self._models[request.fallback]
        messages = [from_core(message) for message in request.messages]
        if wire.protocol_of(llm) is protocols.OPENAI:
            messages = [*map(with_arguments_as_text, messages)]
        offer = self._offer(llm, request, messages) if request.native_tools else {}
        constraint: Any = request.constraint
        if constraint and not llm.metadata.is_chat_model:  # The SDK has no such keyword there.
            constraint = {"extra_body": {**self._kwargs.get("extra_body", {}), **constraint}}
        ours = [*_TOOL_SETTINGS, *(["model"] if request.fallback else ())]
        ours += self._toolset.output.fields if self._toolset and not request.callers_format else ()
        kwargs = {**wire.without(self._kwargs, *ours), "messages": messages, **offer, **constraint}
        return compat.set_up_for(request, llm), kwargs

    def _offer(self, llm: LLM, request: Request, messages: list[ChatMessage]) -> dict[str, Any]:
        """Return the arguments that hand the request's tools and choice to the server."""
        toolset, names = self._toolset, request.tools or ()
        as_given = request.choice == "given"
        keys = _TOOL_SETTINGS if as_given else ("tools", "strict")
        settings = {key: self._kwargs[key] for key in keys if key in self._kwargs}
        if toolset and isinstance(llm, FunctionCallingLLM):
            return compat.with_tools(
                llm,
                [tool for tool in toolset.tools if tool.metadata.get_name() in names],
                chat_history=messages,
                allow_parallel_tool_calls=toolset.parallel or not as_given,
                tool_required=toolset.required if as_given else bool(request.choice),
                **settings,
            )
        return settings if as_given else settings | _narrowed(settings["tools"], request)


def _once(response: ChatResponse) -> Generator[ChatResponse, None, None]:
    yield response


async def _aonce(response: ChatResponse) -> AsyncGenerator[ChatResponse, None]:
    yield response


def _narrowed(tools: Sequence[Any], request: Request) -> dict[str, Any]:
    names = request.tools or ()
    kept = [tool for tool in tools if "function" not in tool or tool["function"]["name"] in names]
    return {"tools": kept} | ({"tool_choice": "required"} if request.choice else {})
