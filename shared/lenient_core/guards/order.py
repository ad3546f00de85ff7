"""Ready-made guards for the order of a user's own workflow."""

from collections.abc import Callable

from lenient_core.conversation import Conversation
from lenient_core.guards.speech import is_settled
from lenient_core.reading import Reply


def only_after(tool: str, first: str) -> Callable[[Reply, Conversation], str | None]:
    """Doubt a call to `tool` until `first` has given a result that is no error."""

    def only_after(reply: Reply, conversation: Conversation) -> str | None:
        if any(call.name == tool for call in reply.calls) and not conversation.succeeded(first):
            return conversation.wording.only_after.format(name=tool, first=first)
        return None

    return only_after


def do_not_stop_before(tool: str) -> Callable[[Reply, Conversation], str | None]:
    """Doubt a final answer until `tool` has succeeded since the user last spoke."""

    def do_not_stop_before(reply: Reply, conversation: Conversation) -> str | None:
        done = any(r.name == tool and not conversation.failed(r) for r in conversation.recent)
        if reply.calls or done or tool not in conversation.tools:
            return None
        if is_settled(reply.text, conversation):
            return None
        return conversation.wording.stops_early.format(name=tool)

    return do_not_stop_before
