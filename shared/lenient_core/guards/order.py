"""Ready-made rules for the order of a user's own workflow. They ask, or with `force` they hold."""

from dataclasses import dataclass

from lenient_core.conversation import Conversation
from lenient_core.language import speech
from lenient_core.reading import Reply

_MOST_FAILURES = 3


@dataclass(frozen=True)
class OnlyAfter:
    __name__ = "only_after"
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
    tool: str
    force: bool

    def __call__(self, reply: Reply, conversation: Conversation) -> str | None:
        if self.force or reply.calls or self.tool not in conversation.tools:
            return None
        done = any(r.name == self.tool and not conversation.failed(r) for r in conversation.recent)
        if done or speech.is_settled(reply.text, conversation.request):
            return None
        return conversation.wording.stops_early.format(name=self.tool)

    def holds(self, conversation: Conversation) -> bool:
        tries = sum(result.name == self.tool for result in conversation.results)
        may_yet = self.tool in conversation.tools and tries < _MOST_FAILURES
        return self.force and may_yet and not conversation.succeeded(self.tool)


Rule = OnlyAfter | DoNotStopBefore


def only_after(tool: str, first: str, *, force: bool = False) -> OnlyAfter:
    """Doubt a call to `tool` until `first` has succeeded. With `force`, reject it."""
    return OnlyAfter(tool, first, force)


def do_not_stop_before(tool: str, *, force: bool = False) -> DoNotStopBefore:
    """Doubt a final answer until `tool` has succeeded since the user last spoke.

    With `force`, every reply must be a call until `tool` has succeeded once in the conversation,
    or has failed three times. That overrides a refusal and a cancellation.
    """
    return DoNotStopBefore(tool, force)
