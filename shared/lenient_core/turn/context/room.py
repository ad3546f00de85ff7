"""The context size that this process gives one model on one Ollama.

Ollama loads a model again whenever a request names another size, or none. So all wrappers share
the size, and it grows only when it must.
"""

import math
import threading
import time
from collections.abc import Generator, Iterable
from itertools import accumulate

from cachetools import LRUCache, cached

from lenient_core.messages import Message
from lenient_core.models import probes
from lenient_core.models.capabilities import Capabilities
from lenient_core.models.pages import Probe
from lenient_core.models.protocols import Client
from lenient_core.models.servers import OLLAMA
from lenient_core.turn.context.estimate import tokens_of
from lenient_core.turn.probe_round import ProbeRound

_SMALLEST_DEFAULT = 2048
_SECONDS_TO_RETRY = 60


class Room:
    def __init__(self) -> None:
        self.default: int | None = None  # the server's, once the model has been loaded with it
        self.has_just_spilled = False  # The latest size does not fit the GPU. Nobody has been told.
        self._sizes: list[int] = []  # those that we have set, in order
        self._trying: int | None = None
        self._failed = math.inf
        self._was_on_gpu = False
        self._next_try = -math.inf
        self._loading: ProbeRound | None = None
        self._lock = threading.Lock()

    @property
    def size(self) -> int | None:
        """What to send as `num_ctx`. None leaves the server's default."""
        if self._trying and self._is_loading():  # A turn that stops waiting must not undo the load.
            return self._trying
        return self._sizes[-1] if self._sizes else None

    def make(
        self, prompt: int, reply: int, most: int, can: Capabilities, *, fallback: bool
    ) -> Generator[ProbeRound, None, None]:
        """Learn the default, and then load the model with more if these tokens do not fit."""
        waited = None
        while True:
            with self._lock:
                loading = self._loading
                if not self._is_loading():
                    self._trying = None
                    load = self._next_load(prompt, prompt + reply, most, can)
                    loading = ProbeRound(load, probes.LOAD_SECONDS, fallback) if load else None
                    self._loading = loading
            if loading is None or loading is waited:  # The client has no more patience.
                return
            yield (waited := loading)

    def give_up(self, size: int) -> None:
        """Go back to the size before this one, and never try it again."""
        with self._lock:
            self._failed = min(self._failed, size)
            self._sizes = [each for each in self._sizes if each < size]

    def _is_loading(self) -> bool:
        loading = self._loading
        return bool(loading and loading.is_under_way and not loading.was_left_behind)

    def _next_load(
        self, prompt: int, needed: int, most: int, can: Capabilities
    ) -> Generator[Probe, None, None] | None:
        if time.monotonic() < self._next_try:
            return None
        if self.default is None:
            # What the probe has seen may be the size that another caller has asked for.
            usual = min(can.context_size or _SMALLEST_DEFAULT, OLLAMA.default_context or 0)
            may_overflow = needed > usual or prompt > usual / 2
            return self._learn_default(can.client) if may_overflow else None
        now = self.size or self.default
        wanted = min(1 << (needed - 1).bit_length(), most, can.trained_size or most)
        if needed <= now or not now < wanted < self._failed:
            return None
        self._trying = wanted
        return self._load(can.client, wanted)

    def _learn_default(self, client: Client) -> Generator[Probe, None, None]:
        loaded = yield from probes.load(client, None)
        if loaded and loaded.size:
            self.default, self._was_on_gpu = loaded
        else:
            self._next_try = time.monotonic() + _SECONDS_TO_RETRY

    def _load(self, client: Client, size: int) -> Generator[Probe, None, None]:
        loaded = yield from probes.load(client, size)
        if loaded is None:  # The server is busy or away, which says nothing of the size.
            self._next_try = time.monotonic() + _SECONDS_TO_RETRY
        elif loaded.size is None:
            self.give_up(size)
        else:
            self._sizes.append(size)
            self.has_just_spilled = self._was_on_gpu and not loaded.on_gpu
            self._was_on_gpu = loaded.on_gpu


def is_long(messages: Iterable[Message]) -> bool:
    """Whether they fill half of the smallest context. It reads no further than that."""
    return any(tokens > _SMALLEST_DEFAULT / 2 for tokens in accumulate(map(tokens_of, messages)))


def _key(client: Client) -> tuple[str, str]:
    address = (client.url or "").rstrip("/").replace("//localhost", "//127.0.0.1")
    return address, client.model.lower().removesuffix(":latest")


@cached(LRUCache(1024), key=_key, lock=threading.Lock())
def room_of(client: Client) -> Room:
    return Room()
