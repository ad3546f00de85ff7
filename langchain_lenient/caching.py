"""What `ChatLenient` keys a cache by, and what it keeps out of one."""

import hashlib
import re
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from types import CodeType, FunctionType
from typing import Any

from langchain_core.caches import RETURN_VAL_TYPE, BaseCache
from langchain_core.language_models import BaseChatModel

from langchain_lenient import compat
from langchain_lenient.inner import unwrapped
from lenient_core.api import KEY, Options, protocols

_NO_SETTINGS = ("callbacks", "tags", "metadata", "cache", "verbose", "output_version")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+", re.IGNORECASE)
_DEEPEST = 20  # A function may be in its own closure.


def key(model: BaseChatModel, settings: dict[str, Any], options: Options) -> str:
    """It is the same in every process. ChatOllama's own is empty, so models would share it."""
    policy = {name: value for name, value in options if name != "on_event"}
    if options.fallback is not None:
        policy["fallback"] = _identity(*unwrapped(options.fallback, "The fallback"))
    return hashlib.sha256(_spelt([_identity(model, settings), policy]).encode()).hexdigest()


def _identity(model: BaseChatModel, bound: dict[str, Any]) -> object:
    plain = (str, int, float, list, dict)
    own = vars(model) if compat.protocol_of(model) is not protocols.OTHER else {}
    settings = {k: v for k, v in own.items() if k not in _NO_SETTINGS and isinstance(v, plain)}
    params = compat.trace_params(model), compat.identifying_params(model)
    return type(model), params, settings, bound


def _spelt(value: Any, depth: int = 0) -> str:
    """Like `repr`, but with sets in order, functions by their code, and no address in memory."""
    if isinstance(value, FunctionType):
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        value = value.__qualname__, value.__code__, value.__defaults__, closure
    elif isinstance(value, CodeType):
        value = value.co_code, value.co_consts, value.co_names
    elif is_dataclass(value) and not isinstance(value, type):
        value = type(value), [getattr(value, field.name) for field in fields(value)]
    if depth > _DEEPEST or not isinstance(value, Mapping | Set | list | tuple):
        return repr(value) if isinstance(value, str) else _ADDRESS.sub("", repr(value))
    items = value.items() if isinstance(value, Mapping) else value
    parts = [_spelt(each, depth + 1) for each in items]
    return f"[{', '.join(sorted(parts) if isinstance(value, Set) else parts)}]"


class WithoutFailures(BaseCache):
    """A cache that does not store a failed turn, which would then fail for ever."""

    def __init__(self, cache: BaseCache) -> None:
        self._cache = cache

    def lookup(self, prompt: str, llm_string: str) -> RETURN_VAL_TYPE | None:
        return self._cache.lookup(prompt, llm_string)

    async def alookup(self, prompt: str, llm_string: str) -> RETURN_VAL_TYPE | None:
        return await self._cache.alookup(prompt, llm_string)

    def update(self, prompt: str, llm_string: str, return_val: RETURN_VAL_TYPE) -> None:
        if not _failed(return_val):
            self._cache.update(prompt, llm_string, return_val)

    async def aupdate(self, prompt: str, llm_string: str, return_val: RETURN_VAL_TYPE) -> None:
        if not _failed(return_val):
            await self._cache.aupdate(prompt, llm_string, return_val)

    def clear(self, **kwargs: Any) -> None:
        self._cache.clear(**kwargs)


def _failed(generations: Any) -> bool:
    reports = [each.message.response_metadata.get(KEY, {}) for each in generations]
    return any(report.get("outcome") == "failed" for report in reports)
