"""A reply that says it lacks what a bound tool gives. Only a tool that reads is pointed out."""

from lenient_core.conversation import Conversation
from lenient_core.guards.speech import best_match, is_settled, phrases
from lenient_core.reading import Reply

_DENIES = phrases(
    r"""\b(?:(?:do not|don't) have|have no|lack|without) (?:\w+[ -]){0,3}
    (?:access|ability|capabilit|tools?\b|real-time|way to)
    |\b(?:can ?not|can't|unable to|not able to) (?:directly )?(?:access|browse|read|open|check|look)
    |\bno tengo acceso|\bpas accès|\bkeinen Zugriff|\bnão tenho acesso|нет доступа|无法访问"""
)


def denies_its_tools(reply: Reply, conversation: Conversation) -> str | None:
    if reply.calls or not _DENIES.search(reply.text) or is_settled(reply.text, conversation):
        return None
    ran = {result.name for result in conversation.recent}
    unused = [t for t in conversation.tools.values() if t.read_only and t.name not in ran]
    tool = best_match(f"{conversation.request} {reply.text}", unused)
    return conversation.wording.denies_its_tools.format(name=tool.name) if tool else None
