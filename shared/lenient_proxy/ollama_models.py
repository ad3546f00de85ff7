"""Finds out whether the upstream is an Ollama, before a request's protocol is chosen."""

import asyncio
import time
from dataclasses import dataclass

import httpx
from cachetools import LRUCache
from starlette.datastructures import Headers as HeaderMap

from lenient_clients import wire
from lenient_core.api import hosted_at
from lenient_proxy.upstream import Headers, Upstream, field_of

_PATIENCE_SECONDS, _PAGE_SECONDS, _ANSWER_LASTS = 3, 10, 60


@dataclass
class _Entry:
    capabilities: list[str] | None = None
    due: float = float("-inf")  # the time of the next question
    asking: asyncio.Task[None] | None = None
    wait_until: float = 0  # Once there is an answer, no request waits for a newer one.
    is_settled: bool = False


class OllamaModels:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._is_hosted = bool(hosted_at(httpx.URL(upstream.address).host))
        self._entries: LRUCache[int, _Entry] = LRUCache(1024)

    async def capabilities(self, model: str, headers: Headers) -> list[str] | None:
        """Return what an Ollama says of this model, or None if another server has it."""
        if self._is_hosted:
            return None
        key, now = hash((model, wire.tenant_of(HeaderMap(raw=headers)))), time.monotonic()
        entry = self._entries.setdefault(key, _Entry())
        if now >= entry.due:
            entry.due, entry.wait_until = now + _ANSWER_LASTS, now + _PATIENCE_SECONDS
            entry.asking = asyncio.create_task(self._ask(entry, model, headers))
        if entry.asking and not entry.is_settled and now < entry.wait_until:
            await asyncio.wait([entry.asking], timeout=entry.wait_until - now)
        return entry.capabilities

    async def _ask(self, entry: _Entry, model: str, headers: Headers) -> None:
        """Other servers imitate one of Ollama's pages or the other, so both are read."""
        client, url = self._upstream.client(headers), self._upstream.url
        try:
            async with asyncio.timeout(_PAGE_SECONDS):
                page = await client.get(url("/api/version"), timeout=None)
                if has_version := bool(field_of(page, "version")):
                    page = await client.post(url("/api/show"), json={"model": model}, timeout=None)
        except TimeoutError:
            entry.is_settled = True
            return
        except (httpx.HTTPError, UnicodeError):
            entry.due = float("-inf")  # The server may be starting.
            return
        if has_version and any(
            field_of(page, key) for key in ("capabilities", "modelfile", "template")
        ):
            entry.capabilities, entry.is_settled = field_of(page, "capabilities") or [], True
        elif has_version and field_of(page, "error"):
            entry.due = float("-inf")  # The model may be pulled in a moment.
        else:
            entry.capabilities, entry.is_settled = None, True
