"""Finds a call in text that the model has read, however either of them is spelt."""

import html
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_LAYOUT = re.compile(r"""<\|"\|>|<escape>|[\s\\"'`“”]+""")
# A tool's name is part of a call if a label comes before it, or arguments come after it.
_LABEL = re.compile(r"(?:name|tool|function|action|call|to)\W{1,3}\Z|_calls?\W{1,3}\Z", re.I)
_ARGUMENTS = re.compile(r"[({\[<]|:\d|:\{")
_NO_ARGUMENTS = re.compile(
    r"\(\)|(?:,\w+:|\[ARGS\]|>|\(|\w+:)?\{\}|>?</(?:\w+_call|function|invoke)>"
)
_TO_VALUE = r"(?:[:=>\[]|<[^<>]{1,40}>|(?:string|type)=\w+>?){1,4}"
_VALUE_ENDS = (",", "}", ")", "]", "<", "")
_WORD = re.compile(r"\w+(?:\.\d+)?")
_ENVELOPE = frozenset(("name", "content", "result", "output", "tool"))  # the keys around a result
_SLACK, _MOST_PLACES = 200, 200


class Source:
    """A tool's result, or a user's message."""

    def __init__(self, text: str, tool: str = "") -> None:
        self.text = text
        self._tool = tool

    def holds(self, name: str, args: Any) -> bool:
        if not name or (name not in self.text and "\\u" not in self.text):
            return False
        text = self._decoded
        if name not in text or not self.has_values(args):
            return False
        places = re.finditer(rf"{re.escape(name)}(?<!\w.{{{len(name)}}})(?!\w)", text)
        leaves = [(_squeezed(key), _squeezed(value)) for key, value in _first_leaves(args)]
        reach = _SLACK + sum(2 * len(key + value) + _SLACK for key, value in leaves)
        for place in islice(places, _MOST_PLACES):
            before = _LAYOUT.sub("", text[max(place.start() - reach, 0) : place.start()])
            after = _LAYOUT.sub("", text[place.end() : place.end() + reach])
            if _is_call(before, after, leaves):
                return True
        return False

    def has_values(self, args: Any) -> bool:
        return all(_squeezed(value).lower() in self._words for _, value in _first_leaves(args))

    def is_quoted_in(self, block: str) -> bool:
        """Whether the block has words, and all of them stand in this text."""
        said = {*_WORD.findall(_decoded(block).lower())} - _ENVELOPE - {self._tool.lower()}
        return bool(said) and said <= self._vocabulary

    @cached_property
    def _vocabulary(self) -> set[str]:
        return {*_WORD.findall(self._decoded.lower())}

    @cached_property
    def _decoded(self) -> str:
        return _decoded(self.text)

    @cached_property
    def _words(self) -> str:
        return _LAYOUT.sub("", self._decoded).lower()


def _is_call(before: str, after: str, leaves: list[tuple[str, str]]) -> bool:
    """Whether the text around a tool's name is a call with these arguments."""
    if not leaves:
        return bool(_NO_ARGUMENTS.match(after))
    if not (_ARGUMENTS.match(after) or _LABEL.search(before[-20:])):
        return False
    only_value = len(leaves) == 1 and after.startswith(f"({leaves[0][1]})")
    return only_value or all(_has_member(before + after, *leaf) for leaf in leaves)


def _decoded(text: str) -> str:
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), html.unescape(text))
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _ESCAPED_SPACE.sub(" ", text)


def _squeezed(text: str) -> str:
    """Decode every escape, and drop quotes and white space, which differ between notations."""
    return _LAYOUT.sub("", _decoded(text))


def _first_leaves(args: Any) -> Iterator[tuple[str, str]]:
    """These are enough to tell a copy, and each costs a search of the whole text."""
    return islice(_leaves("", args), _MOST_PLACES)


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
