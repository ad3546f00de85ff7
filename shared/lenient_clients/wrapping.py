"""Lets a wrapper be read, set, copied and shown as the model inside it."""

from collections.abc import Mapping
from typing import Any

from lenient_core.api import Options


def inner_of(wrapper: Any, name: str) -> Any:
    """Return the wrapped model if the public attribute is its own, and not the wrapper's."""
    inner = vars(wrapper).get("llm")
    if name.startswith("_") or name in type(wrapper).model_fields or inner is None:
        return None
    is_field = name in type(inner).model_fields
    return inner if is_field or hasattr(type(inner), name) else None


def routed(wrapper: Any, update: Mapping[str, Any]) -> dict[str, Any]:
    """Sort an update of a wrapper into its own fields, its `options` and its wrapped `llm`."""
    own = {name: value for name, value in update.items() if name in type(wrapper).model_fields}
    options = {name: value for name, value in update.items() if name in Options.model_fields}
    settings = {name: update[name] for name in update.keys() - own.keys() - options.keys()}
    if options:
        own["options"] = wrapper.options.changed(**options)
    if settings:
        own["llm"] = wrapper.llm.model_copy(update=settings)
    return own


def shown(wrapper: Any, model: object) -> str:
    """Name the model and no more: its own repr can hold its authorization headers."""
    return f"{type(wrapper).__name__}({type(wrapper.llm).__name__}(model={model!r}))"
