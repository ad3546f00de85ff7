"""Sends one request to the wrapped model."""

from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import aclosing, closing
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableBinding

from langchain_lenient import compat
from langchain_lenient.collector import Collector, finish_reason
from langchain_lenient.messages import from_core
from lenient_core.api import Piece, Request


def unwrapped(model: Any, role: str) -> tuple[BaseChatModel, dict[str, Any]]:
    """Return the chat model inside `model.bind(...)`, and the arguments that were bound."""
    bound: dict[str, Any] = {}
    while isinstance(model, RunnableBinding):
        model, bound = model.bound, {**model.kwargs, **bound}
    if not isinstance(model, BaseChatModel):
        raise TypeError(
            f"{role} must be a LangChain chat model, not {type(model).__name__}. "
            "Wrap the model itself, and add retries, fallbacks or parsers around the wrapper."
        )
    return model, bound


class InnerCall:
    """One request, ready to be sent whole or streamed, sync or async."""

    def __init__(
        self,
        model: BaseChatModel,
        request: Request,
        kwargs: dict[str, Any],
        collector: Collector,
        *,
        listen: bool,
    ) -> None:
        """Unless we `listen`, the reply passes straight through."""
        self._collector = collector
        self._model = collector.raw.tapped(model, request.messages, listen=listen)
        self._messages = [from_core(message) for message in request.messages]
        self._kwargs = kwargs
        self._streamed = request.streamed
        self._owes_chunks = request.streamed and not listen  # even if the reply comes whole
        # What a stream has said, for as long as it owes the finish signal that the model requires.
        self._unfinished: list[str] | None = [] if compat.requires_finish_signal(model) else None

    def pieces(self) -> Generator[Piece, None, None]:
        with closing(self.generations()) as generations:
            for generation in generations:
                yield from self._collector.add(generation)
        yield self._collector.ending()

    async def apieces(self) -> AsyncGenerator[Piece, None]:
        async with aclosing(self.agenerations()) as generations:
            async for generation in generations:
                for piece in self._collector.add(generation):
                    yield piece
        yield self._collector.ending()

    def generations(self) -> Generator[ChatGeneration, None, None]:
        if limiter := self._model.rate_limiter:
            limiter.acquire(blocking=True)
        if not self._streams(async_api=False):
            yield from self._of(compat.generate(self._model, self._messages, **self._kwargs))
            return
        chunks: Any = compat.stream(self._model, self._messages, **self._kwargs)
        with closing(chunks):
            yield from chunks if self._unfinished is None else map(self._watched, chunks)
        self._check_finished()

    async def agenerations(self) -> AsyncGenerator[ChatGeneration, None]:
        if limiter := self._model.rate_limiter:
            await limiter.aacquire(blocking=True)
        if not self._streams(async_api=True):
            result = await compat.agenerate(self._model, self._messages, **self._kwargs)
            for generation in self._of(result):
                yield generation
            return
        chunks: Any = compat.astream(self._model, self._messages, **self._kwargs)
        async with aclosing(chunks):
            async for chunk in chunks:
                yield self._watched(chunk)
        self._check_finished()

    def _streams(self, *, async_api: bool) -> bool:
        asked = {"stream": True} if self._streamed else {}
        tools = self._kwargs.get("tools")
        return compat.should_stream(self._model, async_api=async_api, tools=tools, **asked)

    def _watched(self, chunk: ChatGeneration) -> ChatGeneration:
        if self._unfinished is not None:
            self._unfinished.append(chunk.text)
            if finish_reason((chunk.generation_info or {}) | chunk.message.response_metadata):
                self._unfinished = None
        return chunk

    def _check_finished(self) -> None:
        if self._unfinished:
            so_far = AIMessageChunk(content="".join(self._unfinished))
            raise compat.incomplete_stream_error(self._model, so_far)

    def _of(self, result: ChatResult) -> Iterator[ChatGeneration]:
        """Only the first choice is read. With n > 1, the others are handed on as they are."""
        extras = self._collector.extras
        extras.llm_output, extras.others = result.llm_output, result.generations[1:]
        for generation in result.generations[:1]:
            shared = {} if extras.others else result.llm_output or {}
            metadata = {"response_metadata": shared | generation.message.response_metadata}
            message = generation.message.model_copy(update=metadata)
            if self._owes_chunks and not isinstance(generation, ChatGenerationChunk):
                chunk = AIMessageChunk(**message.model_dump(exclude={"type"}))
                yield ChatGenerationChunk(message=chunk, generation_info=generation.generation_info)
            else:
                yield generation.model_copy(update={"message": message})
