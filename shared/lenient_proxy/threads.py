"""Takes long work off the event loop, which every other client's stream needs."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from anyio.to_thread import run_sync

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

_SMALL = 2**15  # Work on fewer bytes is over in a few milliseconds.


async def sized(size: int, work: Callable[[*Ts], T], *args: *Ts) -> T:
    """Do work whose time goes by `size`, in bytes: at once if that is small, else in a thread."""
    return work(*args) if size < _SMALL else await run_sync(work, *args)
