"""A position in text that is still arriving.

Readers are generators over a cursor: to yield means "wake me when there is more". Every method here
waits until more text could not change its answer, so a reader written with them gives the same
result for any chunking. They also consume as they wait, so nothing is searched twice.
"""

import re
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import groupby
from os.path import commonprefix
from typing import TypeVar

T = TypeVar("T")
Steps = Generator[None, None, T]

SPACE = re.compile(r"[\s\ufeff\u200b]*")
INDENT = re.compile(r"(?:[^\S\r\n]|[\ufeff\u200b])*")
_PIECE_SIZE = 256


class Markers:
    """Literal strings to look for, where the longest match wins."""

    def __init__(self, literals: Iterable[str]) -> None:
        words = sorted(set(literals))
        self.pattern = re.compile(trie(words))
        self.initials = frozenset(word[0] for word in words)
        self.first = re.compile("|".join(map(re.escape, self.initials)))
        self.prefixes = frozenset(word[:end] for word in words for end in range(len(word)))
        self.longest = max(map(len, words))


@cache
def markers_of(*literals: str) -> Markers:
    return Markers(literals)


def trie(words: list[str]) -> str:
    """Factor sorted words by their prefixes, so that a mismatch costs one comparison."""
    shared = commonprefix(words)  # noqa: RUF071 (these are not paths)
    rests = [word[len(shared) :] for word in words]
    groups = groupby(filter(None, rests), key=lambda rest: rest[0])
    branches = "|".join(trie([*group]) for _, group in groups)
    return re.escape(shared) + (f"(?:{branches}){'' if rests[0] else '?'}" if branches else "")


class Tape:
    """Text built from many small pieces, without keeping an object for each."""

    __slots__ = ("_pieces", "size")

    def __init__(self) -> None:
        self._pieces = [""]
        self.size = 0

    def append(self, piece: str) -> None:
        self.size += len(piece)
        last = self._pieces[-1]
        if len(last) < _PIECE_SIZE:
            self._pieces[-1] = last + piece
        else:
            self._pieces.append(piece)

    def tail(self, count: int) -> str:
        if 0 < count <= len(self._pieces[-1]):
            return self._pieces[-1][-count:]
        taken = []
        for piece in reversed(self._pieces):
            if count <= 0:
                break
            taken.append(piece[-count:])
            count -= len(piece)
        return "".join(reversed(taken))

    def drop(self, count: int) -> None:
        self.size -= count
        while count > len(self._pieces[-1]):
            count -= len(self._pieces.pop())
        self._pieces[-1] = self._pieces[-1][: len(self._pieces[-1]) - count]

    def __str__(self) -> str:
        return "".join(self._pieces)


class Cursor:
    __slots__ = ("_behind", "base", "ended", "pos", "text", "truncated")

    def __init__(self) -> None:
        self.text = ""  # the latest text; `pos` is an index into it
        self.pos = 0
        self.base = 0  # how much of the reply came before `text`
        self.ended = False
        self.truncated = False
        self._behind = Tape()

    def extend(self, chunk: str) -> None:
        if self.pos:
            self._behind.append(self.text[: self.pos])
            self.base += self.pos
        self.text = self.text[self.pos :] + chunk
        self.pos = 0

    @property
    def offset(self) -> int:
        return self.base + self.pos

    def since(self, offset: int) -> str:
        if offset >= self.base:
            return self.text[offset - self.base : self.pos]
        return self._behind.tail(self.base - offset) + self.text[: self.pos]

    def back_to(self, offset: int) -> None:
        if offset < self.base:
            self.text = self._behind.tail(self.base - offset) + self.text
            self._behind.drop(self.base - offset)
            self.base = offset
        self.pos = offset - self.base

    @contextmanager
    def looking_ahead(self) -> Iterator[int]:
        """Give back all that the block consumes. The value is the offset at its start."""
        start = self.offset
        yield start
        self.back_to(start)

    def forget(self) -> None:
        """Let go of what has been consumed: no reader will look back at it."""
        if self._behind.size:
            self._behind = Tape()
        self.base += self.pos
        self.text = self.text[self.pos :]
        self.pos = 0

    def run(self, run: re.Pattern[str]) -> str:
        """Consume and return as much of a run as has arrived."""
        start, self.pos = self.pos, end_of(run, self.text, self.pos)
        return self.text[start : self.pos]

    def char(self) -> Steps[str]:
        """Return the next character, or "" at the end, without consuming it."""
        while self.pos == len(self.text) and not self.ended:
            yield None
        return self.text[self.pos : self.pos + 1]

    def skip(self, run: re.Pattern[str] = SPACE, limit: int = sys.maxsize) -> Steps[str]:
        """Consume a run of one class of characters, and return the character after it."""
        while True:
            start = self.pos
            self.pos = end_of(run, self.text, start, min(start + limit, len(self.text)))
            limit -= self.pos - start
            if self.pos < len(self.text) or self.ended:
                return self.text[self.pos : self.pos + 1]
            yield None

    def take(self, run: re.Pattern[str], limit: int = sys.maxsize) -> Steps[str]:
        """Consume a run of one class of characters, and return it."""
        start = self.offset
        yield from self.skip(run, limit)
        return self.since(start)

    def peek(self, markers: Markers) -> Steps[str]:
        """Return the marker that starts here, or "", without consuming it."""
        while not self.ended and self.within(markers):
            yield None
        match = markers.pattern.match(self.text, self.pos)
        return match[0] if match else ""

    def accept(self, markers: Markers) -> Steps[str]:
        marker = yield from self.peek(markers)
        self.pos += len(marker)
        return marker

    def within(self, markers: Markers) -> bool:
        """Whether all the text that is left is the start of a marker."""
        return self.text[self.pos : self.pos + markers.longest] in markers.prefixes

    def find(self, markers: Markers, limit: int = sys.maxsize) -> Steps[str]:
        """Move to the next marker and return it; "" at the end, or after `limit` characters."""
        deadline = self.offset + limit
        while True:
            stop = min(deadline - self.base, self._certain_until(markers))
            match = markers.pattern.search(self.text, self.pos, stop + markers.longest)
            if match and match.start() < stop:
                self.pos = match.start()
                return match[0]
            self.pos = stop
            if self.ended or self.offset == deadline:
                return ""
            yield None

    def _certain_until(self, markers: Markers) -> int:
        """Return where a marker may have begun whose end has not arrived."""
        if not self.ended:
            tail = max(self.pos, len(self.text) - markers.longest)
            for match in markers.first.finditer(self.text, tail):
                if self.text[match.start() :] in markers.prefixes:
                    return match.start()
        return len(self.text)


def end_of(run: re.Pattern[str], text: str, start: int, stop: int = sys.maxsize) -> int:
    match = run.match(text, start, stop)
    return match.end() if match else start
