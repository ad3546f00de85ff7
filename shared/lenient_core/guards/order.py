"""Ready-made rules for the order of a user's own workflow. They ask, or with `force` they hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lenient_core.guards.conversation import Conversation
from lenient_core.guards.traits import Traits
from lenient_core.language import speech
from lenient_core.reply.reading import Reply

_MOST_FAILURES = 3


@dataclass(frozen=True)
class OnlyAfter:
    __name__ = "only_after"
    traits = Traits(puts_off=True, when_forced=True)
    tool: str
    first: str
    force: bool

    def __call__(self, reply: Reply, conversation: Conversation) -> str | None:
        if conversation.succeeded(self.first) or all(c.name != self.tool for c in reply.calls):
            return None
        return conversation.wording.only_after.format(name=self.tool, first=self.first)

    def holds(self, conversation: Conversation) -> bool:
        """Whether it is to be enforced on the next reply."""
        return self.force and not conversation.succeeded(self.first)


@dataclass(frozen=True)
class DoNotStopBefore:
    __name__ = "do_not_stop_before"
    traits = Traits(wants_a_call=True)
    tool: str
    force: bool

    def __call__(self, reply: Reply, conversation: Conversation) -> str | None:
        if self.force or reply.calls or self.tool not in conversation.tools:
            return None
        if conversation.progress(self.tool).lately or speech.is_settled(
            reply.text, conversation.request
        ):
            return None
        return conversation.wording.stops_early.format(name=self.tool)

    def holds(self, conversation: Conversation) -> bool:
        tries, succeeded, _ = conversation.progress(self.tool)
        may_yet = self.tool in conversation.tools and tries < _MOST_FAILURES
        return self.force and may_yet and not succeeded


DeclaredRule = OnlyAfter | DoNotStopBefore


def progress_for(guards: Sequence[object], conversation: Conversation) -> dict[str, Any]:
    """Return what the rules among the guards have to remember, for the report to carry."""
    rules = [guard for guard in guards if isinstance(guard, DeclaredRule)]
    awaited = [rule.first if isinstance(rule, OnlyAfter) else rule.tool for rule in rules]
    known = {name: conversation.progress(name) for name in awaited}
    return {name: each._asdict() for name, each in known.items() if each.tries}


def only_after(tool: str, first: str, *, force: bool = False) -> OnlyAfter:
    """Doubt a call to `tool` until `first` has succeeded. With `force`, reject it."""
    return OnlyAfter(tool, first, force)


def do_not_stop_before(tool: str, *, force: bool = False) -> DoNotStopBefore:
    """Doubt a final answer until `tool` has succeeded since the user last spoke.

    With `force`, every reply must be a call until `tool` has succeeded once in the conversation,
    or has failed three times. That overrides a refusal and a cancellation.
    """
    return DoNotStopBefore(tool, force)
