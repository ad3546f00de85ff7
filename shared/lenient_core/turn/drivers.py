"""Runs a turn, given a function that sends one request. The two differ only in `async`."""

from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import aclosing, closing

from lenient_core.events import Event
from lenient_core.turn.attempt import Attempt
from lenient_core.turn.exchange import Outcome, Piece, Request
from lenient_core.turn.ladder import Turn


def drive(
    turn: Turn, send: Callable[[Request], Generator[Piece, None, None]]
) -> Generator[str | Event | Outcome, None, None]:
    for step in turn:
        if not isinstance(step, Attempt):
            yield step
            continue
        try:
            with closing(send(step.request)) as pieces:
                for piece in pieces:
                    yield from step.feed(piece)
                    if step.hung_up:
                        break
        except Exception as error:
            step.error = error


async def adrive(
    turn: Turn, send: Callable[[Request], AsyncGenerator[Piece, None]]
) -> AsyncGenerator[str | Event | Outcome, None]:
    for step in turn:
        if not isinstance(step, Attempt):
            yield step
            continue
        try:
            async with aclosing(send(step.request)) as pieces:
                async for piece in pieces:
                    for event in step.feed(piece):
                        yield event
                    if step.hung_up:
                        break
        except Exception as error:
            step.error = error
