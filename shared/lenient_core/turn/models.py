"""What is known about a model and its server. The quirks are data."""

import json
import re
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lenient_core.repair.catalog import Catalog
from lenient_core.repair.schema import Json, closed

WEAK_FAMILIES = ("kimi", "moonshotai", "qwen", "qwq", "llama3", "mistral", "mixtral", "deepseekr")
_FRONTIER = re.compile(r"(?:^|[/.])(?:gpt-[3-9]|chatgpt|o[1-9](?:$|-)|claude|gemini|grok)")
_CATALOGS_KEPT = 16


def sets_format(client: object, settings: Mapping[str, Any]) -> bool:
    """Whether the caller has set a response format, on the request or on the model."""
    fields = vars(client)
    nested = (fields.get(name) for name in ("model_kwargs", "additional_kwargs", "extra_body"))
    holders = [settings, settings.get("extra_body"), fields, *nested]
    keys = ("response_format", "format", "json_mode")
    return any(holder.get(key) for holder in holders if isinstance(holder, Mapping) for key in keys)


def api_of(client: object) -> str | None:
    """Return which of the two protocols that we know a framework's model speaks."""
    modules = [cls.__module__ for cls in type(client).__mro__]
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
        self._catalogs: OrderedDict[str, Catalog] = OrderedDict()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Memo"], tuple[()]]:
        return Memo, ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memo)

    def catalog(self, tools: Sequence[tuple[Json, bool]]) -> Catalog:
        """Compile each OpenAI-format tool, paired with whether undeclared keys would be lost."""
        key = json.dumps(tools, default=repr)
        with self._lock:
            if key not in self._catalogs:
                self._catalogs[key] = Catalog(_closed(t) if lost else t for t, lost in tools)
                if len(self._catalogs) > _CATALOGS_KEPT:
                    self._catalogs.popitem(last=False)
            self._catalogs.move_to_end(key)
            return self._catalogs[key]


def _closed(tool: Json) -> Json:
    parameters = closed(tool["function"].get("parameters") or {})
    if not {"$ref", "anyOf", "oneOf", "allOf"} & parameters.keys():
        parameters.setdefault("additionalProperties", False)  # It may have no properties at all.
    return {**tool["function"], "parameters": parameters}
