"""Carries the probes to the server, through the client's own connection and credentials.

They run beside the turns, in a thread or a task of their own, so no cancelled turn ends them.
"""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lenient_core.profiles.findings import Probe

Sdk = Callable[..., Any]  # gives the adapter's client, for the first model or for the `fallback`

_OUTAGES = (408, 429, 502, 503, 504)
_SECONDS_A_PAGE = 10


@dataclass(slots=True)
class Fetch:
    """Sets the probe's `page`, if the server answers."""

    probe: Probe
    timed_out: bool = False

    def send(self, sdk: Any) -> Any:
        """A redirect is not followed, since it leads to an address that the user did not give."""
        url, body = self.probe.url, self.probe.body
        limits = {"timeout": _SECONDS_A_PAGE, "follow_redirects": False}
        if not hasattr(sdk, "with_options"):  # It is not OpenAI's, but Ollama's or httpx itself.
            return _http(sdk).request("POST" if body else "GET", url, json=body, **limits)
        given = {"cast_to": object, "options": limits | {"max_retries": 0}}
        return sdk.post(url, body=body, **given) if body else sdk.get(url, **given)

    def take(self, answer: Any) -> None:
        """`answer` is a page, a response, or an error that may hold a response."""
        response = getattr(answer, "response", answer)
        status = getattr(response, "status_code", None)
        if status is None and isinstance(answer, Exception):
            self.timed_out = "Timeout" in type(answer).__name__
        elif status in _OUTAGES or (status == 500 and not self.probe.refusable):
            return
        else:
            with suppress(ValueError):
                answer = response.json() if status == 200 else answer
            self.probe.page = answer if isinstance(answer, dict) else {}


class Probing:
    """One round of probes. The first turn to wait starts it, and all stop waiting together."""

    def __init__(
        self, fetches: Generator[Fetch, None, None], seconds: float, fallback: bool
    ) -> None:
        self._fetches, self._seconds, self._fallback = fetches, seconds, fallback
        self._began, self._process = time.monotonic(), os.getpid()
        self._cancelled: float | None = None
        self._unstarted = threading.Lock()
        self._task: asyncio.Task[None] | None = None
        self._done: Future[None] = Future()
        self._done.set_running_or_notify_cancel()  # No waiting turn can cancel it.

    @property
    def age(self) -> float:
        return (self._cancelled or time.monotonic()) - self._began

    @property
    def is_under_way(self) -> bool:
        return not self._done.done()

    @property
    def was_left_behind(self) -> bool:
        has_stopped = self._task is not None and not self._task.get_loop().is_running()
        is_stuck = self.is_under_way and (has_stopped or self._process != os.getpid())
        return is_stuck or self._cancelled is not None

    def wait(self, sdk: Sdk) -> None:
        client = self._client(sdk)
        if self._unstarted.acquire(blocking=False):
            threading.Thread(
                target=self._run, name="lenient-probe", args=[client], daemon=True
            ).start()
        wait([self._done], self._time_left(client))

    async def async_wait(self, sdk: Sdk) -> None:
        client = self._client(sdk)
        if self._unstarted.acquire(blocking=False):
            self._task = asyncio.create_task(self._arun(client))
        await asyncio.wait([asyncio.wrap_future(self._done)], timeout=self._time_left(client))

    def _client(self, sdk: Sdk) -> Any:
        """With no client to be had, every page fails, and the turn's own request says why."""
        try:
            return sdk(fallback=self._fallback)
        except Exception:
            return None

    def _run(self, client: Any) -> None:
        try:
            for fetch in self._fetches:
                try:
                    fetch.take(fetch.send(client))
                except Exception as error:
                    fetch.take(error)
        finally:
            self._done.set_result(None)

    async def _arun(self, client: Any) -> None:
        try:
            for fetch in self._fetches:
                try:
                    async with asyncio.timeout(_SECONDS_A_PAGE):
                        fetch.take(await fetch.send(client))
                except Exception as error:
                    fetch.take(error)
        except asyncio.CancelledError:  # Its event loop is closing.
            self._cancelled = time.monotonic()
            raise
        finally:
            self._done.set_result(None)

    def _time_left(self, client: Any) -> float:
        """No turn waits for longer than its client would for a reply."""
        timeout = getattr(client, "timeout", None) or getattr(_http(client), "timeout", None)
        own = getattr(timeout, "read", timeout)
        seconds = min(self._seconds, own) if isinstance(own, int | float) else self._seconds
        return max(seconds - self.age, 0)


def _http(sdk: Any) -> Any:
    return getattr(sdk, "_client", sdk)
