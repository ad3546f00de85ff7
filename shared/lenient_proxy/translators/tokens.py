"""Estimates the size of a request, for a server that does not count it."""

from lenient_proxy.protocols.base import Json, encoded

BYTES_A_TOKEN = 4
_TOKENS_AN_IMAGE = 768


def estimate(body: Json) -> int:
    """`body` is a chat completion, or a request to /api/chat."""
    size, images = len(encoded({"tools": body.get("tools")})), 0
    for message in body["messages"]:
        parts = message["content"] if isinstance(message["content"], list) else []
        texts = [part["text"] for part in parts if part["type"] == "text"]
        images += len(message.get("images", ())) + len(parts) - len(texts)
        said = message | {"content": texts if parts else message["content"], "images": None}
        size += len(str(said).encode(errors="replace"))
    return size // BYTES_A_TOKEN + images * _TOKENS_AN_IMAGE
