"""A reply that says it has done what the user asked for, when no such call has succeeded."""

import re

from lenient_core.guards.conversation import Conversation
from lenient_core.guards.traits import Traits
from lenient_core.language import speech
from lenient_core.language.words import split, stem
from lenient_core.reply.reading import Reply


@Traits(may_replace_prose=True)
def claims(reply: Reply, conversation: Conversation) -> str | None:
    for sentence in () if reply.calls else speech.sentences(reply.text):
        claim = speech.HAS_DONE.search(sentence)
        is_plain = claim and not (speech.HEDGES.search(sentence[: claim.end()]) or "?" in sentence)
        if claim and is_plain and (name := _tool_that_has_not_run(claim, conversation)):
            return conversation.wording.claims.format(name=name)
    return None


def _tool_that_has_not_run(claim: re.Match[str], conversation: Conversation) -> str | None:
    verb = stem(speech.PRESENT.get(claim["verb"].lower(), claim["verb"].lower()))
    asked, tools = _stems(conversation.request), conversation.tools
    able = [name for name in tools if verb in _stems(name) and not tools[name].read_only]
    done = any(each.name in able and not conversation.failed(each) for each in conversation.recent)
    if done or (claim["passive"] and verb not in asked):  # "The first email was sent in 1971."
        return None
    said = {verb, *_stems(claim.string)}  # "I deleted the import" is not about `delete_file`.
    meant = (name for name in able if claim["pronoun"] or _stems(name) <= said)
    return next((name for name in meant if _stems(name) & asked), None)


def _stems(text: str) -> set[str]:
    return set(map(stem, split(text)))
