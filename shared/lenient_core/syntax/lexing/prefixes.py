"""Completes a value that is still arriving, so that the ordinary readers can read it."""

import re

from lenient_core.syntax.lexing.cursor import Markers, end_of
from lenient_core.syntax.lexing.extent import QUOTES

OPEN = "\ue000"  # ends a string that is still growing, so that no repair takes it for a whole one

_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_SIGN = Markers([*QUOTES, *"{[(}]),:="]).pattern
_ESCAPE = r"\\(?![uUx][0-9a-fA-F]{0,7}\Z|u[dD][89abAB]..\\?[^\\]{0,8}\Z)."
# As much of a string as more input cannot change: no half of an escape, or of the closing quote.
_BODIES = {
    quote: re.compile(
        rf"(?:[^<]++|<(?!{re.escape(end[1:])}|[^<>]{{0,7}}\Z))*+"
        if quote[0] == "<"
        else rf"(?:[^{end[0]}\\]++|{_ESCAPE}|(?!{end}|{end[0]}+\Z){end[0]})*+",
        re.DOTALL,
    )
    for quote, end in QUOTES.items()
}


def completed(text: str) -> str:
    """Close what is open in JSON or Python arguments. A key or number that may grow is left out."""
    closers, previous, position = "", "", 0
    whole_to, tail = 0, ""  # where the last whole item ends, and what closes the text there
    while sign := _SIGN.search(text, position):
        token, position = sign[0], sign.end()
        if token in QUOTES:
            is_value = previous in (":", "=") or closers[:1] != "}"
            position = end_of(_BODIES[token], text, position)
            if not text.startswith(QUOTES[token], position):
                if is_value:
                    return text[:position] + OPEN + QUOTES[token] + closers
                break
            position += len(QUOTES[token])
            if is_value:
                whole_to, tail = position, closers
        elif token in _CLOSERS:
            closers = _CLOSERS[token] + closers
            whole_to, tail = position, closers
        elif token in "}])":
            closers = closers[1:]
            whole_to, tail = position, closers
            if not closers:
                break
        elif token == ",":
            whole_to, tail = sign.start(), closers
        previous = token
    return text[:whole_to] + tail
