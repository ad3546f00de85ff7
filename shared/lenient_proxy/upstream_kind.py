"""Finds out whether the upstream is an Ollama, before a request's protocol is chosen."""

import asyncio
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import httpx
from cachetools import LRUCache
from starlette.datastructures import Headers as HeaderMap

from lenient_clients import wire
from lenient_core.api import hosted_at
from lenient_proxy.protocols import OLLAMA, OPENAI
from lenient_proxy.protocols.base import ChatProtocol
from lenient_proxy.upstream import Headers, Upstream, field_of

_PATIENCE_SECONDS, _PAGE_SECONDS, _ANSWER_LASTS = 3, 10, 60
_SHOWN_BY_OLLAMA = ("capabilities", "modelfile", "template")


class Kind(NamedTuple):
    protocol: ChatProtocol | None = None  # None if the upstream's pages do not tell
    capabilities: Collection[str] = ()  # of the model, as an Ollama lists them


@dataclass
class _Entry:
    kind: Kind | None = None  # Once there is an answer, no request waits for a newer one.
    due: float = float("-inf")  # the time of the next question
    asking: asyncio.Task[None] | None = None
    wait_until: float = 0


class UpstreamKinds:
    """A gateway may serve each model, and each tenant, from another server."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._is_hosted = bool(hosted_at(httpx.URL(upstream.address).host))
        self._entries: LRUCache[int, _Entry] = LRUCache(1024)

    async def of(self, model: str, headers: Headers) -> Kind:
        if self._is_hosted:
            return Kind(OPENAI)
        key, now = hash((model, wire.tenant_of(HeaderMap(raw=headers)))), time.monotonic()
        entry = self._entries.setdefault(key, _Entry())
        if now >= entry.due:
            entry.due, entry.wait_until = now + _ANSWER_LASTS, now + _PATIENCE_SECONDS
            entry.asking = asyncio.create_task(self._renew(entry, model, headers))
        if entry.asking and not entry.kind and now < entry.wait_until:
            await asyncio.wait([entry.asking], timeout=entry.wait_until - now)
        return entry.kind or Kind()

    async def _renew(self, entry: _Entry, model: str, headers: Headers) -> None:
        client = self._upstream.client(headers)
        client.timeout = httpx.Timeout(None)
        try:
            async with asyncio.timeout(_PAGE_SECONDS):
                entry.kind = await self._ask(client, model)
        except TimeoutError:
            entry.kind = entry.kind or Kind()
        except (httpx.HTTPError, UnicodeError):  # The server may start, or the model be pulled.
            entry.due = float("-inf")

    async def _ask(self, client: httpx.AsyncClient, model: str) -> Kind:
        """Other servers imitate one of Ollama's pages or the other, so both are read."""
        url = self._upstream.url
        version = await client.get(url("/api/version"))
        if version.status_code in (429, 502, 503, 504):
            version.raise_for_status()
        if field_of(version, "version"):
            shown = await client.post(url("/api/show"), json={"model": model})
            if any(field_of(shown, key) for key in _SHOWN_BY_OLLAMA):
                return Kind(OLLAMA, field_of(shown, "capabilities") or ())
            if field_of(shown, "error"):
                shown.raise_for_status()
        return Kind(OPENAI if field_of(await client.get(url("/v1/models")), "data") else None)
