"""The proxy's log. Clients and models choose names, so none may forge a line or flood the log."""

import logging

_LONGEST_LINE = 1000

log = logging.getLogger("lenient.proxy")


def shortened(text: str, length: int) -> str:
    """Return the start of `text`, with line breaks and other control characters escaped."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[: length + 1])
    return shown if len(shown) <= length else f"{shown[:length]}..."


def _as_one_line(record: logging.LogRecord) -> bool:
    if record.levelno < logging.ERROR:  # An error is a traceback, and quotes no request.
        record.msg, record.args = shortened(record.getMessage(), _LONGEST_LINE), ()
    return True


log.addFilter(_as_one_line)
