"""What is known about a model and its server. The quirks are data."""

import json
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar, cast

from lenient_core.repair.catalog import Catalog
from lenient_core.repair.schema import Json, closed

WEAK_FAMILIES = ("kimi", "moonshotai", "qwen", "qwq", "llama3", "mistral", "mixtral", "deepseekr")
_FRONTIER = re.compile(r"(?:^|[/.])(?:gpt-[3-9]|chatgpt|o[1-9](?:$|-)|claude|gemini|grok)")
_UNDER_A_BILLION = re.compile(r"(?<![a-z0-9.])(?:\d{3}m|0[._]\d+b)(?![a-z0-9])")
_MOST_KEPT = 32

T = TypeVar("T")


def sets_format(client: object, settings: Mapping[str, Any]) -> bool:
    """Whether the caller has set a response format, on the request or on the model."""
    fields = vars(client)
    nested = (fields.get(name) for name in ("model_kwargs", "additional_kwargs", "extra_body"))
    holders = [settings, settings.get("extra_body"), fields, *nested]
    keys = ("response_format", "format", "json_mode")
    return any(holder.get(key) for holder in holders if isinstance(holder, Mapping) for key in keys)


def no_repeat_penalty(options: Mapping[str, Any]) -> dict[str, float]:
    """Return the option that switches Ollama's penalty off, unless the caller's `options` tune it.

    A call repeats the question's values and the tool's names. The default of 1.1, which Ollama
    0.24 still has, steers the model off them: 30 can become 29.
    """
    tuned = any(options.get(key) is not None for key in ("repeat_penalty", "repeat_last_n"))
    return {} if tuned else {"repeat_penalty": 1.0}


def api_of(client: object) -> str | None:
    """Return which of the two protocols that we know a framework's model speaks."""
    kind: type = type(client)
    return _api_of_class(kind)


@lru_cache
def _api_of_class(kind: type) -> str | None:
    modules = [cls.__module__ for cls in kind.__mro__]
    for api in ("ollama", "openai"):
        if any(m.startswith((f"langchain_{api}.", f"llama_index.llms.{api}.")) for m in modules):
            return api
    return None


@dataclass(frozen=True, slots=True)
class Model:
    provider: str
    name: str
    api: str | None
    native_tools: bool
    context_size: int | None = None

    @property
    def is_weak(self) -> bool:
        letters = re.sub(r"[^a-z0-9]", "", self.name.lower())
        return any(family in letters for family in WEAK_FAMILIES)

    @property
    def is_tiny(self) -> bool:
        return bool(_UNDER_A_BILLION.search(self.name.lower()))

    @property
    def is_frontier(self) -> bool:
        return self.api != "ollama" and bool(_FRONTIER.search(self.name.lower()))

    def constraint(self, schema: Json) -> Json:
        """Return the request fields that hold the output to `schema`, if there are any."""
        if self.api == "ollama":
            return {"format": schema}
        if self.api == "openai":
            wrapped = {"name": "tool_call", "schema": schema}
            return {"response_format": {"type": "json_schema", "json_schema": wrapped}}
        return {}


class Memo:
    """What one wrapper remembers between turns. It only saves work; a copy starts empty."""

    def __init__(self) -> None:
        self.refusals: set[tuple[str, ...]] = set()
        self._kept: OrderedDict[Hashable, object] = OrderedDict()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Memo"], tuple[()]]:
        return Memo, ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memo)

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
    return {**tool["function"], "parameters": parameters}
