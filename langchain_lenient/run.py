"""One invocation of `ChatLenient`: the core's turn on one side, LangChain's output on the other."""

from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import aclosing, closing
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk

from langchain_lenient.inner import Collector, InnerCall, described
from langchain_lenient.messages import REASONING, to_core, to_last_chunk, to_message
from langchain_lenient.tools import ORIGINALS, Toolset
from lenient_core.events import Reasoning, Text
from lenient_core.messages import Request, Task
from lenient_core.options import Options
from lenient_core.turn.drivers import adrive, drive
from lenient_core.turn.ladder import Turn
from lenient_core.turn.models import Memo, sets_format

SCHEMA_OUTPUT = "lenient_schema_output"


class Run:
    def __init__(
        self,
        models: Sequence[tuple[BaseChatModel, dict[str, Any]]],
        options: Options,
        memo: Memo,
        messages: list[BaseMessage],
        stop: list[str] | None,
        kwargs: dict[str, Any],
        *,
        streaming: bool,
    ) -> None:
        """`models` pairs the wrapped model, and any fallback, with the arguments bound to it."""
        model, bound = models[0]
        settings = bound | kwargs
        tools = settings.get("tools") or []
        toolset = settings.get(ORIGINALS)
        self._toolset = toolset if toolset and toolset.specs == tools else Toolset(tools, memo)
        task = Task(
            [to_core(message) for message in messages],
            self._toolset.catalog,
            choice=settings.get("tool_choice"),
            parallel=settings.get("parallel_tool_calls") is not False,
            response_format=sets_format(model, settings),
            schema_output=kwargs.pop(SCHEMA_OUTPUT, False),
            validators=self._toolset.validators,
            server_tools=len(tools) > len(self._toolset.catalog),
        )
        self._turn = Turn(
            task, options, [partial(described, m) for m, _ in models], memo, streaming=streaming
        )
        choice = {
            key: settings[key] for key in ("tool_choice", "parallel_tool_calls") if key in settings
        }
        self._models = [(each, own | choice | kwargs) for each, own in models]
        self._stop = stop
        self._streaming = streaming
        self._collector = Collector()

    def generations(self) -> Generator[Any, None, None]:
        if request := self._turn.plain_request():
            return self._passed_through(request)
        return drive(
            self._turn, lambda r: self._call(r).pieces(streaming=self._streaming), self._generation
        )

    def agenerations(self) -> AsyncGenerator[Any, None]:
        if request := self._turn.plain_request():
            return self._apassed_through(request)
        return adrive(
            self._turn, lambda r: self._call(r).apieces(streaming=self._streaming), self._generation
        )

    def _passed_through(self, request: Request) -> Generator[ChatGeneration, None, None]:
        with closing(self._call(request).generations(streaming=self._streaming)) as steps:
            yield from map(self._as_asked, steps)

    async def _apassed_through(self, request: Request) -> AsyncGenerator[ChatGeneration, None]:
        async with aclosing(self._call(request).agenerations(streaming=self._streaming)) as steps:
            async for step in steps:
                yield self._as_asked(step)

    def _call(self, request: Request) -> InnerCall:
        model, settings = self._models[request.fallback]
        call = InnerCall(
            model, request, self._toolset, self._stop or settings.get("stop"), settings
        )
        self._collector = call.collector
        return call

    def _generation(self, step: Any) -> ChatGeneration:
        collector = self._collector
        if type(step) is str and collector.latest is not None:
            return collector.latest  # A new chunk would cost more than the parsing did.
        if isinstance(step, str | Text):
            text = step if isinstance(step, str) else step.text
            if blocks := collector.extras.blocks:  # Signed thinking has to precede the text.
                collector.extras.blocks = []
                return ChatGenerationChunk(message=AIMessageChunk(content=[*blocks, text]))
            return ChatGenerationChunk(message=AIMessageChunk(content=text))
        if isinstance(step, Reasoning):
            message = AIMessageChunk(content="", additional_kwargs={REASONING: step.text})
            return ChatGenerationChunk(message=message)
        if self._streaming:
            return ChatGenerationChunk(message=to_last_chunk(step))
        return ChatGeneration(message=to_message(step))

    def _as_asked(self, step: Any) -> ChatGeneration:
        """Pass a reply through; as a single chunk, if it came whole but a stream was asked for."""
        if not self._streaming or isinstance(step, ChatGenerationChunk):
            return step  # type: ignore[no-any-return]
        fields = step.message.model_dump(exclude={"type"})
        info = step.generation_info
        return ChatGenerationChunk(message=AIMessageChunk(**fields), generation_info=info)
