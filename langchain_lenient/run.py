"""One invocation of `ChatLenient`: the core's turn on one side, LangChain's output on the other."""

from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import aclosing
from functools import partial
from itertools import count
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from langchain_lenient import compat
from langchain_lenient.collector import Collector
from langchain_lenient.errors import as_parser_error
from langchain_lenient.inner import InnerCall
from langchain_lenient.keywords import prepared
from langchain_lenient.messages import (
    REASONING,
    Extras,
    to_chunk,
    to_core,
    to_generation,
    to_last_chunk,
)
from langchain_lenient.tools import PREVIEWS, TOOLSET, Toolset
from langchain_lenient.tracing import trace
from lenient_clients import wire
from lenient_clients.drivers import adrive, drive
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
)


class Run:
    def __init__(
        self,
        models: Sequence[tuple[BaseChatModel, dict[str, Any]]],
        options: Options,
        memory: Memory,
        messages: list[BaseMessage],
        kwargs: dict[str, Any],
        run_manager: Any,
        *,
        streaming: bool,
    ) -> None:
        """`models` pairs the wrapped model, and any fallback, with the arguments bound to it."""
        model, bound = models[0]
        settings = bound | kwargs
        tools = settings.get("tools") or []
        toolset = settings.get(TOOLSET)
        if not toolset or toolset.specs != tools:
            toolset = Toolset.of(tools, memory)
        self._toolset: Toolset = toolset
        task = wire.task_of(
            [to_core(message) for message in messages],
            toolset.catalog,
            settings,
            vars(model),
            server_tools=toolset.has_server_tools,
            output=toolset.output,
        )
        shared = {k: settings[k] for k in ("tool_choice", "parallel_tool_calls") if k in settings}
        for_any = wire.without(kwargs, "model")
        self._models = [(model, settings), *((m, own | shared | for_any) for m, own in models[1:])]
        clients = [partial(compat.described, *each) for each in self._models]
        tracer = partial(trace, run_manager)
        self.turn = Turn(task, options, clients, memory, streaming=streaming, trace=tracer)
        self._memory = memory
        self._streaming = streaming
        self._previews = kwargs.get(PREVIEWS)
        self._collector = Collector()
        self._standing = self._collector.extras
        self._requests = count()

    def generations(self) -> Generator[Any, None, None]:
        with as_parser_error():
            yield from drive(self)

    async def agenerations(self) -> AsyncGenerator[Any, None]:
        with as_parser_error():
            async with aclosing(await adrive(self)) as steps:
                async for step in steps:
                    yield step

    def result(self, generations: list[Any]) -> ChatResult:
        if generations and isinstance(generations[0], ChatGenerationChunk):  # The inner streamed.
            return generate_from_stream(iter(generations))
        extras = self._standing
        return ChatResult(generations=generations + extras.others, llm_output=extras.llm_output)

    def send(self, request: Request) -> Generator[Piece, None, None]:
        return self._call(request, listen=True).pieces()

    def asend(self, request: Request) -> AsyncGenerator[Piece, None]:
        return self._call(request, listen=True).apieces()

    def pass_through(self, request: Request) -> Generator[ChatGeneration, None, None]:
        return self._call(request, listen=False).generations()

    async def apass_through(self, request: Request) -> AsyncGenerator[ChatGeneration, None]:
        return self._call(request, listen=False).agenerations()

    def route(self, *, fallback: bool, asynchronous: bool) -> Route:
        model = self._models[fallback][0]
        return over_sdk(compat.sdk_of(model, asynchronous=asynchronous), compat.protocol_of(model))

    def convert(self, step: Any) -> ChatGeneration:
        collector = self._collector
        if type(step) is str and collector.latest is not None:
            return collector.latest  # A new chunk would cost more than the parsing did.
        if isinstance(step, str | Text):
            text = step if isinstance(step, str) else step.text
            return ChatGenerationChunk(message=to_chunk(text, collector.extras))
        if isinstance(step, Reasoning):
            message = AIMessageChunk(content="", additional_kwargs={REASONING: step.text})
            return ChatGenerationChunk(message=message)
        if isinstance(step, Preview | Discard):  # It is never part of the message.
            if isinstance(step, Preview) and self._previews is not None:
                self._previews.append(step.args)
            return ChatGenerationChunk(message=AIMessageChunk(content=""))
        extras = self._standing = step.extra or Extras()
        answer = self._toolset.answer
        if answer and (kind := answer.output.fields.get("response_format")):
            extras.add_parsed(kind, step)
        return to_last_chunk(step, extras) if self._streaming else to_generation(step, extras)

    def _call(self, request: Request, *, listen: bool) -> InnerCall:
        if listen:
            self._collector = Collector(next(self._requests))
        model, settings = self._models[request.fallback]
        model, kwargs = prepared(model, request, self._toolset, settings, self._memory)
        return InnerCall(model, request, kwargs, self._collector, listen=listen)
