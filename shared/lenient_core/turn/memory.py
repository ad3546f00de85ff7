"""What one wrapper remembers between turns. It only saves work, so a copy starts empty."""

import json
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from cachetools import LRUCache

from lenient_core.models.families import Family
from lenient_core.models.protocols import Client
from lenient_core.tools.catalog import Binding, Catalog
from lenient_core.turn.learning import Learner

T = TypeVar("T")
_MOST_BYTES = 8 * 1024 * 1024  # of JSON. Its validators and tables take several times as much.


class Memory:
    def __init__(self) -> None:
        self._kept: LRUCache[Hashable, Any] = LRUCache(
            _MOST_BYTES, partial(_size, _MOST_BYTES // 64)
        )
        self._tools: LRUCache[Hashable, Any] = LRUCache(_MOST_BYTES, partial(_size, 4096))
        self._learners: LRUCache[Hashable, Any] = LRUCache(1024)  # No catalog can push it out.
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[type["Memory"], tuple[()]]:
        return Memory, ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory)

    def learner(self, client: Client, family: Family | None) -> Learner:
        return self._recent(self._learners, (client, id(family)), lambda: Learner(client, family))

    def catalog(self, tools: Sequence[Mapping[str, Any] | Binding]) -> Catalog:
        """Compile tools that are given as dicts."""
        return self.kept(json.dumps(tools, default=repr), lambda: Catalog(tools))

    def kept(self, key: object, make: Callable[[], T]) -> T:
        """Return what `make` gives, which is called only if `key` has not been used lately."""
        return self._recent(self._kept, key, make)

    def is_new(self, key: object) -> bool:
        mark = object()
        return self.kept(key, lambda: mark) is mark

    def of_tool(self, key: object, make: Callable[[], T]) -> T:
        """Like `kept`, for what is made of one tool. An agent may change the others."""
        return self._recent(self._tools, key, make)

    def _recent(self, cache: LRUCache[Any, Any], key: object, make: Callable[[], T]) -> T:
        with self._lock:
            entry: tuple[T, object] | None = cache.get(key)
            if entry is None:
                entry = make(), key
                with suppress(ValueError):  # It is too large to keep.
                    cache[key] = entry
            return entry[0]


def _size(least: int, held: object) -> int:
    """Count the bytes of the texts and catalogs in an entry, which holds its key too."""
    if isinstance(held, tuple):
        return least + sum(_size(0, each) for each in held)
    held = getattr(held, "__dict__", {}).get("catalog", held)  # An adapter may wrap one.
    return len(held) if isinstance(held, str) else held.size if isinstance(held, Catalog) else 0
