"""Runs another program's proxy, with what it asks of the model sampled and counted like ours."""

import json
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from scripts.serving import free_port, running


@contextmanager
def through_proxy(
    command: str, server: str, transport: httpx.BaseTransport, settings: dict[str, Any]
) -> Iterator[str]:
    """Start the proxy before a relay to `server`, and give the proxy's URL."""
    onward = httpx.Client(base_url=server.removesuffix("/v1"), transport=transport, timeout=None)

    class Relay(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.answer(onward.get(self.path))

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.answer(onward.post(self.path, json=body | settings))

        def answer(self, response: httpx.Response) -> None:
            self.send_response_only(response.status_code)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(response.content)

    with HTTPServer(("127.0.0.1", 0), Relay) as relay, TemporaryDirectory() as folder:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        upstream, port = f"http://127.0.0.1:{relay.server_port}", free_port()
        words = shlex.split(command.format(upstream=upstream, port=port))
        url = f"http://127.0.0.1:{port}/v1"
        try:
            with running(words, f"{url}/models", Path(folder, "proxy.log")):
                yield url
        finally:
            relay.shutdown()
