"""A call whose result the model already has, or a run of copies in one reply."""

import json
from collections import Counter

from lenient_core.coercers import ToolResult
from lenient_core.conversation import Conversation
from lenient_core.events import Call
from lenient_core.reading import Reply


def repeats(reply: Reply, conversation: Conversation) -> str | None:
    counts = Counter(map(_identity, reply.calls))
    for call in reply.calls:
        # Two calls with no arguments are more likely two dice than a slip.
        if (count := counts[_identity(call)]) > (1 if call.args else 2):
            return conversation.wording.copies.format(name=call.name, count=count)
        if _has_its_result(call, conversation):
            return conversation.wording.repeats.format(name=call.name)
    return None


def _has_its_result(call: Call, conversation: Conversation) -> bool:
    """Whether it has run since the user spoke, and no other tool has changed anything since."""
    seen, stands = set(), False
    for result in conversation.recent:
        identity = _identity(result)
        if identity == _identity(call):
            stands = not conversation.failed(result)
        elif identity not in seen and not conversation.reads(result):
            stands = False
        seen.add(identity)
    return stands


def _identity(call: Call | ToolResult) -> str:
    return json.dumps([call.name, call.args], sort_keys=True, default=str)
