"""Checks a call against its tool's own pydantic model, which knows more than JSON Schema says."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from lenient_core.events import Call, Rejection, Repair
from lenient_core.parsing.syntax.json_values import plain

_MOST_PROBLEMS = 5
# Not examples, which a small model would copy.
_LAYOUTS = {"date": "YYYY-MM-DD", "datetime": "YYYY-MM-DDTHH:MM:SS", "time": "HH:MM:SS"}


def checked(call: Call, model: Any) -> Call | Rejection:
    """Reject a call that `model` refuses. Converting the arguments is left to the tool."""
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        return call
    try:
        model.model_validate(plain(call.args))  # A copy, since a validator may change its input.
    except ValidationError as error:
        # The model refuses its own default. Left out, the argument gets that very value.
        fields, refused = model.model_fields, {each["loc"][:1] for each in error.errors()}
        usual = [
            k
            for k, v in call.args.items()
            if (k,) in refused and k in fields and v == fields[k].default
        ]
        if usual:
            args = {key: value for key, value in call.args.items() if key not in usual}
            dropped = [Repair("dropped_default", f"/{key}", call.args[key]) for key in usual]
            return checked(replace(call, args=args, repairs=call.repairs + dropped), model)
        message = " ".join(map(_said, error.errors()[:_MOST_PROBLEMS]))
        return Rejection(call.name, "", "invalid_arguments", message, call.args)
    return call


def _said(error: ErrorDetails) -> str:
    place, kind = ".".join(map(str, error["loc"])), error["type"].partition("_")[0]
    if kind in _LAYOUTS and error["type"].endswith("_parsing"):
        return f"`{place}` must be a {kind}, written as {_LAYOUTS[kind]}."
    return f"`{place}`: {error['msg']}." if place else f"{error['msg']}."
