"""A reply that says it has done what the user asked for, when no such call has succeeded."""

from lenient_core.conversation import Conversation
from lenient_core.language import speech
from lenient_core.language.words import split, stem
from lenient_core.reading import Reply


def claims(reply: Reply, conversation: Conversation) -> str | None:
    asked = set(map(stem, split(conversation.request)))
    done = {result.name for result in conversation.recent if not conversation.failed(result)}
    for sentence in () if reply.calls else speech.sentences(reply.text):
        claim = speech.HAS_DONE.search(sentence)
        if not claim or speech.HEDGES.search(sentence[: claim.end()]) or "?" in sentence:
            continue
        verb = stem(speech.PRESENT.get(claim["verb"].lower(), claim["verb"].lower()))
        if claim["passive"] and verb not in asked:
            continue  # "The first email was sent in 1971."
        stems = {name: set(map(stem, split(name))) for name in conversation.tools}
        able = [name for name, tool in conversation.tools.items() if not tool.read_only]
        able = [name for name in able if verb in stems[name]]
        for name in able if done.isdisjoint(able) else ():
            # "I deleted the import" is not about `delete_file`.
            is_about = claim["pronoun"] or stems[name] <= {verb, *map(stem, split(sentence))}
            if is_about and stems[name] & asked:
                return conversation.wording.claims.format(name=name)
    return None
