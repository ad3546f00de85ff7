"""Guards look at a well-formed reply in its conversation. They ask, and never overrule.

A guard is a function of the reply and the conversation. It returns what to tell the model, or None.
"""

from collections.abc import Callable, Sequence

from lenient_core.conversation import Conversation
from lenient_core.events import Doubt
from lenient_core.guards.after_an_error import after_an_error
from lenient_core.guards.claims import claims
from lenient_core.guards.denies_its_tools import denies_its_tools
from lenient_core.guards.depends import depends
from lenient_core.guards.held_back import held_back
from lenient_core.guards.order import do_not_stop_before, only_after
from lenient_core.guards.repeats import repeats
from lenient_core.guards.silent import silent
from lenient_core.guards.stops_early import stops_early
from lenient_core.guards.ungrounded import ungrounded
from lenient_core.guards.unknown_key import unknown_key
from lenient_core.reading import Reply

__all__ = ["Conversation", "Guard", "Reply", "do_not_stop_before", "only_after"]

Guard = Callable[[Reply, Conversation], str | None]

# A model that is talked out of a denial tends to make the answer up, so that one is by name only.
_OF_CALLS = (held_back, repeats, depends, ungrounded, unknown_key)
_AUTO = (*_OF_CALLS, claims, stops_early, silent, after_an_error)
BUILT_IN: dict[str, Sequence[Guard]] = {
    "auto": _AUTO,
    **{guard.__name__: [guard] for guard in (*_AUTO, denies_its_tools)},
}


def doubts_about(
    reply: Reply, conversation: Conversation, chosen: Sequence[str | Guard]
) -> list[Doubt]:
    guards = [g for each in chosen for g in (BUILT_IN[each] if isinstance(each, str) else [each])]
    doubts = []
    for guard in dict.fromkeys(guards):
        name, message = getattr(guard, "__name__", type(guard).__name__), guard(reply, conversation)
        if not isinstance(message, str | None):
            raise TypeError(f"The guard {name} must return a text or None, not {message!r}.")
        doubts += [Doubt(name, message)] if message else []
    return doubts
