"""One invocation of `ChatLenient`: the core's turn on one side, LangChain's output on the other."""

from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import aclosing, closing
from functools import partial
from itertools import count
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk

from langchain_lenient import compat
from langchain_lenient.collector import Collector
from langchain_lenient.errors import as_parser_error
from langchain_lenient.inner import InnerCall
from langchain_lenient.messages import REASONING, to_chunk, to_core, to_last_chunk, to_message
from langchain_lenient.tools import OUTPUT, PREVIEWS, TOOLSET, Toolset
from langchain_lenient.tracing import trace
from lenient_core.face import (
    Discard,
    Memory,
    Options,
    Piece,
    Preview,
    Reasoning,
    Request,
    Task,
    Text,
    Turn,
    adrive,
    drive,
    wire,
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
            toolset = Toolset(tools, memory)
        self._toolset: Toolset = toolset
        method, choice = settings.get(OUTPUT), settings.get("tool_choice")
        task = Task(
            [to_core(message) for message in messages],
            toolset.catalog,
            choice=choice,
            parallel=settings.get("parallel_tool_calls") is not False,
            response_format=wire.sets_format(model, settings),
            server_tools=any("function" not in spec for spec in toolset.specs),
            models=toolset.models,
            answer_tools=tuple(toolset.catalog) if method else toolset.answer_tools(choice),
            schema_output=method in ("json_schema", "json_mode"),
            answer_as_text=toolset.has_format,
        )
        clients = [partial(compat.described, each) for each, _ in models]
        self._turn = Turn(
            task,
            options,
            clients,
            memory,
            streaming=streaming,
            trace=partial(trace, run_manager),
        )
        shared = {k: settings[k] for k in ("tool_choice", "parallel_tool_calls") if k in settings}
        self._models = [(each, own | shared | kwargs) for each, own in models]
        self._streaming = streaming
        self._previews = kwargs.get(PREVIEWS)
        self._collector = Collector()
        self._requests = count()

    def generations(self) -> Generator[Any, None, None]:
        request = self._turn.plain_request()
        with as_parser_error():
            yield from self._passed_through(request) if request else drive(self._turn, self)

    async def agenerations(self) -> AsyncGenerator[Any, None]:
        request = self._turn.plain_request()
        steps = self._apassed_through(request) if request else adrive(self._turn, self)
        with as_parser_error():
            async with aclosing(steps):
                async for step in steps:
                    yield step

    def send(self, request: Request) -> Generator[Piece, None, None]:
        return self._call(request, self._new_collector()).pieces()

    def asend(self, request: Request) -> AsyncGenerator[Piece, None]:
        return self._call(request, self._new_collector()).apieces()

    def sdk(self, *, fallback: bool, asynchronous: bool) -> Any:
        return compat.sdk_of(self._models[fallback][0], asynchronous=asynchronous)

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
        if self._streaming:
            return ChatGenerationChunk(message=to_last_chunk(step))
        return ChatGeneration(message=to_message(step))

    def _passed_through(self, request: Request) -> Generator[ChatGeneration, None, None]:
        with closing(self._call(request).generations()) as steps:
            yield from map(self._as_asked, steps)

    async def _apassed_through(self, request: Request) -> AsyncGenerator[ChatGeneration, None]:
        async with aclosing(self._call(request).agenerations()) as steps:
            async for step in steps:
                yield self._as_asked(step)

    def _new_collector(self) -> Collector:
        self._collector = Collector(next(self._requests))
        return self._collector

    def _call(self, request: Request, collector: Collector | None = None) -> InnerCall:
        model, settings = self._models[request.fallback]
        return InnerCall(model, request, self._toolset, settings, collector)

    def _as_asked(self, step: Any) -> ChatGeneration:
        """Pass a reply through; as a single chunk, if it came whole but a stream was asked for."""
        if not self._streaming or isinstance(step, ChatGenerationChunk):
            return step  # type: ignore[no-any-return]
        fields = step.message.model_dump(exclude={"type"})
        info = step.generation_info
        return ChatGenerationChunk(message=AIMessageChunk(**fields), generation_info=info)
