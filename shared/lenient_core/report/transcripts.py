"""What the model wrote, for `explain`.

It stays in this process, since a stored message must hold nothing that middleware has redacted
from its text. A report may also carry it, packed, so that no search meets markup in it.
"""

import base64
import json
import os
import threading
import zlib
from collections.abc import Mapping
from typing import Any

from cachetools import LRUCache

Transcript = list[dict[str, Any]]

_MOST_TURNS, _MOST_CHARACTERS = 128, 8 * 2**20
_kept: LRUCache[str, str] = LRUCache(
    _MOST_CHARACTERS, getsizeof=lambda text: max(len(text), _MOST_CHARACTERS // _MOST_TURNS)
)
_lock = threading.Lock()


def keep(transcript: Transcript) -> dict[str, str]:
    """Return the report's entry that leads to it, for as long as it is among the latest."""
    key, text = os.urandom(8).hex(), json.dumps(transcript)
    with _lock:
        if len(text) <= _MOST_CHARACTERS:
            _kept[key] = text
    return {"transcript_id": key}


def pack(transcript: Transcript) -> dict[str, str]:
    """Return the report's entry that holds it."""
    packer = zlib.compressobj(wbits=12, memLevel=4)  # Full-sized tables take long to set up.
    packed = packer.compress(json.dumps(transcript).encode()) + packer.flush()
    return {"transcript": base64.b64encode(packed).decode()}


def transcript_of(report: Mapping[str, Any], *, forget: bool = False) -> Transcript:
    """It is empty if it was neither stored nor is still in this process."""
    if packed := report.get("transcript"):
        return list(json.loads(zlib.decompress(base64.b64decode(packed))))
    with _lock:
        text = (_kept.pop if forget else _kept.get)(report.get("transcript_id", ""), "[]")
    return list(json.loads(text))
