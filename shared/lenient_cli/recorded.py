"""Replies recorded from real models, played back beneath the real clients.

`scripts/record.py` makes the recording. The demo and the notebooks use it.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import httpx

MODEL = "smollm2-1.7b"  # SmolLM2-1.7B-Instruct on Ollama, with no tool support
LLAMA_CPP_MODEL = "granite-3.3-2b"  # Granite 3.3 2B Instruct on llama.cpp's server
PATH = Path(__file__).with_name("recorded.json")
_MISSING = {"status": 404, "reply": {"error": "This was not recorded. Switch to a live model."}}

Json = dict[str, Any]


def recorded() -> tuple[str, Json]:
    """Return a model's name, and the keywords that make an Ollama client replay that model."""
    return MODEL, {"transport": httpx.MockTransport(_answer)}


def recorded_llama_cpp() -> tuple[str, Json]:
    """Return a model's name, and the keywords that make `ChatOpenAI` replay that model."""
    client = httpx.Client(transport=httpx.MockTransport(_answer))
    return LLAMA_CPP_MODEL, {"base_url": "http://recorded.invalid/v1", "http_client": client}


def key_of(path: str, body: Json) -> str:
    """Name a request by its place in a conversation. Call ids and prompts' words may differ."""
    if "messages" not in body:
        return path
    asked = next((m["content"] for m in body["messages"] if m["role"] == "user"), "")
    constrained = body.get("format") or body.get("response_format")
    how = "native" if body.get("tools") else "constrained" if constrained else "plain"
    roles = "".join(message["role"][0] for message in body["messages"])
    return f"{body['model']}, {how}, {roles}: " + str(asked).partition("\n")[0]


def look_up(path: str, body: Json) -> Json:
    return _saved().get(key_of(path, body), _MISSING)


@cache
def _saved() -> dict[str, Json]:
    return dict(json.loads(PATH.read_text("utf-8")))


def _answer(request: httpx.Request) -> httpx.Response:
    body = json.loads(request.content or "{}")
    found = look_up(request.url.path, body)
    if body.get("stream") and "message" in found["reply"]:
        return httpx.Response(found["status"], text="\n".join(_streamed(found["reply"])))
    return httpx.Response(found["status"], json=found["reply"])


def _streamed(reply: Json) -> Iterator[str]:
    """Yield an Ollama reply word by word."""
    for word in re.findall(r"\s*\S+|\s+", reply["message"]["content"]):
        yield json.dumps({"message": {"role": "assistant", "content": word}})
    yield json.dumps(reply | {"message": reply["message"] | {"content": ""}})
