"""Runs a turn. The two drivers differ only in `async`.

`send` carries out one request, and `convert` turns a step into what the framework's user gets.
"""

from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import aclosing, closing
from typing import TypeVar

from lenient_core.events import Event
from lenient_core.messages import Outcome, Piece, Request
from lenient_core.turn.attempt import Attempt
from lenient_core.turn.ladder import Turn

T = TypeVar("T")
Convert = Callable[[str | Event | Outcome], T]


def drive(
    turn: Turn, send: Callable[[Request], Generator[Piece, None, None]], convert: Convert[T]
) -> Generator[T, None, None]:
    for step in turn:
        if not isinstance(step, Attempt):
            yield convert(step)
            continue
        try:
            with closing(send(step.request)) as pieces:
                for piece in pieces:
                    for event in step.feed(piece):
                        yield convert(event)
                    if step.hung_up:
                        break
        except Exception as error:
            step.error = error


async def adrive(
    turn: Turn, send: Callable[[Request], AsyncGenerator[Piece, None]], convert: Convert[T]
) -> AsyncGenerator[T, None]:
    for step in turn:
        if not isinstance(step, Attempt):
            yield convert(step)
            continue
        try:
            async with aclosing(send(step.request)) as pieces:
                async for piece in pieces:
                    for event in step.feed(piece):
                        yield convert(event)
                    if step.hung_up:
                        break
        except Exception as error:
            step.error = error
