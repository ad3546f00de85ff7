"""What a real tool has answered, and the functions that may read it to repair a call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lenient_core.syntax.lexing.json_values import data_in

Args = dict[str, Any]


@dataclass(frozen=True)
class ToolResult:
    """An earlier call, and what the real tool answered."""

    name: str
    args: Args
    text: str
    id: str = ""

    @property
    def data(self) -> Any:
        """The answer read as JSON, or None if it is not JSON."""
        return data_in(self.text)


Coercer = Callable[[Args, Sequence[ToolResult]], Args]
