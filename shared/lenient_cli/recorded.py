"""Replies recorded from a real model, played back beneath the real Ollama client.

`scripts/record.py` makes the recording. The demo and the notebooks use it.
"""

import json
import os
import re
import zlib
from pathlib import Path
from typing import Any

import httpx

MODEL = "smollm2-1.7b"  # SmolLM2-1.7B-Instruct, with no tool support
MODEL_WITH_TEMPLATE = f"{MODEL}-tools"
RECORD_FROM = "LENIENT_RECORD_FROM"  # a server's URL in this variable extends the recording
PATH = Path(__file__).with_name("recorded.json")


def recorded() -> tuple[str, dict[str, Any]]:
    """Return a model's name, and the keywords that make an Ollama client replay that model."""
    return MODEL, {"transport": httpx.MockTransport(_answer)}


def _answer(request: httpx.Request) -> httpx.Response:
    body = json.loads(request.content)
    saved = json.loads(PATH.read_text("utf-8"))
    key = _key(body)
    if key not in saved and (url := os.environ.get(RECORD_FROM)):
        live = httpx.post(url + request.url.path, json=body | {"stream": False}, timeout=600)
        text = re.sub(r"[\w.]+/library/", "", live.text)  # Errors give a model's full address.
        saved[key] = {"status": live.status_code, "reply": json.loads(text)}
        PATH.write_text(json.dumps(saved, indent=1) + "\n", "utf-8")
    if key not in saved:
        return httpx.Response(404, json={"error": "This was not recorded. Switch to a live model."})
    status, reply = saved[key]["status"], saved[key]["reply"]
    if status != httpx.codes.OK or not body.get("stream"):
        return httpx.Response(status, json=reply)
    words = re.findall(r"\s*\S+|\s+", reply["message"]["content"])
    parts = [{"message": {"role": "assistant", "content": word}} for word in words]
    parts.append(reply | {"message": reply["message"] | {"content": ""}})
    return httpx.Response(status, text="\n".join(map(json.dumps, parts)))


def _key(body: dict[str, Any]) -> str:
    """Name a request by what led to it. Call ids and the frameworks' own words may differ."""
    asked = [message["content"] for message in body["messages"] if message["role"] == "user"]
    questions = [text.partition("\n")[0] for text in asked if not text.startswith("<")]
    how = "native" if body.get("tools") else "constrained" if body.get("format") else "plain"
    replies = [message for message in body["messages"] if message["role"] == "assistant"]
    calls = [[call["function"] for call in reply.get("tool_calls") or ()] for reply in replies]
    so_far = json.dumps([calls, asked[-1].partition("No tool was run")[2]], sort_keys=True)
    place = f"{len(body['messages'])} messages, {zlib.crc32(so_far.encode()):08x}"
    return f"{body['model']}, {how}, {place}: {' / '.join(questions)}"
