"""A reply that says it has done what no call has done."""

import re

from lenient_core.conversation import Conversation
from lenient_core.guards.speech import phrases, sentences
from lenient_core.language import words
from lenient_core.language.words import stem
from lenient_core.reading import Reply
from lenient_core.repair.catalog import Tool

_DONE = phrases(
    r"""(?:(?P<subject>\bI(?:'ve| have)?|\b(?:has|have) been|\b(?:is|are) now|\bwas|\bwere)
    |^\W*(?:\w+ )?)\s?\b(?:(?:just|now|already|successfully) )*
    (?P<verb>\w{2,}ed|sent|set|ran|run|wrote|written|made|paid|bought|sold|put)\b
    (?P<pronoun> (?:it|them|him|her)\b)?"""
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
_HEDGED = phrases(r"\b(?:not|no|never|if|once|when|after|would|could|should|will)\b|n't|`")


def claims(reply: Reply, conversation: Conversation) -> str | None:
    acting = [tool for tool in conversation.tools.values() if not tool.read_only]
    for sentence in sentences(reply.text) if acting and not reply.calls else ():
        done = _DONE.search(sentence)
        if not done or _HEDGED.search(sentence[: done.end()]) or sentence.endswith(("?", "？")):
            continue
        verb = stem(_PRESENT.get(done["verb"].lower(), done["verb"].lower()))
        able = [tool for tool in acting if verb in map(stem, words.split(tool.name))]
        meant = [tool for tool in able if _is_about(tool, verb, done, sentence, conversation)]
        if meant and not _has_happened(able, verb, done["verb"], conversation):
            return conversation.wording.claims.format(name=meant[0].name)
    return None


def _is_about(
    tool: Tool, verb: str, done: re.Match[str], sentence: str, conversation: Conversation
) -> bool:
    """ "I deleted the import" is not about `delete_file`, nor "mail was sent by horse" a claim."""
    first, *rest = map(stem, words.split(tool.name))
    ordered = not {first, verb, *rest}.isdisjoint(_stems(conversation.request))
    if done["subject"] in ("was", "were") and not _orders(verb, conversation):
        return False
    if not done["subject"] and len(sentence.split()) > 4:  # More than "Email sent."
        return False
    names_it = verb != first or not rest or not _stems(sentence).isdisjoint(rest)
    return names_it or (ordered and bool(done["pronoun"]))


def _has_happened(able: list[Tool], verb: str, said: str, conversation: Conversation) -> bool:
    """An act of an earlier turn counts, unless the user has just ordered another."""
    results = conversation.recent if _orders(verb, conversation) else conversation.results
    names = {tool.name for tool in able}
    succeeded = [result for result in results if not conversation.failed(result)]
    return any(result.name in names or said.lower() in result.text.lower() for result in succeeded)


def _orders(verb: str, conversation: Conversation) -> bool:
    asks = re.match(r"\s*(?:did|have|has|was|when|who|what|how|why)\b", conversation.request, re.I)
    return not asks and verb in _stems(conversation.request)


def _stems(text: str) -> set[str]:
    return set(map(stem, re.findall(r"[^\W_]+", text.casefold())))
