"""Runs a turn. The two drivers differ only in `async`."""

from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing
from typing import Any, Protocol, TypeVar

from lenient_core import wire
from lenient_core.events import Event
from lenient_core.messages import Outcome, Piece, Request
from lenient_core.profiles.probes import Probe
from lenient_core.turn.attempt import Attempt
from lenient_core.turn.loop import Turn

T_co = TypeVar("T_co", covariant=True)


class Adapter(Protocol[T_co]):
    def send(self, request: Request) -> Generator[Piece, None, None]: ...

    def asend(self, request: Request) -> AsyncGenerator[Piece, None]: ...

    def sdk(self, *, fallback: bool, asynchronous: bool) -> Any:
        """Return the Ollama or OpenAI client through which the model speaks."""

    def convert(self, step: str | Event | Outcome) -> T_co:
        """Turn a step into what the framework's user gets."""


def drive(turn: Turn, adapter: Adapter[T_co]) -> Generator[T_co, None, None]:
    convert = adapter.convert
    for step in turn:
        if isinstance(step, Probe):
            try:
                sdk = adapter.sdk(fallback=turn.on_fallback, asynchronous=False)
                step.page = wire.page_of(wire.fetch(sdk, step.url, step.body))
            except Exception as error:
                step.page = wire.page_after(error)
        elif isinstance(step, Attempt):
            try:
                with closing(adapter.send(step.request)) as pieces:
                    for piece in pieces:
                        for event in step.feed(piece):
                            yield convert(event)
                        if step.hung_up:
                            break
            except Exception as error:
                step.error = error
        else:
            yield convert(step)


async def adrive(turn: Turn, adapter: Adapter[T_co]) -> AsyncGenerator[T_co, None]:
    convert = adapter.convert
    for step in turn:
        if isinstance(step, Probe):
            try:
                sdk = adapter.sdk(fallback=turn.on_fallback, asynchronous=True)
                step.page = wire.page_of(await wire.fetch(sdk, step.url, step.body))
            except Exception as error:
                step.page = wire.page_after(error)
        elif isinstance(step, Attempt):
            try:
                async with aclosing(adapter.asend(step.request)) as pieces:
                    async for piece in pieces:
                        for event in step.feed(piece):
                            yield convert(event)
                        if step.hung_up:
                            break
            except Exception as error:
                step.error = error
        else:
            yield convert(step)
