"""Guards look at a well-formed reply in its conversation, and may put a question to the model.

A guard is a function of the reply and the conversation. It returns what to tell the model, or None.
A model obeys a doubt whether or not it is true. So a default guard rests on a fact that a program
can check, or else a false doubt of its leaves the reply as it was. None of them judges content.
"""

from collections.abc import Callable, Sequence

from lenient_core.events import Doubt
from lenient_core.guards.claims import claims
from lenient_core.guards.conversation import Conversation
from lenient_core.guards.depends import depends
from lenient_core.guards.order import do_not_stop_before, only_after
from lenient_core.guards.repeats import repeats
from lenient_core.guards.silent import silent
from lenient_core.guards.stops_early import stops_early
from lenient_core.guards.traits import Overruled
from lenient_core.guards.ungrounded import ungrounded
from lenient_core.guards.unknown_key import unknown_key
from lenient_core.reply.reading import Reply

__all__ = ["Conversation", "Guard", "Reply", "do_not_stop_before", "only_after"]

Guard = Callable[[Reply, Conversation], str | Overruled | None]

DEFAULT: Sequence[Guard] = (repeats, depends, ungrounded, unknown_key, stops_early, silent)
BUILT_IN = {guard.__name__: guard for guard in (*DEFAULT, claims)}


def chosen(given: Sequence[str | Guard], default: Sequence[Guard]) -> list[Guard]:
    """Read the `guards` option, in which "auto" is the default ones and "-name" takes one away."""
    guards: list[Guard] = []
    for each in [given] if isinstance(given, str) else given:
        if not isinstance(each, str):
            guards.append(each)
        elif not each.startswith("-"):
            guards += default if each == "auto" else [BUILT_IN[each]]
    return [guard for guard in dict.fromkeys(guards) if f"-{name_of(guard)}" not in [*given]]


def name_of(guard: Guard) -> str:
    return getattr(guard, "__name__", type(guard).__name__)


def doubts_about(reply: Reply, conversation: Conversation, guards: Sequence[Guard]) -> list[Doubt]:
    doubts = []
    for guard in guards:
        name, message = name_of(guard), guard(reply, conversation)
        if isinstance(message, Overruled):
            doubts.append(Doubt(name, message.message, guard, overruled=True))
        elif not isinstance(message, str | None):
            raise TypeError(f"The guard {name} must return a text or None, not {message!r}.")
        elif message:
            doubts.append(Doubt(name, message, guard))
    return doubts
