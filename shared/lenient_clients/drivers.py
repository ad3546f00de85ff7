"""Runs a turn. The two drivers differ only in `async`."""

from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing
from functools import partial
from typing import Any, Protocol, TypeVar

from lenient_clients import probing
from lenient_core.api import Attempt, Event, Outcome, Piece, ProbeRound, Request, Turn

T_co = TypeVar("T_co", covariant=True)


class _Adapter(Protocol[T_co]):
    def route(self, *, fallback: bool, asynchronous: bool) -> probing.Route:
        """Return the way by which a probe reaches the model's server."""

    def convert(self, step: str | Event | Outcome) -> T_co:
        """Turn a step into what the framework's user gets."""


class SyncAdapter(_Adapter[T_co], Protocol):
    def send(self, request: Request) -> Generator[Piece, None, None]: ...


class AsyncAdapter(_Adapter[T_co], Protocol):
    def asend(self, request: Request) -> AsyncGenerator[Piece, None]: ...


def plain_request(turn: Turn, adapter: _Adapter[Any]) -> Request | None:
    """Return the request to pass straight through, if no tool may be called."""
    for step in turn.plain() if turn.is_plain else ():
        if isinstance(step, Request):
            return step
        probing.wait(step, partial(adapter.route, fallback=False, asynchronous=False))
    return None


async def aplain_request(turn: Turn, adapter: _Adapter[Any]) -> Request | None:
    for step in turn.plain() if turn.is_plain else ():
        if isinstance(step, Request):
            return step
        await probing.async_wait(step, partial(adapter.route, fallback=False, asynchronous=True))
    return None


def drive(turn: Turn, adapter: SyncAdapter[T_co]) -> Generator[T_co, None, None]:
    convert = adapter.convert
    with closing(turn.__iter__()) as steps:
        for step in steps:
            if isinstance(step, ProbeRound):
                probing.wait(
                    step, partial(adapter.route, fallback=step.fallback, asynchronous=False)
                )
            elif isinstance(step, Attempt):
                with step, closing(adapter.send(step.request)) as pieces:
                    for piece in pieces:
                        for event in step.feed(piece):
                            yield convert(event)
                        if step.hung_up:
                            break
            else:
                yield convert(step)


async def adrive(turn: Turn, adapter: AsyncAdapter[T_co]) -> AsyncGenerator[T_co, None]:
    convert = adapter.convert
    with closing(turn.__iter__()) as steps:
        for step in steps:
            if isinstance(step, ProbeRound):
                route = partial(adapter.route, fallback=step.fallback, asynchronous=True)
                await probing.async_wait(step, route)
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
