"""A required id, address or long number that stands nowhere in the conversation."""

from lenient_core.conversation import Conversation
from lenient_core.events import Call
from lenient_core.guards.depends import placeholder_key
from lenient_core.guards.lookups import look_up_for, takes_an_email_address
from lenient_core.guards.values import calls_before, leaves, unfounded_key
from lenient_core.reading import Reply


def ungrounded(reply: Reply, conversation: Conversation) -> str | None:
    wording = conversation.wording
    for position, call in enumerate(reply.calls):
        if calls_before(reply.calls, position) or placeholder_key(call, conversation):
            continue  # There, `depends` has the better advice.
        if any(repair.kind == "coercer" for repair in call.repairs):
            continue  # The user's own doing.
        unfounded = unfounded_key(call, conversation)
        key = unfounded or _name_for_address(call, conversation)
        if key and (first := look_up_for(call, key, conversation)):
            return wording.look_up.format(key=key, name=call.name, first=first)
        if unfounded:
            return wording.ungrounded.format(key=key, name=call.name)
        if key and any("@" in result.text for result in conversation.latest):
            return wording.not_an_address.format(key=key, name=call.name)
    return None


def _name_for_address(call: Call, conversation: Conversation) -> str | None:
    required = conversation.tools[call.name].schema.required
    keys = (key for key, text in leaves(call.args) if key in required and "@" not in text)
    return next((key for key in keys if takes_an_email_address(call, key)), None)
