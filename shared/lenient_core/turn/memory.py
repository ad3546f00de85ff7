"""What one wrapper remembers between turns. It only saves work, so a copy starts empty."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar, cast

from lenient_core.profiles.families import Family
from lenient_core.profiles.protocols import Client
from lenient_core.repair.catalog import Catalog
from lenient_core.repair.schema import Json, closed
from lenient_core.turn.learning import Known

_MOST_KEPT = 64

T = TypeVar("T")


class Memory:
    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, object] = OrderedDict()
        self._known: OrderedDict[Hashable, object] = OrderedDict()  # No catalog can push it out.
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Memory"], tuple[()]]:
        return Memory, ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory)

    def known(self, client: Client, family: Family | None) -> Known:
        return self._recent(self._known, (client, id(family)), lambda: Known(client, family))

    def catalog(self, tools: Sequence[tuple[Json, bool]]) -> Catalog:
        """Compile each OpenAI-format tool, paired with whether undeclared keys would be lost."""
        key = json.dumps(tools, default=repr)
        return self.kept(key, lambda: Catalog(_closed(t) if lost else t for t, lost in tools))

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return what `make` gives, which is called only if `key` has not been used lately."""
        return self._recent(self._kept, key, make)

    def _recent(
        self, kept: OrderedDict[Hashable, object], key: Hashable, make: Callable[[], T]
    ) -> T:
        with self._lock:
            if key not in kept:
                kept[key] = make()
                if len(kept) > _MOST_KEPT:
                    kept.popitem(last=False)
            kept.move_to_end(key)
            return cast(T, kept[key])


def _closed(tool: Json) -> Json:
    parameters = closed(tool["function"].get("parameters") or {})
    if not {"$ref", "anyOf", "oneOf", "allOf"} & parameters.keys():
        parameters.setdefault("additionalProperties", False)  # It may have no properties at all.
    return {**tool, "function": {**tool["function"], "parameters": parameters}}
