"""A key that the schema neither declares nor forbids. The tool would ignore a `dry_run`."""

from lenient_core.guards.conversation import Conversation
from lenient_core.guards.traits import Traits
from lenient_core.reply.reading import Reply


@Traits()
def unknown_key(reply: Reply, conversation: Conversation) -> str | None:
    for call in reply.calls:
        tool = conversation.tools[call.name]
        paths = [repair.path for repair in call.repairs if repair.kind == "unknown_key"]
        if paths and not (tool.read_only or tool.hands_off):
            key = ascii(paths[0].rpartition("/")[2][:60])
            return conversation.wording.unknown_key.format(name=call.name, key=key)
    return None
