"""Sends one request to the wrapped model."""

import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping
from contextlib import aclosing, closing
from copy import deepcopy
from functools import lru_cache
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableBinding
from langchain_core.utils.function_calling import convert_to_openai_function

from langchain_lenient import compat
from langchain_lenient.collector import Collector
from langchain_lenient.messages import from_core
from langchain_lenient.tools import OUR_KEYWORDS, OUTPUT, Toolset
from lenient_core.face import Piece, Request, protocols, wire

_CHOICE = ("tool_choice", "parallel_tool_calls")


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
        toolset: Toolset,
        settings: dict[str, Any],
        collector: Collector | None,
    ) -> None:
        """With no `collector`, the reply passes straight through."""
        self.collector = collector or Collector()
        self._limiter = model.rate_limiter
        self._messages = [from_core(message) for message in request.messages]
        self._streamed = request.streamed
        if not request.callers_format:
            settings = {key: value for key, value in settings.items() if key != "response_format"}
        own = {"tools", "stream", "strict", *_CHOICE, *OUR_KEYWORDS}
        self._kwargs = {key: value for key, value in settings.items() if key not in own}
        self._model = model
        if request.tools is not None:
            self._bind(toolset.named(request.tools), request, settings)
        is_strict = settings.get("strict") and settings.get(OUTPUT)
        self._kwargs |= _strictly(request.constraint) if is_strict else request.constraint
        if request.constraint or request.native_tools:
            self._keep_from_the_sdks_parser(model)
        if request.unpenalised:
            self._switch_penalty_off()
        heard = self.collector.heard
        self._model = heard.tapped(self._model, request.messages, listen=bool(collector))

    def pieces(self) -> Generator[Piece, None, None]:
        with closing(self.generations()) as generations:
            for generation in generations:
                yield from self.collector.add(generation)
        yield self.collector.ending(self._model)

    async def apieces(self) -> AsyncGenerator[Piece, None]:
        async with aclosing(self.agenerations()) as generations:
            async for generation in generations:
                for piece in self.collector.add(generation):
                    yield piece
        yield self.collector.ending(self._model)

    def generations(self) -> Generator[ChatGeneration, None, None]:
        if self._limiter:
            self._limiter.acquire(blocking=True)
        if self._streams(async_api=False):
            yield from compat.stream(self._model, self._messages, **self._kwargs)
        else:
            yield from _generations(compat.generate(self._model, self._messages, **self._kwargs))

    async def agenerations(self) -> AsyncGenerator[ChatGeneration, None]:
        if self._limiter:
            await self._limiter.aacquire(blocking=True)
        if self._streams(async_api=True):
            chunks: Any = compat.astream(self._model, self._messages, **self._kwargs)
            async with aclosing(chunks):
                async for chunk in chunks:
                    yield chunk
        else:
            result = await compat.agenerate(self._model, self._messages, **self._kwargs)
            for generation in _generations(result):
                yield generation

    def _bind(self, tools: list[Any], request: Request, settings: dict[str, Any]) -> None:
        if request.choice != "given":
            choice = {"tool_choice": request.choice and "any", "parallel_tool_calls": None}
            settings = settings | choice
        wanted = _keywords_of(type(self._model).bind_tools) & {
            *_CHOICE,
            "strict",
            "response_format",
        }
        given = {key: settings[key] for key in sorted(wanted) if settings.get(key) is not None}
        self._model, bound = unwrapped(self._model.bind_tools(tools, **given), "bind_tools()")
        self._kwargs |= bound

    def _keep_from_the_sdks_parser(self, model: BaseChatModel) -> None:
        """As a keyword, a format selects the SDK's own parser, which raises on what we repair."""
        is_openai = compat.protocol_of(model) is protocols.OPENAI
        if not (is_openai and isinstance(self._kwargs.get("response_format"), dict)):
            return
        if not compat.uses_responses_api(self._model, self._kwargs):
            body = self._kwargs.get("extra_body") or getattr(self._model, "extra_body", None) or {}
            moved = {"response_format": self._kwargs.pop("response_format")}
            self._kwargs["extra_body"] = {**body, **moved}

    def _switch_penalty_off(self) -> None:
        if (options := self._kwargs.get("options")) is None:
            self._model = self._model.model_copy(update=wire.no_repeat_penalty(vars(self._model)))
        else:  # These replace all the options that are set on the model.
            self._kwargs["options"] = dict(options) | wire.no_repeat_penalty(dict(options))

    def _streams(self, *, async_api: bool) -> bool:
        asked = {"stream": True} if self._streamed else {}
        tools = self._kwargs.get("tools")
        return compat.should_stream(self._model, async_api=async_api, tools=tools, **asked)


def _strictly(constraint: Mapping[str, Any]) -> Mapping[str, Any]:
    """Ask for OpenAI's strict mode, in either of its APIs. That takes only a closed schema."""
    constraint = deepcopy(constraint)
    chat, responses = constraint.get("response_format", {}), constraint.get("text", {})
    if named := chat.get("json_schema") or responses.get("format"):
        function = {"name": named["name"], "parameters": named["schema"]}
        closed = convert_to_openai_function(function, strict=True)["parameters"]
        named.update(schema=closed, strict=True)
    return constraint


@lru_cache
def _keywords_of(method: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(method).parameters)


def _generations(result: ChatResult) -> Iterator[ChatGeneration]:
    for generation in result.generations:
        metadata = {**(result.llm_output or {}), **generation.message.response_metadata}
        message = generation.message.model_copy(update={"response_metadata": metadata})
        yield generation.model_copy(update={"message": message})
