"""One round of probes, as turns see it. It belongs to none of them: a driver runs it apart."""

import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass, field

from lenient_core.models.pages import Probe


@dataclass(slots=True)
class ProbeRound:
    """The first turn to wait for it starts it, and all stop waiting together."""

    probes: Generator[Probe, None, None]
    patience: float  # how many seconds turns may wait, counted from its start
    fallback: bool  # it is about the second model
    done: Future[None] = field(default_factory=Future)
    began: float = field(default_factory=time.monotonic)
    cancelled: float | None = None  # when its event loop closed
    loops_thread: int | None = None  # if it runs as a task. Waiting there would stop it.
    is_running: Callable[[], bool] | None = None  # set by the driver that starts it

    @property
    def age(self) -> float:
        return (self.cancelled or time.monotonic()) - self.began

    @property
    def is_under_way(self) -> bool:
        return not self.done.done()

    @property
    def was_left_behind(self) -> bool:
        """Its event loop has stopped, or this process is a fork of the one that runs it."""
        is_stuck = self.is_under_way and self.is_running is not None and not self.is_running()
        return is_stuck or self.cancelled is not None
