"""Runs a turn. The two drivers differ only in `async`."""

from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing
from typing import Protocol, TypeVar

from lenient_clients import probing
from lenient_core.api import Attempt, Event, Outcome, Piece, ProbeRound, Request, Turn

T_co = TypeVar("T_co", covariant=True)


class _Adapter(Protocol[T_co]):
    turn: Turn

    def route(self, *, fallback: bool, asynchronous: bool) -> probing.Route:
        """Return the way by which a probe reaches the model's server."""

    def convert(self, step: str | Event | Outcome) -> T_co:
        """Turn a step into what the framework's user gets."""


class SyncAdapter(_Adapter[T_co], Protocol):
    def send(self, request: Request) -> Generator[Piece, None, None]:
        """Send a request, and yield its reply for the core to read."""

    def pass_through(self, request: Request) -> Generator[T_co, None, None]:
        """Send a request, and return its reply as the wrapped model gives it."""


class AsyncAdapter(_Adapter[T_co], Protocol):
    def asend(self, request: Request) -> AsyncGenerator[Piece, None]: ...

    async def apass_through(self, request: Request) -> AsyncGenerator[T_co, None]: ...


def drive(adapter: SyncAdapter[T_co]) -> Generator[T_co, None, None]:
    """If no tool may be called, the wrapped model is called at once, as it would be bare."""
    if not adapter.turn.is_plain:
        return _repaired(adapter)
    steps = adapter.turn.plain()
    while isinstance(step := next(steps), ProbeRound):
        probing.wait(step, adapter.route)
    return _resent(adapter, step) if step.context_size else adapter.pass_through(step)


async def adrive(adapter: AsyncAdapter[T_co]) -> AsyncGenerator[T_co, None]:
    if not adapter.turn.is_plain:
        return _arepaired(adapter)
    steps = adapter.turn.plain()
    while isinstance(step := next(steps), ProbeRound):
        await probing.async_wait(step, adapter.route)
    return _aresent(adapter, step) if step.context_size else await adapter.apass_through(step)


def _repaired(adapter: SyncAdapter[T_co]) -> Generator[T_co, None, None]:
    convert = adapter.convert
    with closing(adapter.turn.__iter__()) as steps:
        for step in steps:
            if isinstance(step, ProbeRound):
                probing.wait(step, adapter.route)
            elif isinstance(step, Attempt):
                with step, closing(adapter.send(step.request)) as pieces:
                    for piece in pieces:
                        for event in step.feed(piece):
                            yield convert(event)
                        if step.hung_up:
                            break
            else:
                yield convert(step)


async def _arepaired(adapter: AsyncAdapter[T_co]) -> AsyncGenerator[T_co, None]:
    convert = adapter.convert
    with closing(adapter.turn.__iter__()) as steps:
        for step in steps:
            if isinstance(step, ProbeRound):
                await probing.async_wait(step, adapter.route)
            elif isinstance(step, Attempt):
                with step:
                    async with aclosing(adapter.asend(step.request)) as pieces:
                        async for piece in pieces:
                            for event in step.feed(piece):
                                yield convert(event)
                            if step.hung_up:
                                break
            else:
                yield convert(step)


def _resent(adapter: SyncAdapter[T_co], request: Request) -> Generator[T_co, None, None]:
    """Pass a reply through, and begin again if our context size crashes it before it shows."""
    shown = None
    try:
        with closing(adapter.pass_through(request)) as reply:
            for shown in reply:
                yield shown
    except Exception as error:
        if not adapter.turn.may_resend(request, error) or shown:
            raise
        yield from drive(adapter)


async def _aresent(adapter: AsyncAdapter[T_co], request: Request) -> AsyncGenerator[T_co, None]:
    shown = None
    try:
        async with aclosing(await adapter.apass_through(request)) as reply:
            async for shown in reply:
                yield shown
    except Exception as error:
        if not adapter.turn.may_resend(request, error) or shown:
            raise
        async with aclosing(await adrive(adapter)) as reply:
            async for shown in reply:
                yield shown
