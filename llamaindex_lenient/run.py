"""One chat of `LenientLLM`: the core's turn on one side, LlamaIndex's clients on the other."""

import asyncio
from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any

from llama_index.core.base.llms.types import ChatMessage, ChatResponse, ThinkingBlock
from llama_index.core.llms import LLM
from llama_index.core.llms.function_calling import FunctionCallingLLM

from lenient_core.events import Reasoning, Text
from lenient_core.messages import Ending, NativeCall, Piece, Request, Task, listed_calls, part
from lenient_core.options import Options
from lenient_core.turn.drivers import adrive, drive
from lenient_core.turn.ladder import Turn
from lenient_core.turn.models import Memo, Model, api_of, no_repeat_penalty, sets_format
from llamaindex_lenient import messages as convert
from llamaindex_lenient.tools import TOOLSET, Toolset

_TOOL_SETTINGS = ("tools", "tool_choice", "parallel_tool_calls", "strict")
_USAGE = ("prompt_tokens", "completion_tokens", "total_tokens")


class Run:
    def __init__(
        self,
        models: Sequence[LLM],
        options: Options,
        memo: Memo,
        messages: Sequence[ChatMessage],
        kwargs: dict[str, Any],
        *,
        streaming: bool,
    ) -> None:
        self._toolset: Toolset | None = kwargs.pop(TOOLSET, None)
        toolset, listed = self._toolset or Toolset([]), kwargs.get("tools") or ()
        functions = [(t, False) for t in listed if isinstance(t, dict) and "function" in t]
        task = Task(
            [convert.to_core(message) for message in messages],
            toolset.catalog(memo) if self._toolset else memo.catalog(functions),
            choice=kwargs.get("tool_choice") or toolset.required,
            parallel=kwargs.get("parallel_tool_calls", toolset.parallel),
            response_format=sets_format(models[0], kwargs),
            validators=toolset.validators,
            server_tools=len(listed) > len(functions),
        )
        self._turn = Turn(
            task, options, [partial(_described, m) for m in models], memo, streaming=streaming
        )
        self._models = models
        self._kwargs = kwargs
        self._streaming = streaming
        self._text = self._reasoning = ""
        self._collector = _Collector()

    def plain_arguments(self) -> dict[str, Any] | None:
        """Return what to call the inner model with, if its reply is to pass straight through."""
        request = self._turn.plain_request()
        return self._prepare(request)[1] if request else None

    def responses(self) -> Generator[ChatResponse, None, None]:
        return drive(self._turn, self._send, self._response)

    def aresponses(self) -> AsyncGenerator[ChatResponse, None]:
        return adrive(self._turn, self._asend, self._response)

    def _send(self, request: Request) -> Generator[Piece, None, None]:
        llm, kwargs = self._prepare(request)
        collector = self._collector = _Collector()
        if self._streaming:
            with closing(llm.stream_chat(**kwargs)) as responses:
                for response in responses:
                    yield from collector.add(response)
        else:
            yield from collector.add_whole(llm.chat(**kwargs))
        yield collector.ending()

    async def _asend(self, request: Request) -> AsyncGenerator[Piece, None]:
        llm, kwargs = self._prepare(request)
        collector = self._collector = _Collector()
        if self._streaming:
            responses = await llm.astream_chat(**kwargs)
            try:
                async for response in responses:
                    for piece in collector.add(response):
                        yield piece
            finally:
                await _hang_up(responses)
        else:
            for piece in collector.add_whole(await llm.achat(**kwargs)):
                yield piece
        yield collector.ending()

    def _prepare(self, request: Request) -> tuple[LLM, dict[str, Any]]:
        llm, toolset = self._models[request.fallback], self._toolset
        kwargs = {"messages": [convert.from_core(message) for message in request.messages]}
        settings = {key: self._kwargs[key] for key in _TOOL_SETTINGS if key in self._kwargs}
        if request.native_tools and toolset and isinstance(llm, FunctionCallingLLM):
            kwargs = llm._prepare_chat_with_tools_compat(
                toolset.tools,
                chat_history=kwargs["messages"],
                allow_parallel_tool_calls=toolset.parallel,
                tool_required=toolset.required,
                **settings,
            )
        elif request.native_tools:
            kwargs |= settings
        constraint: Any = request.constraint
        if constraint and not llm.metadata.is_chat_model:  # The SDK has no such keyword there.
            constraint = {"extra_body": {**self._kwargs.get("extra_body", {}), **constraint}}
        rest = {key: value for key, value in self._kwargs.items() if key not in settings}
        return _unpenalised(llm) if request.unpenalised else llm, {**rest, **kwargs, **constraint}

    def _response(self, step: Any) -> ChatResponse:
        if type(step) is Text:
            step = step.text
        if isinstance(step, str):
            self._text += step
            latest = self._collector.latest
            if latest and not self._reasoning and convert.is_step(latest, self._text, step):
                return latest  # A new one would cost more than the parsing did.
            return convert.so_far(self._text, self._reasoning, delta=step)
        if isinstance(step, Reasoning):
            self._reasoning += step.text
            return convert.so_far(self._text, self._reasoning, thinking=step.text)
        return convert.to_response(step, streamed=self._streaming)


class _Collector:
    """Hands on the text of a reply at once, and gathers the rest for its ending."""

    def __init__(self) -> None:
        self.latest: ChatResponse | None = None
        self._ollama_calls: list[NativeCall] = []
        self._finish_reason: str | None = None
        self._usage: dict[str, int] = {}

    def add(self, response: ChatResponse) -> tuple[Piece, ...]:
        self.latest, fields = response, response.__dict__  # Per token, attributes are too slow.
        if fields["raw"] is not None:
            self._note(fields["raw"])
        thinking, text = fields["additional_kwargs"].get("thinking_delta"), fields["delta"] or ""
        return (Reasoning(thinking), text) if thinking else (text,)

    def add_whole(self, response: ChatResponse) -> tuple[Piece, ...]:
        self.latest = response
        self._note(response.raw)
        thoughts = [b.content for b in response.message.blocks if isinstance(b, ThinkingBlock)]
        return (*map(Reasoning, filter(None, thoughts)), convert.text_of(response.message))

    def ending(self) -> Ending:
        calls = self._ollama_calls or (convert.calls_in(self.latest.message) if self.latest else ())
        return Ending(calls, self._finish_reason, self._usage, self.latest)

    def _note(self, raw: Any) -> None:
        fields = convert.fields_of(raw)
        if choices := fields.get("choices"):
            reason = part(choices[0], "finish_reason")
        else:
            reason = fields.get("done_reason") or fields.get("stop_reason")
            # From the wire, since the client keeps only one of two equal calls.
            if calls := part(fields.get("message"), "tool_calls"):
                self._ollama_calls += listed_calls(calls)
        self._finish_reason = reason or self._finish_reason
        if usage := fields.get("usage"):
            self._usage = {key: count for key in _USAGE if (count := part(usage, key)) is not None}


async def _hang_up(responses: AsyncGenerator[ChatResponse, None]) -> None:
    """End a stream by cancelling a read.

    `aclose` reaches only the outermost of the client's generators, and leaves the connection to
    the garbage collector. A cancellation unwinds them all.
    """
    with suppress(Exception):
        async with asyncio.timeout(0):
            async for _ in responses:
                pass


def _unpenalised(llm: Any) -> Any:
    """Return a copy of an `Ollama`, which takes no options with a request."""
    options = llm.additional_kwargs | no_repeat_penalty(llm.additional_kwargs)
    copy = llm.model_copy(update={"additional_kwargs": options})
    # Clients are made on first use, and must belong to the original to outlive the request.
    copy._client, copy._async_client = llm.client, llm.async_client
    return copy


def _described(llm: LLM) -> Model:
    about = llm.metadata
    callable_ = isinstance(llm, FunctionCallingLLM) and about.is_function_calling_model
    return Model(
        provider=api_of(llm) or llm.class_name(),
        name=about.model_name,
        api=api_of(llm),
        native_tools=callable_ and (about.is_chat_model or api_of(llm) is None),
        context_size=about.context_window,
    )
