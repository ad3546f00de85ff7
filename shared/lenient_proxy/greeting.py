"""What the proxy says when it starts: the URLs to use, and what it has found upstream."""

import asyncio

import httpx

from lenient_clients import wire
from lenient_proxy.upstream import Upstream, field_of

_SECONDS = 3
_MOST_NAMED = 5


def urls(host: str, port: int) -> str:
    shown = "127.0.0.1" if host in ("0.0.0.0", "::") else host
    base = httpx.URL(scheme="http", host=shown, port=port)
    return (
        f"Listening on {base}\n  for OpenAI's clients: {base}/v1\n"
        f"  for Ollama's and Anthropic's clients: {base}"
    )


async def findings(upstream: Upstream) -> str:
    client = upstream.client(upstream.login)
    try:
        async with asyncio.timeout(_SECONDS):
            listing = await client.get(upstream.url("/v1/models"))
            cards = field_of(listing, "data")
            cards = cards if isinstance(cards, list) else []
            owner = wire.part(cards[0], "owned_by") if cards else None
            asked = await client.get(upstream.url("/api/version")) if listing.is_success else None
    except (httpx.HTTPError, TimeoutError):
        return f"Upstream {upstream.address} does not answer. Until it does, requests get a 502."
    if listing.status_code in (401, 403):
        return f"Upstream {upstream.address} wants a key. Each client's own is passed on."
    if not listing.is_success:
        return f"Upstream {upstream.address} answers, but lists no models ({listing.status_code})."
    version = asked and field_of(asked, "version")
    server = f"Ollama {version}" if version else f"OpenAI's API{f' ({owner})' if owner else ''}"
    names = [str(wire.part(card, "id")) for card in cards]
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    models = ", ".join(names[:_MOST_NAMED]) or "none"
    return f"Upstream {upstream.address}: {server}. Models: {models}{more}."
