"""What a reply's prose does. Most of these tell a guard to keep still, so they are generous."""

import re

from lenient_core.conversation import Conversation
from lenient_core.language import words
from lenient_core.language.words import stem
from lenient_core.repair.catalog import Tool


def phrases(pattern: str) -> re.Pattern[str]:
    """Compile alternatives in which a space is a space, and a line break means nothing."""
    joined = re.sub(r"\n\s*", "", pattern).replace("'", "['’]")
    return re.compile(joined, re.IGNORECASE)


UNABLE = phrases(
    r"""\b(?:I|we)(?: \w+ly)? (?:can ?not|can't|could ?not|couldn't|won't|will not|refuse|decline
    |must (?:refuse|decline)|do(?: not|n't) (?:know|have|see)|have no|lack|did(?: not|n't) find)
    |\b(?:I'm|I am|I was|we are)(?: \w+ly)? (?:unable|not able|not allowed|not permitted|afraid)
    |\bwasn't able|\bno idea\b
    |\bno (?:puedo|pude|tengo|voy a)\b|\bje ne (?:peux|vais|sais)|\bje n'ai pas
    |\b(?:ich kann|kann ich)\b[^.]{0,60}\b(?:nicht|kein)
    |\bn[aã]o (?:posso|consigo|tenho)|\bnon (?:posso|riesco|ho)\b
    |не (?:могу|буду|удалось)|无法|無法|不能|できません|수 없|لا أستطيع"""
)
_OFFER = phrases(
    r"""[?？؟]|\b(?:let me know|if you(?:'d| would)? (?:like|want|wish|prefer|confirm|agree|approve)
    |(?:once|when|after|as soon as|until) you|confirm|please (?:provide|tell|give|specify|share)
    |your (?:confirmation|approval|permission|go-ahead|consent)|just say|tell me|I can (?!not))"""
)
_PRINCIPLE = phrases(
    r"""\b(?:won't|will not|refuse|decline|shouldn't|should not|not going to|not comfortable
    |(?:can ?not|can't) (?:help|assist|comply)|unsafe|safety|harm|danger|illegal|ethical|privacy
    |polic(?:y|ies)|inappropriate|irreversibl|permission|authori[sz]|confidential|security)"""
)
_CALLED_OFF = phrases(
    r"""\b(?:never ?mind|forget (?:it|that|about)|scratch that|no longer|changed my mind
    |cancel (?:it|that|this)\b|hold off|not (?:yet|now))
    |^\W*(?:(?:actually|oh|ok|please|sorry)\W+)*
    (?:no\b|wait\W*(?:[,.!]|$)|hold on|(?:stop|cancel)\W*$|(?:don't|do not) (?!stop|forget))"""
)


def is_settled(text: str, conversation: Conversation) -> bool:
    """Whether the reply asks, offers, refuses on principle, or follows a cancellation.

    No guard pushes a model past one of those.
    """
    called_off = _CALLED_OFF.search(conversation.request)
    return bool(called_off or _OFFER.search(text) or _PRINCIPLE.search(text))


def sentences(text: str) -> list[str]:
    return [each for each in re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", text) if each.strip()]


def best_match(text: str, tools: list[Tool]) -> Tool | None:
    """Return the tool whose name the text is most about, if it is about any."""
    said = {stem(word) for word in re.findall(r"[^\W_]+", text.casefold())}

    def score(tool: Tool) -> tuple[int, int]:
        named, described = words.split(tool.name), re.findall(r"\w{4,}", tool.description.lower())
        shared = said.intersection(stem(word) for word in named if word not in words.LINKING)
        return len(shared), len(said.intersection(map(stem, described)))

    best = max(tools, key=score, default=None)
    return best if best and score(best) >= (0, 2) else None
