"""The phrases by which guards tell what a reply or a request says."""

import re


def _phrases(pattern: str) -> re.Pattern[str]:
    """Compile alternatives in which a space is a space, and a line break means nothing."""
    return re.compile(re.sub(r"\n\s*", "", pattern).replace("'", "['’]"), re.IGNORECASE)


def sentences(text: str) -> list[str]:
    return [each for each in re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", text) if each.strip()]


# For the default guards.
ERROR = _phrases(  # The word heads a message, and is no part of a name such as "Error rate".
    r"""\W{0,3}(?:(?-i:[\w.]*(?:Error|Exception))|error|exception|traceback|failed)\b(?![./-]\w)
    (?!\W{0,3}(?:0|0\.\d+|none|null)\W*(?:$|\n|\d+\W|[,;%]))
    (?=\s*(?:[^\w\s]|$)|\n|\s+(?:[\w-]*\d|\w+(?:ing|ed)\b|code\b|message\b
    |(?:to|in|on|at|with|while|when|from|during|after|for|because|due)\b))"""
)
ANNOUNCES = _phrases(
    r"""(?:\b(?:I(?: will|'ll|(?: am|'m)(?: now)? going to)|let(?: me| us|'s)|voy a|je vais|vou
    |ich werde)\s|让我|我来|我将)(?:(?:now|first|next|then|just|also|quickly|go ahead and
    |proceed to|try to|take a) )*(?:(?:use|call) (?:the )?`?)?
    (?P<verb>\w+)(?: and (?P<second>\w+))?"""
)
LOOKS = _phrases(
    "look|check|search|find|fetch|retrieve|get|read|pull|query|run|verify|buscar|chercher|vérifier"
)
ONE_MOMENT = _phrases(
    r"\b(?:(?:one|a|un|um|einen) (?:moment|instant|second)|hold on|please wait)|稍等"
)
NOT_NOW = _phrases(  # a condition, an offer, a question, a denial, or some other time
    r"""[?？؟]|\b(?:(?<!check )(?:if|when)|once|whenever|after(?! \d)|until|unless|as soon as
    |let me know|tell me|confirm|please (?:provide|give|share|send|specify)|(?<!for )tomorrow|later
    |next time|back to you|not|never|si|cuando|quand|dès que|se|quando|wenn|sobald|nicht)\b"""
)

# For `do_not_stop_before` and `claims`.
REFUSES = _phrases(
    r"""\b(?:won't|will not|refuse|decline|shouldn't|should not|not going to|unsafe|harm|illegal
    |(?:can ?not|can't) (?:help|assist|comply)|privacy|polic(?:y|ies)|permission)"""
)
ASKS = _phrases(r"[?？؟]|\b(?:let me know|(?:if|once|when) you|confirm|please (?:provide|tell))")
CALLS_OFF = _phrases(r"\b(?:never ?mind|forget (?:it|that)|changed my mind|cancel (?:it|that)\b)")
HAS_DONE = _phrases(
    r"""(?:\bI(?:'ve| have)?|\b(?:has|have) been|\b(?P<passive>was|were))
    \s(?:(?:just|now|already|successfully) )*(?P<verb>\w{2,}ed|sent|set|ran|wrote|written|paid)\b
    (?P<pronoun> (?:it|them|him|her)\b)?"""
)
PRESENT = {"sent": "send", "ran": "run", "wrote": "write", "written": "write", "paid": "pay"}
HEDGES = _phrases(r"\b(?:not|no|never|if|once|when|after|would|could|should|will)\b|n't|`")


def is_settled(reply: str, request: str) -> bool:
    """Whether the reply asks, offers, refuses, or follows a cancellation."""
    return bool(ASKS.search(reply) or REFUSES.search(reply) or CALLS_OFF.search(request))
