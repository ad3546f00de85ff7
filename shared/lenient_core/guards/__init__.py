"""Guards look at a well-formed reply in its conversation, and may put a question to the model.

A guard is a function of the reply and the conversation. It returns what to tell the model, or None.
A model obeys a doubt whether or not it is true. So a default guard rests on a fact that a program
can check, or else a false doubt of its leaves the reply as it was. None of them judges content.
"""

from collections.abc import Callable, Sequence

from lenient_core.events import Doubt
from lenient_core.guards.after_an_error import after_an_error
from lenient_core.guards.claims import claims
from lenient_core.guards.conversation import Conversation
from lenient_core.guards.denies_its_tools import denies_its_tools
from lenient_core.guards.depends import depends
from lenient_core.guards.held_back import held_back
from lenient_core.guards.order import do_not_stop_before, only_after
from lenient_core.guards.repeats import repeats
from lenient_core.guards.silent import silent
from lenient_core.guards.stops_early import stops_early
from lenient_core.guards.ungrounded import ungrounded
from lenient_core.guards.unknown_key import unknown_key
from lenient_core.reply.reading import Reply

__all__ = ["Conversation", "Guard", "Reply", "do_not_stop_before", "only_after"]

Guard = Callable[[Reply, Conversation], str | None]

DEFAULT: Sequence[Guard] = (repeats, depends, ungrounded, unknown_key, stops_early, silent)
BY_NAME: Sequence[Guard] = (held_back, claims, after_an_error, denies_its_tools)
BUILT_IN = {guard.__name__: guard for guard in (*DEFAULT, *BY_NAME)}

# These ask for a call. If none follows, the first answer stands.
WANT_A_CALL = {"stops_early", "denies_its_tools", "do_not_stop_before"}
# These doubt when a call is made, and not whether it should be.
PUT_OFF = {"depends", "ungrounded", "only_after"}
# A call can answer these, so they are asked under a forced choice too.
ASKED_WHEN_FORCED = {"repeats", "only_after"}
# These never put another answer in the place of the first, so prose can be shown as it comes.
KEEP_THE_ANSWER = {*WANT_A_CALL, *(guard.__name__ for guard in DEFAULT), "held_back", "only_after"}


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
        if not isinstance(message, str | None):
            raise TypeError(f"The guard {name} must return a text or None, not {message!r}.")
        doubts += [Doubt(name, message, guard)] if message else []
    return doubts
