"""A tool's own pydantic model, which knows more than its JSON Schema says, and allows more."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from lenient_core.syntax.lexing.json_values import plain
from lenient_core.tools.schema import Json

_MOST_PROBLEMS = 5
# Not examples, which a small model would copy.
_LAYOUTS = {"date": "YYYY-MM-DD", "datetime": "YYYY-MM-DDTHH:MM:SS", "time": "HH:MM:SS"}


@dataclass(frozen=True)
class Validator:
    model: Any  # a class of pydantic 2 or 1
    forbids: Callable[[str], bool] = lambda key: False  # an injected key, or one that would crash
    converts: bool = True  # the tool gets what the model makes of the arguments

    def parse(self, args: Any) -> Any:
        """Return the instance, or raise a ValueError. A strict model takes a date only as JSON."""
        if not hasattr(self.model, "model_validate"):
            return self.model.parse_obj(plain(args))
        try:
            return self.model.model_validate(plain(args))  # A copy: a validator may change it.
        except ValueError:
            return self.model.model_validate_json(json.dumps(args))

    def problem(self, args: Any) -> str | None:
        """Say why the model refuses the arguments; "" if it takes them, and None if it crashes."""
        try:
            self.parse(args)
        except ValueError as error:
            errors = error.errors() if hasattr(error, "errors") else [{"msg": str(error)}]
            return " ".join(map(_said, errors[:_MOST_PROBLEMS]))
        except Exception:  # It may need what the framework injects.
            return None
        return ""

    def agrees(self, one: Any, other: Any) -> bool:
        """Whether the model makes the same of both."""
        try:
            return bool(self._given(one) == self._given(other))
        except Exception:
            return False

    def without_refused_defaults(self, args: Json) -> Json:
        """`limit: int = None` refuses its own default. Left out, it gets that very value."""
        fields = getattr(self.model, "model_fields", {})
        return {k: v for k, v in args.items() if k not in fields or v != fields[k].default}

    def _given(self, args: Any) -> Any:
        """Defaults are left out, since a factory may give another each time."""
        made = self.parse(args)
        if hasattr(made, "model_dump"):
            return made.model_dump(exclude_unset=True, warnings=False)
        return made.dict(exclude_unset=True)


def _said(error: Mapping[str, Any]) -> str:
    place, kind = ".".join(map(str, error.get("loc", ()))), error.get("type", "")
    if (name := kind.partition("_")[0]) in _LAYOUTS and kind.endswith("_parsing"):
        return f"`{place}` must be a {name}, written as {_LAYOUTS[name]}."
    return f"`{place}`: {error['msg']}." if place else f"{error['msg']}."
