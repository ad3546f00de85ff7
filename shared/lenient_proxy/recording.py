"""Appends each chat request to a file, as one line of JSON that `lenient explain` shows."""

import base64
import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from starlette.requests import Request

from lenient_clients import wire
from lenient_core.api import KEY, transcripts
from lenient_proxy.errors import UpstreamError
from lenient_proxy.exchange import Exchange
from lenient_proxy.log import log
from lenient_proxy.protocols.base import Json
from lenient_proxy.upstream import Headers

VERSION = 1

_SHORTEST_SECRET = 8  # Clients that need no key send a word such as "ollama" or "none".
_HIDDEN = "[hidden]"
_SESSION = re.compile("sess|sid|jwt|login", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{20}")


class Recording:
    """No header and no query is kept. A credential is also hidden wherever a body quotes it."""

    def __init__(self, path: Path, login: Headers) -> None:
        self._path = path
        self._login = login
        self._lock = threading.Lock()
        self._append(b"")  # A file that cannot be written is found out at the start.

    def add(self, exchange: Exchange, transcript: list[Json]) -> None:
        secrets = sorted(self._secrets(exchange), key=len, reverse=True)

        def hidden(value: object) -> str:
            text = json.dumps(value, default=str)
            for secret in secrets:
                text = text.replace(json.dumps(secret)[1:-1], _HIDDEN)
            return text

        try:
            entry = _entry(exchange)
            if exchange.report:  # Once it is packed, nothing in it could be found.
                entry[KEY] = exchange.report | transcripts.pack(json.loads(hidden(transcript)))
            self._append(hidden(entry).encode() + b"\n")
        except (OSError, ValueError, RecursionError) as error:
            log.warning("Cannot record to %s: %s", self._path, error)

    def _append(self, line: bytes) -> None:
        with self._lock, open(self._path, "ab", opener=partial(os.open, mode=0o600)) as file:
            if self._path.is_file() and self._path.stat().st_mode & 0o077:  # It was there before.
                self._path.chmod(0o600)
            file.write(line)

    def _secrets(self, exchange: Exchange) -> Iterator[str]:
        request = Request(exchange.scope)
        login = [(name.decode(), value.decode()) for name, value in self._login]
        found = [value for name, value in request.cookies.items() if _signs_in(name, value)]
        for name, value in (*request.headers.items(), *request.query_params.items(), *login):
            if name != "cookie" and wire.SECRET_NAME.search(name):
                found += _parts(value)
        return (each for each in found if len(each) >= _SHORTEST_SECRET)


def _signs_in(name: str, value: str) -> bool:
    """Most cookies hold ordinary words, such as `theme=midnight`, which a conversation may use."""
    return bool(wire.SECRET_NAME.search(name) or _SESSION.search(name) or _RANDOM.match(value))


def _parts(value: str) -> list[str]:
    """Return the credentials in `Bearer KEY`, `Basic BASE64` or `a=1; b=2`."""
    parts = re.split(r"[\s;]+", value)
    if parts[0].lower() == "basic":
        with suppress(ValueError):
            parts += base64.b64decode(parts[-1]).decode().split(":", 1)
    return parts + [part.partition("=")[2] for part in parts]


def _entry(exchange: Exchange) -> Json:
    chat, outcome, error = exchange.chat, exchange.outcome, exchange.error
    entry: Json = {
        "version": VERSION,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "path": exchange.scope["path"],
        "result": exchange.result,
        "request": _without_keys(exchange.asked),
        "sent": [
            None
            if body is chat.raw and chat.body is exchange.asked
            else _without_keys(json.loads(body))
            for body in exchange.sent
        ],
    }
    if outcome:
        calls = [{"name": call.name, "arguments": call.args} for call in outcome.calls]
        entry["reply"] = {"text": outcome.text, "reasoning": outcome.reasoning, "calls": calls}
    if isinstance(error, UpstreamError):
        entry["error"] = {"status": error.status_code, "body": error.said}
    elif error:
        entry["error"] = {"status": error.status, "body": str(error)}
    return entry


def _without_keys(body: Json) -> dict[str, Any]:
    """Some gateways take a key in the body. `max_tokens` is no text, and stays."""
    return {
        name: _HIDDEN if isinstance(value, str) and wire.SECRET_NAME.search(name) else value
        for name, value in body.items()
    }
