"""How a guard's doubts are dealt with. Each guard declares its own traits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., object])


@dataclass(frozen=True, slots=True)
class Traits:
    """It is also the decorator that puts them on a function."""

    wants_a_call: bool = False  # If no call follows its question, the first answer stands.
    puts_off: bool = False  # It doubts when a call is made, and not whether it should be.
    when_forced: bool = False  # A call can answer it, so it is asked under a forced choice too.
    may_replace_prose: bool = False  # Another answer may take the first one's place.

    def __call__(self, guard: F) -> F:
        vars(guard)["traits"] = self
        return guard


@dataclass(frozen=True, slots=True)
class Overruled:
    """A doubt that is only reported, since the model has been asked about it before."""

    message: str


def traits_of(guard: object) -> Traits:
    """A user's own function declares none, and may do anything."""
    traits = getattr(guard, "traits", None)
    return traits if isinstance(traits, Traits) else Traits(may_replace_prose=True)
