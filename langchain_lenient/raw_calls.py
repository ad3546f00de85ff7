"""Gets a server's tool calls before LangChain's client has altered them.

ChatOllama turns any string argument that looks like JSON or Python into an object, and crashes on
some (`{{1}}`). ChatOpenAI, when not streaming, sorts calls into valid and invalid, which loses
their order and their text. Neither can be undone afterwards.
"""

from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel

from lenient_core.messages import NativeCall, listed_calls, part
from lenient_core.turn.models import api_of


def tapped(model: BaseChatModel, calls: list[NativeCall]) -> BaseChatModel:
    """Return the model, or a copy of it whose replies leave their calls in `calls`."""
    api = api_of(model)
    copy = model.model_copy() if api else model
    private = copy.__pydantic_private__ or {}
    if api == "ollama" and private.get("_client") and private.get("_async_client"):
        private["_client"] = _Client(private["_client"], calls)
        private["_async_client"] = _AsyncClient(private["_async_client"], calls)
    elif api == "openai" and (convert := getattr(model, "_create_chat_result", None)):
        vars(copy)["_create_chat_result"] = partial(_noting_calls, convert, calls)
    return copy


def _noting_calls(convert: Any, calls: list[NativeCall], response: Any, *rest: Any) -> Any:
    for choice in (part(response, "choices") or ())[:1]:
        calls += listed_calls(part(part(choice, "message"), "tool_calls"))
    return convert(response, *rest)


class _Tap:
    def __init__(self, client: Any, calls: list[NativeCall]) -> None:
        self._client = client
        self._calls = calls

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def _take_calls(self, reply: Any) -> Any:
        message = part(reply, "message")
        if calls := part(message, "tool_calls"):
            self._calls += listed_calls(calls)
            message["tool_calls"] = None
        return reply


class _Client(_Tap):
    def chat(self, **params: Any) -> Any:
        reply = self._client.chat(**params)
        return self._each(reply) if params.get("stream") else self._take_calls(reply)

    def _each(self, parts: Iterator[Any]) -> Iterator[Any]:
        yield from map(self._take_calls, parts)


class _AsyncClient(_Tap):
    async def chat(self, **params: Any) -> Any:
        reply = await self._client.chat(**params)
        return self._each(reply) if params.get("stream") else self._take_calls(reply)

    async def _each(self, parts: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for each in parts:
            yield self._take_calls(each)
