"""The objects of a structured output, from the responses that carry it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from llama_index.core.base.llms.types import ChatResponse
from llama_index.core.program.utils import create_flexible_model
from pydantic import BaseModel, ValidationError

from llamaindex_lenient.messages import PREVIEW, calls_in


class Objects:
    def __init__(self, output_cls: type[BaseModel]) -> None:
        self._whole = output_cls
        self._partial: type[BaseModel] | None = None

    def of(self, response: ChatResponse) -> Iterator[Any]:
        """Yield the valid object, or a partial one in LlamaIndex's own lenient form, or nothing."""
        preview = response.additional_kwargs.get(PREVIEW, {})
        if calls := calls_in(response.message):
            yield self._whole.model_validate(calls[0].args)
        elif preview.get("args"):
            self._partial = self._partial or create_flexible_model(self._whole)
            with suppress(ValidationError):
                yield self._partial.model_validate(preview["args"])
