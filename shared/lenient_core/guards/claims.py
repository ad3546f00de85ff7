"""A reply that says it has done what no call has done."""

import re

from lenient_core.conversation import Conversation
from lenient_core.guards.speech import best_match, phrases, sentences
from lenient_core.reading import Reply

_DONE = phrases(
    r"""(?:\bI(?:'ve| have)?|\b(?:has|have) been|\b(?:is|are) now|^\W*(?:\w+ )?)
    \s?\b(?:(?:just|now|already|successfully) )*
    (?P<verb>\w{2,}ed|sent|set|ran|run|wrote|written|made|paid|bought|sold|put)\b"""
)
_PRESENT = {
    "sent": "send",
    "ran": "run",
    "wrote": "write",
    "written": "write",
    "made": "make",
    "paid": "pay",
    "bought": "buy",
    "sold": "sell",
}
_HEDGED = phrases(r"\b(?:not|no|never|if|once|when|would|could|should|will)\b|n't|[?？`]")


def claims(reply: Reply, conversation: Conversation) -> str | None:
    acting = [tool for tool in conversation.tools.values() if not tool.read_only]
    for sentence in sentences(reply.text) if acting and not reply.calls else ():
        done = _DONE.search(sentence)
        if not done or _HEDGED.search(sentence) or not _is_own_deed(done, sentence):
            continue
        verb = _PRESENT.get(done["verb"].lower(), done["verb"])
        able = [tool for tool in acting if best_match(verb, [tool])]
        reported = any(done["verb"].lower() in r.text.lower() for r in conversation.results)
        if able and not reported and not any(conversation.succeeded(t.name) for t in able):
            tool = best_match(sentence, able) or able[0]
            return conversation.wording.claims.format(name=tool.name)
    return None


def _is_own_deed(done: re.Match[str], sentence: str) -> bool:
    """With no subject, only a few words such as "Email sent." are a claim."""
    has_subject = re.match(r"I\b|ha(?:s|ve) been|(?:is|are) now", done[0])
    return bool(has_subject) or len(sentence.split()) <= 4
