"""Lets a wrapper be read, set, copied and shown as the model inside it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel

from lenient_core.api import Options


class Wrapping(BaseModel):
    """A base for a wrapper, which has the fields `llm` and `options`."""

    if TYPE_CHECKING:
        llm: BaseModel
        options: Options
    else:

        def __getattr__(self, name: str) -> Any:
            """The wrapped model's settings, such as `model` and `temperature`, read as our own."""
            return getattr(self.llm, name) if _is_inner(self, name) else super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if _is_inner(self, name):
            setattr(self.llm, name, value)
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        """Name the model and no more: its own repr can hold its authorization headers."""
        return f"{type(self).__name__}({type(self.llm).__name__}(model={self._name_of_llm()!r}))"

    __str__ = __repr__

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """`update` may also hold options, and settings of the wrapped model."""
        update = update or {}
        own = {name: value for name, value in update.items() if name in type(self).model_fields}
        options = {name: value for name, value in update.items() if name in Options.model_fields}
        settings = {name: update[name] for name in update.keys() - own.keys() - options.keys()}
        if options:
            own["options"] = self.options.changed(**options)
        if settings:
            own["llm"] = self.llm.model_copy(update=settings)
        return super().model_copy(update=own, deep=deep)

    def _name_of_llm(self) -> str:
        raise NotImplementedError  # LlamaIndex would trace each call of an abstract method.


def _is_inner(wrapper: Wrapping, name: str) -> bool:
    """Whether a public attribute is the wrapped model's own, and not the wrapper's."""
    inner = vars(wrapper).get("llm")
    if name.startswith("_") or name in type(wrapper).model_fields or inner is None:
        return False
    return name in type(inner).model_fields or hasattr(type(inner), name)
