"""Carries a probe to the server, through the client's own connection and credentials."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lenient_core.profiles.findings import Probe

Sdk = Callable[..., Any]  # gives the adapter's client, for the first model or for the `fallback`

_OUTAGES = (408, 429, 502, 503, 504)


@dataclass(slots=True)
class Fetch:
    """Sets the probe's `page` if the server answers in time. It may drip, so all of it is timed."""

    probe: Probe
    seconds: float
    fallback: bool
    timed_out: bool = False

    def run(self, sdk: Sdk) -> None:
        def fetch() -> None:
            try:
                answer.set_result(self._send(sdk(fallback=self.fallback)))
            except Exception as error:
                answer.set_result(error)

        answer: Future[Any] = Future()
        threading.Thread(target=fetch, daemon=True).start()  # A blocking read cannot be cancelled.
        wait([answer], self.seconds)
        self._take(answer.result() if answer.done() else TimeoutError())

    async def arun(self, sdk: Sdk) -> None:
        try:
            async with asyncio.timeout(self.seconds):
                self._take(await self._send(sdk(fallback=self.fallback)))
        except Exception as error:
            self._take(error)

    def _send(self, sdk: Any) -> Any:
        """A redirect is not followed, since it leads to an address that the user did not give."""
        url, body = self.probe.url, self.probe.body
        limits = {"timeout": self.seconds + 1, "follow_redirects": False}
        if not hasattr(sdk, "with_options"):  # It is not OpenAI's, but Ollama's or httpx itself.
            http = getattr(sdk, "_client", sdk)
            return http.request("POST" if body else "GET", url, json=body, **limits)
        given = {"cast_to": object, "options": limits | {"max_retries": 0}}
        return sdk.post(url, body=body, **given) if body else sdk.get(url, **given)

    def _take(self, answer: Any) -> None:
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


@dataclass(frozen=True, slots=True)
class Wait:
    """Waits for the probes that another turn is making, in any thread or event loop."""

    done: Future[None]
    seconds: float

    def run(self, sdk: Sdk) -> None:
        wait([self.done], self.seconds)

    async def arun(self, sdk: Sdk) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(self.done), self.seconds)
