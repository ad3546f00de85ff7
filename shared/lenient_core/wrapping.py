"""Lets a wrapper's settings be read and copied as those of the model inside it."""

from collections.abc import Mapping
from typing import Any

from lenient_core.options import Options


def is_setting(model: object, name: str) -> bool:
    if name.startswith("_"):
        return False
    kind = type(model)
    is_field = name in getattr(kind, "model_fields", ())
    return is_field or isinstance(getattr(kind, name, None), property)


def routed(wrapper: Any, update: Mapping[str, Any]) -> dict[str, Any]:
    """Sort an update of a wrapper into its own fields, its `options` and its wrapped `llm`."""
    own = {name: value for name, value in update.items() if name in type(wrapper).model_fields}
    options = {name: value for name, value in update.items() if name in Options.model_fields}
    settings = {name: update[name] for name in update.keys() - own.keys() - options.keys()}
    if options:
        own["options"] = Options(**dict(wrapper.options) | options)
    if settings:
        own["llm"] = wrapper.llm.model_copy(update=settings)
    return own
