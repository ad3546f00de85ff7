"""Stops the work on a request when its client leaves, which closes the upstream's connection."""

import asyncio
from contextlib import suppress

import anyio
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class HangUps:
    """Starlette notices a hang-up only while it streams: not while a model loads or thinks."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        watcher: asyncio.Task[None] | None = None
        work = anyio.CancelScope()  # httpx shields its cleaning up from this kind of cancelling.

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            work.cancel()

        async def read() -> Message:
            nonlocal watcher
            message = await receive()
            if not (watcher or message.get("more_body")):  # Until now, the app was listening.
                watcher = asyncio.create_task(watch())
            return message

        try:
            with work, suppress(ClientDisconnect):
                await self._app(scope, read, send)
        finally:
            if watcher:
                watcher.cancel()
