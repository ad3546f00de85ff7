"""A reply that says it lacks what a bound tool gives. Only a tool that reads is pointed out."""

from lenient_core.guards.conversation import Conversation
from lenient_core.language import speech
from lenient_core.language.words import split, stem
from lenient_core.reply.reading import Reply
from lenient_core.tools.catalog import Tool


def denies_its_tools(reply: Reply, conversation: Conversation) -> str | None:
    text, request = reply.text, conversation.request
    if reply.calls or not speech.DENIES.search(text) or speech.is_settled(text, request):
        return None
    said = {stem(word) for word in split(f"{request} {text}") if len(word) > 3}

    def fit(tool: Tool) -> tuple[int, ...]:
        about = (tool.name, tool.description)
        return tuple(len(said.intersection(map(stem, split(each)))) for each in about)

    ran = {result.name for result in conversation.recent}
    unused = [t for t in conversation.tools.values() if t.read_only and t.name not in ran]
    best = max(unused, key=fit, default=None)
    fits = best and fit(best) >= (0, 2)
    return conversation.wording.denies_its_tools.format(name=best.name) if best and fits else None
