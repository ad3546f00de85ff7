"""Carries the probes to the server, through the client's own connection and credentials.

They run beside the turns, in a thread or a task of their own, so no cancelled turn ends them.
"""

import asyncio
import os
import threading
import time
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from typing import Any, NamedTuple

from lenient_core.api import Probe, ProbeRound, Protocol, protocols

_OUTAGES = (408, 429, 502, 503, 504)
_starting = threading.Lock()


class Route(NamedTuple):
    send: Callable[[Probe], Any]  # An async client's gives an awaitable.
    timeout: Any  # the client's own, in seconds or as httpx's


def over_httpx(http: Any) -> Route:
    def send(probe: Probe) -> Any:
        return http.request(
            "POST" if probe.body else "GET", probe.url, json=probe.body, **_limits(probe)
        )

    return Route(send, http.timeout)


def over_sdk(sdk: Any, protocol: Protocol) -> Route:
    """Ollama's SDK has no public way to fetch a page. OpenAI's has."""
    if protocol is protocols.OLLAMA:
        return over_httpx(sdk._client)

    def send(probe: Probe) -> Any:
        given = {"cast_to": object, "options": _limits(probe) | {"max_retries": 0}}
        if probe.body:
            return sdk.post(probe.url, body=probe.body, **given)
        return sdk.get(probe.url, **given)

    return Route(send, sdk.timeout or sdk._client.timeout)


def _limits(probe: Probe) -> dict[str, Any]:
    """A redirect would lead to an address that the user did not give."""
    return {"timeout": probe.seconds, "follow_redirects": False}


def wait(probing: ProbeRound, find: Callable[..., Route]) -> None:
    """`find` is told whether the probes are for the `fallback`, and whether `asynchronous`."""
    route, process = _route(find, probing, asynchronous=False), os.getpid()
    with _starting:
        if not probing.is_running:
            probing.done.set_running_or_notify_cancel()  # No waiting turn can cancel it.
            threading.Thread(None, _run, "lenient-probe", [probing, route], daemon=True).start()
            probing.is_running = lambda: process == os.getpid()
    if probing.loops_thread != threading.get_ident():
        futures.wait([probing.done], _time_left(probing, route))


async def async_wait(probing: ProbeRound, find: Callable[..., Route]) -> None:
    route, process = _route(find, probing, asynchronous=True), os.getpid()
    with _starting:
        if not probing.is_running:
            task = asyncio.create_task(_arun(probing, route))
            probing.loops_thread = threading.get_ident()
            probing.done.set_running_or_notify_cancel()
            probing.is_running = lambda: task.get_loop().is_running() and process == os.getpid()
    await asyncio.wait([asyncio.wrap_future(probing.done)], timeout=_time_left(probing, route))


def _route(find: Callable[..., Route], probing: ProbeRound, *, asynchronous: bool) -> Route:
    """With no client to be had, every page fails, and the turn's own request says why."""
    try:
        return find(fallback=probing.fallback, asynchronous=asynchronous)
    except Exception:
        return Route(lambda probe: ConnectionError(), None)


def _run(probing: ProbeRound, route: Route) -> None:
    try:
        for probe in probing.probes:
            try:
                _take(probe, route.send(probe))
            except Exception as error:
                _take(probe, error)
    finally:
        probing.done.set_result(None)


async def _arun(probing: ProbeRound, route: Route) -> None:
    try:
        for probe in probing.probes:
            try:
                async with asyncio.timeout(probe.seconds):
                    _take(probe, await route.send(probe))
            except Exception as error:
                _take(probe, error)
    except asyncio.CancelledError:  # Its event loop is closing.
        probing.cancelled = time.monotonic()
        raise
    finally:
        probing.done.set_result(None)


def _take(probe: Probe, answer: Any) -> None:
    """`answer` is a page, a response, or an error that may hold a response."""
    response = getattr(answer, "response", answer)
    status = getattr(response, "status_code", None)
    if status is None and isinstance(answer, Exception):
        probe.timed_out = "Timeout" in type(answer).__name__
    elif status not in _OUTAGES and (status != 500 or probe.refusable):
        with suppress(ValueError):
            answer = response.json() if status == 200 else answer
        probe.page = answer if isinstance(answer, dict) else {}


def _time_left(probing: ProbeRound, route: Route) -> float:
    """No turn waits for longer than its client would for a reply."""
    own = getattr(route.timeout, "read", route.timeout)
    seconds = min(probing.patience, own) if isinstance(own, int | float) else probing.patience
    return max(seconds - probing.age, 0)
