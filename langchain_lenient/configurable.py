"""Wraps a model that is chosen, or set up, by each call's `config`."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatResult
from langchain_core.runnables import RunnableConfig
from pydantic import PrivateAttr

from langchain_lenient import compat
from langchain_lenient.inner import unwrapped


class Configurable(BaseChatModel):
    """Only the public methods see the `config`, so each hands on to a copy that has its model."""

    _source: Any = PrivateAttr(default=None)  # the configurable model, if one is wrapped
    _bound: dict[str, Any] = PrivateAttr(default_factory=dict)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> AIMessage:
        return BaseChatModel.invoke(self._under(config), input, config, **kwargs)

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AIMessage:
        return await BaseChatModel.ainvoke(self._under(config), input, config, **kwargs)

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[AIMessageChunk]:
        return BaseChatModel.stream(self._under(config), input, config, **kwargs)

    def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[AIMessageChunk]:
        return BaseChatModel.astream(self._under(config), input, config, **kwargs)

    def _under(self, config: RunnableConfig | None) -> Self:
        if (source := self._source) is None:
            return self
        model, bound = unwrapped(compat.configured(source, config), "The configured model")
        copy = self.model_copy(update={"llm": model})
        copy._source, copy._bound = None, bound
        return copy


def default_of(model: Any) -> Any:
    if not compat.is_configurable(model):
        return model
    return compat.configured(model, {}) if compat.has_default(model) else _Unchosen()


class _Unchosen(BaseChatModel):
    """Stands in for `init_chat_model()`, which has no model until it is called."""

    @property
    def _llm_type(self) -> str:
        return "configurable"

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        raise ValueError('No model is chosen. Pass config={"configurable": {"model": ...}}.')
