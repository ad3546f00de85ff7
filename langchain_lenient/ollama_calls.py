"""Gets Ollama's tool calls before ChatOllama has altered them.

ChatOllama turns any string argument that looks like JSON or Python into an object, and crashes on
some (`{{1}}`). A file's content cannot be restored from that, so the calls are taken out first.
"""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel

from lenient_core.turn.exchange import NativeCall


def tapped(model: BaseChatModel, calls: list[NativeCall]) -> BaseChatModel:
    """Return a copy of a ChatOllama whose replies leave their calls in `calls`."""
    copy: Any = model.model_copy()
    if getattr(copy, "_client", None) and getattr(copy, "_async_client", None):
        copy._client = _Client(copy._client, calls)
        copy._async_client = _AsyncClient(copy._async_client, calls)
    return copy  # type: ignore[no-any-return]


class _Tap:
    def __init__(self, client: Any, calls: list[NativeCall]) -> None:
        self._client = client
        self._calls = calls

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def _take_calls(self, part: Any) -> Any:
        message = part.get("message") or {}
        if calls := message.get("tool_calls"):
            functions = (call["function"] for call in calls)
            self._calls += [NativeCall(None, f["name"], f["arguments"]) for f in functions]
            message["tool_calls"] = None
        return part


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
        async for part in parts:
            yield self._take_calls(part)
