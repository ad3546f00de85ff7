"""An HTTP transport that sends the server each request once, and keeps every reply on disk."""

import hashlib
import json
import re
import uuid
from pathlib import Path
from typing import Any

import httpx

_CHAT_PATHS = ("/api/chat", "/chat/completions")
# A server's verdict on the request itself. An outage or a missing model may be gone next time.
_LASTING = (200, 400, 422, 500)
# An id in its own field, or one of the wrapper's in a prompt. Short ones are counters already.
_CALL_ID = re.compile(r'"(?:id|tool_call_id)": "([\w-]{8,})"|(lenient_[0-9a-f]{24})')


def with_steady_ids(body: dict[str, Any]) -> dict[str, Any]:
    """Swap each random call id for one of the same shape that depends only on its position.

    Otherwise no request after the first call would ever be sent twice.
    """
    text = json.dumps(body["messages"])
    ids = dict.fromkeys(field or prose for field, prose in _CALL_ID.findall(text))
    for position, old in enumerate(ids):
        prefix, bar, random = old.rpartition("_")
        digits = hashlib.shake_128(str(position).encode()).hexdigest(len(random))
        text = text.replace(old, prefix + bar + digits[: len(random)])
    return body | {"messages": json.loads(text)}


def tokens_of(reply: dict[str, Any]) -> int:
    ollama = reply.get("prompt_eval_count", 0) + reply.get("eval_count", 0)
    return int(reply.get("usage", {}).get("total_tokens", ollama))


class SavedReplies(httpx.BaseTransport):
    """Makes a stopped run resume, and lets arms that send one request share its reply.

    `used` lists the replies that were handed out, in order. A request that was refused unread
    cost the model nothing, and is not among them.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.server = httpx.HTTPTransport()
        self.reset()

    def reset(self) -> None:
        self.used: list[dict[str, Any]] = []

    @property
    def requests(self) -> int:
        return len(self.used)

    @property
    def tokens(self) -> int:
        return sum(map(tokens_of, self.used))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if not request.url.path.endswith(_CHAT_PATHS):
            return self.server.handle_request(request)
        body = with_steady_ids(json.loads(request.content)) | {"stream": False}
        # Only the top level is sorted: the order of a schema's keys shows in the prompt.
        key = hashlib.sha256(json.dumps([request.url.path, *sorted(body.items())]).encode())
        path = self.folder / f"{key.hexdigest()[:32]}.json"
        if not path.exists():
            response = self._send(request, body)
            if response.status_code not in _LASTING:
                return response
            row = {"request": body, "status": response.status_code, "reply": response.json()}
            write_whole(path, json.dumps(row, indent=1).encode())
        row = json.loads(path.read_text())
        if not httpx.codes.is_client_error(row["status"]):
            self.used.append(row["reply"])
        return httpx.Response(row["status"], json=row["reply"])

    def _send(self, request: httpx.Request, body: dict[str, Any]) -> httpx.Response:
        headers = {k: v for k, v in request.headers.items() if k != "content-length"}
        try:
            response = self.server.handle_request(
                httpx.Request("POST", request.url, headers=headers, json=body)
            )
            response.read()
        except httpx.TransportError as error:
            # Not an Exception, or every remaining task would be marked as the model's failure.
            raise SystemExit(f"{request.url} failed: {error}. Run again to resume.") from error
        return response


def write_whole(path: Path, content: bytes) -> None:
    """Write so that neither a reader nor a killed run ever leaves or sees half of a file."""
    draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
    draft.write_bytes(content)
    draft.replace(path)
