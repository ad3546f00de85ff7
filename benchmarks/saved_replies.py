"""An HTTP transport that asks the server each question once, and keeps every reply on disk."""

import hashlib
import json
from pathlib import Path
from typing import Any

import httpx


class SavedReplies(httpx.BaseTransport):
    """Makes a stopped run resume, and lets arms that send one request share its reply."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        self.path = path
        self.server = httpx.HTTPTransport()
        # A run that was killed can leave half a line at the end.
        whole = [line for line in path.read_text().split("\n") if line.endswith('"end": true}')]
        self.saved = {row["key"]: row for row in map(json.loads, whole)}
        self.requests = 0
        self.tokens = 0

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        body = json.loads(request.content) | {"stream": False}
        key = hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
        if key not in self.saved:
            self.saved[key] = self._ask(request, body, key)
        row = self.saved[key]
        if row["status"] == httpx.codes.OK:
            self.requests += 1
            self.tokens += sum(row["reply"].get(k, 0) for k in ("prompt_eval_count", "eval_count"))
        return httpx.Response(row["status"], json=row["reply"])

    def _ask(self, request: httpx.Request, body: dict[str, Any], key: str) -> dict[str, Any]:
        response = self.server.handle_request(httpx.Request("POST", request.url, json=body))
        reply = json.loads(response.read())
        row = {"key": key, "request": body, "status": response.status_code, "reply": reply}
        if response.status_code != httpx.codes.NOT_FOUND:  # The model may be pulled later.
            with self.path.open("a") as file:
                file.write("\n" + json.dumps(row | {"end": True}))
        return row
