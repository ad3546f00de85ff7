"""Listens to what a server sends, before LangChain's client has altered it.

ChatOllama turns any string argument that looks like JSON or Python into an object, and crashes on
some (`{{1}}`). ChatOpenAI sorts whole calls into valid and invalid, which loses their order and
their text. Both drop the reasoning. None of it can be undone afterwards.

On the way out, it adds the fields of a message that the clients do not send.
"""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel

from langchain_lenient.compat import CHAT_CLIENTS, protocol_of
from lenient_clients import wire
from lenient_core.api import Message, NativeCall


@dataclass
class RawReply:
    calls: list[NativeCall] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    refusal: list[str] = field(default_factory=list)

    def tapped(
        self, model: BaseChatModel, sent: Sequence[Message], *, listen: bool
    ) -> BaseChatModel:
        """Return the model, or a copy of it whose requests and replies pass through here."""
        protocol = protocol_of(model).name
        if protocol not in CHAT_CLIENTS or not (listen or any(each.fields for each in sent)):
            return model
        copy, hear = model.model_copy(), self._ollama if protocol == "ollama" else self._openai
        for name in CHAT_CLIENTS[protocol]:
            if client := getattr(model, name, None):
                setattr(copy, name, _Tap(client, hear if listen else lambda reply: None, sent))
        return copy

    def _ollama(self, reply: Any) -> None:
        message = wire.part(reply, "message")
        if thinking := wire.part(message, "thinking"):
            self.reasoning.append(thinking)
        if calls := wire.part(message, "tool_calls"):
            self.calls += wire.listed_calls(calls)
            message["tool_calls"] = None

    def _openai(self, reply: Any) -> None:
        for choice in (wire.part(reply, "choices") or ())[:1]:
            delta = wire.part(choice, "delta")
            message = delta or wire.part(choice, "message")
            self.calls += [] if delta else wire.listed_calls(wire.part(message, "tool_calls"))
            if reasoning := wire.reasoning_in(message):
                self.reasoning.append(reasoning)
            if refusal := wire.part(message, "refusal"):
                self.refusal.append(refusal)


class _Tap:
    """Stands in for a client, and for whatever lies between it and a reply."""

    def __init__(self, target: Any, hear: Callable[[Any], None], sent: Sequence[Message]) -> None:
        self._target = target
        self._hear = hear
        self._sent = sent

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._target, name)
        if name in ("chat", "create", "parse"):
            return lambda *args, **kw: self._passed(
                found(*args, **wire.with_fields(kw, self._sent))
            )
        return self._passed(found) if name == "with_raw_response" else found

    def __iter__(self) -> Iterator[Any]:
        for reply in self._target:
            self._hear(reply)
            yield reply

    async def __aiter__(self) -> AsyncIterator[Any]:
        async for reply in self._target:
            self._hear(reply)
            yield reply

    def __enter__(self) -> Any:
        return self._passed(self._target.__enter__())

    def __exit__(self, *details: Any) -> Any:
        return self._target.__exit__(*details)

    async def __aenter__(self) -> Any:
        return await self._later(self._target.__aenter__())

    async def __aexit__(self, *details: Any) -> Any:
        return await self._target.__aexit__(*details)

    def _passed(self, value: Any) -> Any:
        if inspect.isawaitable(value):
            return self._later(value)
        if isinstance(value, BaseModel | dict | str):
            self._hear(value)
            return value
        return _Tap(value, self._hear, self._sent)

    async def _later(self, value: Awaitable[Any]) -> Any:
        return self._passed(await value)
