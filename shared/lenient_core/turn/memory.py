"""What one wrapper remembers between turns. It only saves work, so a copy starts empty."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar, cast

from lenient_core.profiles.families import Family
from lenient_core.profiles.probes import Findings
from lenient_core.profiles.profile import Profile, profile_of
from lenient_core.profiles.protocols import Client
from lenient_core.repair.catalog import Catalog
from lenient_core.repair.schema import Json, closed
from lenient_core.turn.step_down import Step

_MOST_KEPT = 64

T = TypeVar("T")


@dataclass(slots=True)
class Known:
    """What has been learnt of one model at one address."""

    profile: Profile
    asked: bool = False
    steps: dict[str, Step] = field(default_factory=dict)  # that its server has made necessary


class Memory:
    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, object] = OrderedDict()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Memory"], tuple[()]]:
        return Memory, ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory)

    def known(self, client: Client, family: Family | None) -> Known:
        return self.kept(
            (client, id(family)), lambda: Known(profile_of(client, Findings(), family))
        )

    def catalog(self, tools: Sequence[tuple[Json, bool]]) -> Catalog:
        """Compile each OpenAI-format tool, paired with whether undeclared keys would be lost."""
        key = json.dumps(tools, default=repr)
        return self.kept(key, lambda: Catalog(_closed(t) if lost else t for t, lost in tools))

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return what `make` gives, which is called only if `key` has not been used lately."""
        with self._lock:
            if key not in self._kept:
                self._kept[key] = make()
                if len(self._kept) > _MOST_KEPT:
                    self._kept.popitem(last=False)
            self._kept.move_to_end(key)
            return cast(T, self._kept[key])


def _closed(tool: Json) -> Json:
    parameters = closed(tool["function"].get("parameters") or {})
    if not {"$ref", "anyOf", "oneOf", "allOf"} & parameters.keys():
        parameters.setdefault("additionalProperties", False)  # It may have no properties at all.
    return {**tool, "function": {**tool["function"], "parameters": parameters}}
