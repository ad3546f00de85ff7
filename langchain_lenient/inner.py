"""Sends one request to the wrapped model.

It calls the model's private hooks, with no run manager. Any public method would open a second
run, which shows the raw text to every listener and counts the tokens twice.
"""

import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import aclosing, closing
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_usage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableBinding
from langchain_core.utils._merge import merge_dicts, merge_lists

from langchain_lenient import raw_calls
from langchain_lenient.messages import REASONING, Extras, from_core, split_content
from langchain_lenient.tools import ORIGINALS, Toolset
from lenient_core.events import Reasoning
from lenient_core.messages import Ending, NativeCall, Piece, Request
from lenient_core.turn.models import Model, api_of, no_repeat_penalty

_TOOL_SETTINGS = ("tool_choice", "parallel_tool_calls", "strict")
_FINISH_KEYS = ("finish_reason", "done_reason", "stop_reason", "stopReason", "status")
_OLLAMA_DEFAULT_CONTEXT = 4096


def unwrapped(model: Any, role: str) -> tuple[BaseChatModel, dict[str, Any]]:
    """Return the chat model inside `model.bind(...)`, and the arguments that were bound."""
    bound: dict[str, Any] = {}
    while isinstance(model, RunnableBinding):
        model, bound = model.bound, {**model.kwargs, **bound}
    if not isinstance(model, BaseChatModel):
        raise TypeError(
            f"{role} must be a LangChain chat model, not a {type(model).__name__}. "
            "Wrap the model itself, and add retries, fallbacks or parsers around the wrapper."
        )
    return model, bound


def described(model: BaseChatModel) -> Model:
    params = model._get_ls_params()
    context = (getattr(model, "profile", None) or {}).get("max_input_tokens")
    if api_of(model) == "ollama":
        context = getattr(model, "num_ctx", None) or _OLLAMA_DEFAULT_CONTEXT
    return Model(
        provider=params.get("ls_provider") or model._llm_type,
        name=params.get("ls_model_name") or type(model).__name__,
        api=api_of(model),
        native_tools=type(model).bind_tools is not BaseChatModel.bind_tools,
        context_size=context,
    )


class InnerCall:
    """One request, ready to be sent in any of four ways."""

    def __init__(
        self,
        model: BaseChatModel,
        request: Request,
        toolset: Toolset,
        stop: list[str] | None,
        settings: dict[str, Any],
    ) -> None:
        self._limiter = model.rate_limiter
        self._messages = [from_core(message) for message in request.messages]
        own = {"tools", ORIGINALS, "stream", *_TOOL_SETTINGS}
        self._kwargs = {key: value for key, value in settings.items() if key not in own}
        if request.native_tools:
            accepted = inspect.signature(model.bind_tools).parameters
            wanted = (*_TOOL_SETTINGS, "response_format")
            given = {
                k: settings[k] for k in wanted if k in accepted and settings.get(k) is not None
            }
            model, bound = unwrapped(model.bind_tools(toolset.originals, **given), "bind_tools()")
            self._kwargs |= bound
        self._kwargs |= request.constraint
        ours = request.constraint or (
            request.native_tools and not getattr(model, "use_responses_api", None)
        )
        if (
            ours
            and api_of(model) == "openai"
            and isinstance(self._kwargs.get("response_format"), dict)
        ):
            # As a keyword it selects the SDK's own parser, which raises on what we could repair.
            body = self._kwargs.get("extra_body") or getattr(model, "extra_body", None) or {}
            self._kwargs["extra_body"] = {
                **body,
                "response_format": self._kwargs.pop("response_format"),
            }
        if request.unpenalised:
            if (options := self._kwargs.get("options")) is None:
                model = model.model_copy(update=no_repeat_penalty(vars(model)))
            else:  # These replace all the options that are set on the model.
                self._kwargs["options"] = dict(options) | no_repeat_penalty(dict(options))
        self._kwargs["stop"] = stop
        self._model = model
        self.collector = Collector()

    def pieces(self, *, streaming: bool) -> Generator[Piece, None, None]:
        self._model = raw_calls.tapped(self._model, self.collector.calls)
        with closing(self.generations(streaming=streaming)) as generations:
            for generation in generations:
                yield from self.collector.add(generation)
        yield self.collector.ending(self._model)

    async def apieces(self, *, streaming: bool) -> AsyncGenerator[Piece, None]:
        self._model = raw_calls.tapped(self._model, self.collector.calls)
        async with aclosing(self.agenerations(streaming=streaming)) as generations:
            async for generation in generations:
                for piece in self.collector.add(generation):
                    yield piece
        yield self.collector.ending(self._model)

    def generations(self, *, streaming: bool) -> Generator[ChatGeneration, None, None]:
        if self._limiter:
            self._limiter.acquire(blocking=True)
        if self._streams(streaming, async_api=False):
            yield from self._model._stream(self._messages, **self._kwargs)
        else:
            yield from _generations(self._model._generate(self._messages, **self._kwargs))

    async def agenerations(self, *, streaming: bool) -> AsyncGenerator[ChatGeneration, None]:
        if self._limiter:
            await self._limiter.aacquire(blocking=True)
        if self._streams(streaming, async_api=True):
            chunks: AsyncIterator[Any] = self._model._astream(self._messages, **self._kwargs)
            async with aclosing(chunks):  # type: ignore[type-var]
                async for chunk in chunks:
                    yield chunk
        else:
            for each in _generations(await self._model._agenerate(self._messages, **self._kwargs)):
                yield each

    def _streams(self, asked: bool, *, async_api: bool) -> bool:
        settings: Any = {"tools": self._kwargs.get("tools")} | ({"stream": True} if asked else {})
        return self._model._should_stream(async_api=async_api, **settings)


class Collector:
    """Hands on the text of a reply at once, and gathers the rest for its ending."""

    def __init__(self) -> None:
        self.calls: list[NativeCall] = []
        self.extras = Extras()
        self.latest: ChatGeneration | None = None  # if it is fit to be passed on as it is
        self._fragments: list[tuple[dict[str, Any], list[str]]] = []
        self._usage: Any = None
        self._whole = False

    def add(self, generation: ChatGeneration) -> tuple[Piece, ...]:
        """Most chunks hold text and nothing else, and take a short way."""
        outer = generation.__dict__  # This runs for every token; pydantic's attributes are slow.
        fields = outer["message"].__dict__
        text, metadata = fields["content"], fields["response_metadata"]
        if (
            type(outer["message"]) is not AIMessageChunk
            or type(text) is not str
            or outer["generation_info"]
            or fields["tool_call_chunks"]
            or fields["additional_kwargs"]
            or fields["usage_metadata"]
            or fields["chunk_position"]
            or (metadata and (len(metadata) > 1 or "model_provider" not in metadata))
        ):
            return self._take_apart(generation)
        fields["id"], fields["response_metadata"] = None, {}
        self.latest = None if self.extras.blocks or not text else generation
        return (text,)

    def _take_apart(self, generation: ChatGeneration) -> tuple[Piece, ...]:
        message: Any = generation.message
        self.latest = None
        if self._whole:
            return ()  # With n > 1, the other choices.
        self._whole = not isinstance(message, AIMessageChunk)
        text, blocks = split_content(message.content)
        extras = self.extras
        extras.blocks = merge_lists(extras.blocks, blocks) or []
        extras.metadata |= {**(generation.generation_info or {}), **message.response_metadata}
        others = {
            k: v for k, v in message.additional_kwargs.items() if k not in (REASONING, "tool_calls")
        }
        extras.additional_kwargs = merge_dicts(extras.additional_kwargs, others)
        if usage := getattr(message, "usage_metadata", None):
            self._usage = add_usage(self._usage, usage)
        self._add_calls(message)
        reasoning = message.additional_kwargs.get(REASONING)
        return (Reasoning(reasoning), text) if reasoning else (text,)

    def ending(self, model: BaseChatModel) -> Ending:
        metadata = self.extras.metadata
        reason = next(filter(None, map(metadata.get, _FINISH_KEYS)), None)
        if not (reason or self._whole) and getattr(model, "require_finish_signal", None):
            raise model._incomplete_stream_error()
        streamed = [NativeCall(h["id"], h["name"] or "", "".join(a)) for h, a in self._fragments]
        return Ending([*self.calls, *streamed], reason, self._usage or {}, self.extras)

    def _add_calls(self, message: BaseMessage) -> None:
        if isinstance(message, AIMessageChunk):
            # A chunk's own `tool_calls` are completed by guesswork, so only its raw text counts.
            for fragment in message.tool_call_chunks:
                self._add_fragment(dict(fragment))
        elif isinstance(message, AIMessage) and not self.calls:
            self.calls += [NativeCall(c["id"], c["name"], c["args"]) for c in message.tool_calls]
            invalid = message.invalid_tool_calls
            self.calls += [NativeCall(c["id"], c["name"] or "", c["args"]) for c in invalid]

    def _add_fragment(self, new: dict[str, Any]) -> None:
        for head, parts in reversed(self._fragments):
            if head["index"] == new["index"]:
                another = new["id"] != head["id"] if new["id"] else new["index"] is None
                if not (new["name"] and head["name"] and another):
                    head["id"] = head["id"] or new["id"]
                    if new["name"] != head["name"]:
                        head["name"] = (head["name"] or "") + (new["name"] or "")
                    parts.append(new["args"] or "")
                    return
                break
        self._fragments.append((new, [new["args"] or ""]))


def _generations(result: ChatResult) -> Iterator[ChatGeneration]:
    for generation in result.generations:
        metadata = {**(result.llm_output or {}), **generation.message.response_metadata}
        message = generation.message.model_copy(update={"response_metadata": metadata})
        yield generation.model_copy(update={"message": message})
