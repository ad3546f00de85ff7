"""The objects of a structured output, from the responses that carry it."""

from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from llama_index.core.base.llms.types import ChatMessage, ChatResponse
from llama_index.core.program.utils import create_flexible_model
from pydantic import BaseModel, RootModel, ValidationError

from lenient_core.api import Validator
from llamaindex_lenient.messages import PREVIEW, calls_in

Model = TypeVar("Model", bound=BaseModel)


def object_in(response: ChatResponse, output_cls: type[Model]) -> Model:
    if calls := calls_in(response.message):
        made: Model = Validator(output_cls).parse(calls[0].args)
        return made
    return output_cls.model_validate_json(response.message.content or "")


class Objects:
    """Yields partial objects in LlamaIndex's own lenient form, and then the valid one."""

    def __init__(self, output_cls: type[BaseModel]) -> None:
        self._whole = output_cls
        self._last = ChatResponse(message=ChatMessage())

    def of(self, responses: Iterable[ChatResponse]) -> Generator[Any, None, None]:
        for response in responses:
            yield from self._previewed(response)
        yield object_in(self._last, self._whole)

    async def of_async(self, responses: AsyncIterable[ChatResponse]) -> AsyncGenerator[Any, None]:
        async for response in responses:
            for each in self._previewed(response):
                yield each
        yield object_in(self._last, self._whole)

    @cached_property
    def _partial(self) -> type[BaseModel]:
        return create_flexible_model(self._whole)

    def _previewed(self, response: ChatResponse) -> Iterator[Any]:
        self._last = response
        args = response.additional_kwargs.get(PREVIEW, {}).get("args")
        if args and not issubclass(self._whole, RootModel):
            with suppress(ValidationError):
                yield self._partial.model_validate(args)
