"""What `ChatLenient` keys a cache by, and what it keeps out of one."""

import hashlib
from typing import Any

from langchain_core.caches import RETURN_VAL_TYPE, BaseCache
from langchain_core.language_models import BaseChatModel

from langchain_lenient import compat
from langchain_lenient.inner import unwrapped
from lenient_core.face import KEY, Options, protocols

_NO_SETTINGS = ("callbacks", "tags", "metadata", "cache", "verbose", "output_version")


def digest(model: BaseChatModel, bound: dict[str, Any], options: Options) -> str:
    """ChatOllama's own key is empty, so that different models would share it."""
    policy = {name: value for name, value in options if name != "on_event"}
    policy["exact"] = options.exact is True or sorted(options.exact or ())
    if options.fallback is not None:
        policy["fallback"] = _identity(*unwrapped(options.fallback, "The fallback"))
    return hashlib.sha256(repr((_identity(model, bound), policy)).encode()).hexdigest()


def _identity(model: BaseChatModel, bound: dict[str, Any]) -> object:
    plain = (str, int, float, list, dict)
    fields = vars(model) if compat.protocol_of(model) is not protocols.OTHER else {}
    settings = {k: v for k, v in fields.items() if k not in _NO_SETTINGS and isinstance(v, plain)}
    params = compat.trace_params(model), compat.identifying_params(model)
    return type(model), params, settings, bound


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
