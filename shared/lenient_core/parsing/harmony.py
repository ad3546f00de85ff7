"""The headers of gpt-oss's harmony format, which say what the message after them is."""

import re
from typing import Literal

from lenient_core.parsing.cursor import Cursor, Markers, Steps

HEADERS = ("<|start|>", "<|channel|>")
MESSAGE_END = "<|end|>"
RECIPIENT = "to=functions."  # the opener under which the dialect table lists harmony

_HEADER_ENDS = Markers(["<|message|>", "to=", "to=assistant"])
_HEADER = re.compile(r"(?:<\|\w+\|>|to=assistant|\w++(?!\s+\w++\s)|\s)*+")


def read_header(cursor: Cursor) -> Steps[Literal["call", "analysis", "final", "other"] | None]:
    """Consume a header and say what it begins. A call's header is consumed up to the name."""
    start = cursor.offset
    while (end := (yield from cursor.find(_HEADER_ENDS, 80))) == "to=assistant":
        cursor.pos += len(end)
        if cursor.offset - start > 80:
            break
    header = cursor.since(start)
    at_end = not end and not (yield from cursor.char())
    if not (end in ("<|message|>", "to=") or at_end) or not _HEADER.fullmatch(header):
        cursor.back_to(start)
        return None
    cursor.pos += len(end)
    if end == "to=" or at_end:
        return "call"
    channel = header.rpartition("<|channel|>")[2]
    if channel.startswith("analysis"):
        return "analysis"
    return "final" if channel.startswith("final") else "other"
