"""Finds a call in text that the model has read, however either of them is spelt."""

import html
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

_ESCAPE = re.compile(r"\\+u([0-9a-fA-F]{4})")
_LAYOUT = re.compile(r"""<\|"\|>|<escape>|\\+[nrt]|[\s\\"'`“”]+""")
# A name in the place of a call's: after a label, or before its arguments.
_LABEL = re.compile(r"(?:name|tool|function|action|call|to)\W{1,3}\Z|_calls?\W{1,3}\Z", re.I)
_ARGUMENTS = re.compile(r"[({\[<]|:\d|:\{")
_TO_VALUE = r"(?:[:=>\[]|<[^<>]{1,40}>|(?:string|type)=\w+>?){1,4}"
_VALUE_ENDS = (",", "}", ")", "]", "<", "")
_SLACK, _MOST_PLACES = 200, 200


class Source:
    """A tool's result, or a user's message."""

    def __init__(self, text: str) -> None:
        self._text = text

    def holds(self, name: str, args: Any) -> bool:
        if not name or (name not in self._text and "\\" not in self._text):
            return False
        text, name = self._squeezed, _squeezed(name)
        leaves = [(_squeezed(key), _squeezed(value)) for key, value in _leaves("", args)]
        reach = _SLACK + sum(len(key) + len(value) + _SLACK // 2 for key, value in leaves)
        for _, place in zip(range(_MOST_PLACES), re.finditer(re.escape(name), text), strict=False):
            start, end = place.span()
            if _ARGUMENTS.match(text, end) or _LABEL.search(text, max(start - 20, 0), start):
                window = text[max(start - reach, 0) : end + reach]
                only_value = len(leaves) == 1 and text.startswith(f"({leaves[0][1]})", end)
                if only_value or all(_has_member(window, *leaf) for leaf in leaves):
                    return True
        return False

    @cached_property
    def _squeezed(self) -> str:
        return _squeezed(self._text)


def _squeezed(text: str) -> str:
    """Decode every escape, and drop what only spelling adds: quotes and white space."""
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), html.unescape(text))
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _LAYOUT.sub("", text)


def _leaves(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yield each scalar with its key. An item of a list has none."""
    if isinstance(value, dict):
        for inner, member in value.items():
            yield from _leaves(inner, member)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves("", item)
    elif value is not None:
        whole = isinstance(value, float) and value.is_integer()
        yield key, str(int(value) if whole else value)


def _has_member(window: str, key: str, value: str) -> bool:
    if not key:
        return value in window
    for label in re.finditer(re.escape(key) + _TO_VALUE, window):
        end = label.end() + len(value)
        written = window[label.end() : end]
        same = written == value or (value in ("True", "False") and written == value.lower())
        if same and window[end : end + 3].removeprefix(".0")[:1] in _VALUE_ENDS:
            return True
    return False
