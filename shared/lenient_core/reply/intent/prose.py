"""What the sentences beside a call say of it. Punctuation counts in every language."""

import re
from enum import Enum

from lenient_core.language.phrases import Kind, find
from lenient_core.syntax.lexing.prose import FULL_STOPS, has_letters

_NEAR, _REACH = 2, 600  # how many sentences beside a call are read, and within how many characters
_SENTENCE = re.compile(rf"(?:[^{FULL_STOPS}\n]++|\.(?=\w))++[{FULL_STOPS}]*")
_CLAUSE_END = re.compile("[,;—，；、]")
# Greek asks with a semicolon; Japanese and Chinese may with a particle and a full stop.
_QUESTION = re.compile(r"(?:[?？؟\u037e]|[ά-ώ];|[か吗嗎]。)\W*\Z")
# The model plays both parts: it writes a template's roles, or a question and two labelled lines.
_DIALOGUE = re.compile(
    r"(?im)^[#* ]*+(?:user|human)\**(?::|\s*$)(?s:.*)^[#* ]*+(?:assistant|ai)\**(?::|\s*$)"
    r"|[?？؟](?:\W{0,8}\n[#* ]*+[^\W\d]++\** ?[:：].*+){2}"
)


class Stance(Enum):
    SILENT = "says nothing of it"
    HESITATES = "may take it back"
    QUESTIONS = "asks something, which may be for consent"
    OFFERS = "asks for consent"
    DISOWNS = "refuses it, or only shows it"


def before(lead_in: str) -> Stance:
    """Read the prose before a call. The nearest sentence that says anything decides."""
    if _DIALOGUE.search(lead_in):
        return Stance.DISOWNS
    for distance, sentence in enumerate(last_sentences(lead_in, _NEAR)):
        if find("offers", sentence):
            return Stance.OFFERS
        for clause in reversed(_CLAUSE_END.split(sentence)):  # "I won't guess, so I'll look it up."
            if find("refuses", clause):
                return Stance.DISOWNS
            if _goes_ahead(clause):
                break
        ahead = _goes_ahead(sentence)
        shown = find("shows", sentence) if not distance and points(lead_in) else None
        # After an announcement, such words present no example: "Let me see what it contains:"
        if shown and not (ahead and ahead.end() <= shown.start()):
            return Stance.DISOWNS
        if ahead or (not distance and _asks(sentence)):
            break
    return Stance.SILENT


def after(sequel: str, closing: str) -> Stance:
    """Read the prose after a call, and the sentence that closes the reply. Any doubt decides."""
    near = _sentences(sequel[:_REACH])[:_NEAR]
    said = [each for each in (*near, closing) if not find("asides", each)]
    if any(find("offers", each) for each in said):
        return Stance.OFFERS
    if any(find("refuses", each) or find("retracts", each) for each in said):
        return Stance.DISOWNS
    if any(find("hesitates", each) for each in said):
        return Stance.HESITATES
    return Stance.QUESTIONS if any(map(_asks, said)) else Stance.SILENT


def announces(lead_in: str) -> bool:
    """Whether its last sentence says, in the first person, that the model acts now."""
    return _ends_with("announces", lead_in) and not describes(lead_in)


def describes(lead_in: str) -> bool:
    """Whether its last sentence explains a call, puts it off, or asks something."""
    return _ends_with("describes", lead_in) or any(map(_asks, last_sentences(lead_in, 1)))


def hesitates(text: str) -> bool:
    return any(find("hesitates", each) or find("retracts", each) for each in _sentences(text))


def proceeds(lead_in: str) -> bool:
    return _ends_with("proceeds", lead_in)


def withholds(request: str) -> bool:
    """Whether the user asks only to see a call. That is said at either end of a message."""
    return any(find("withholds", part) for part in (request[:_REACH], request[-_REACH:]))


def points(lead_in: str) -> bool:
    """Whether the prose ends on a colon or in mid-sentence, and so introduces what follows."""
    last = lead_in.rstrip("*_ \xa0\n\r")[-1:]
    return last in (":", "：") or last.isalnum()


def last_sentences(text: str, count: int) -> list[str]:
    """Return the last `count` sentences, the very last one first."""
    return _sentences(text.rstrip()[-_REACH:])[::-1][:count]


def without_last_sentence(text: str) -> str:
    last = last_sentences(text, 1)
    return text.rpartition(last[0])[0] if last else text


def _sentences(text: str) -> list[str]:
    return [*filter(has_letters, _SENTENCE.findall(text))]


def _asks(sentence: str) -> bool:
    return _QUESTION.search(sentence[-8:]) is not None and not find("asides", sentence)


def _ends_with(kind: Kind, lead_in: str) -> bool:
    return any(find(kind, sentence) for sentence in last_sentences(lead_in, 1))


def _goes_ahead(words: str) -> re.Match[str] | None:
    return find("announces", words) or find("proceeds", words)
