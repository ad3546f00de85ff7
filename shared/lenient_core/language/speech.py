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
NEXT_STEP = _phrases(  # in the first person
    r"""\b(?:(?:I|we)(?: \w+)?(?: will|'ll)|I(?: \w+)?(?: shall| need to| should| have to)
    |(?:I|we)(?: am|'m| are|'re)(?: \w+)? (?:(?:going|about) to|now)|let(?: me| us|'s)
    |(?:now|next),? I(?! (?:have|know|see|understand|can|am)\b)
    |voy a|vamos a|necesito|déj[ae]me|permít[ae]me|je vais|laissez-moi|vou|ich werde|lass mich)\s
    |让我|我来|我将|我会|我先"""
)
NO_STEP = _phrases(  # after those words: a negation, also by the verb; a state or a wish
    r"""^(?:\w+ )?(?:not|never|no longer|skip|leave|stop|refrain|decline|wait|be|hope|know
    |need (?!to))\b|\b(?:nicht|pas)\b"""
)
ONE_MOMENT = _phrases(
    r"\b(?:(?:one|a|un|um|einen) (?:moment|instant|second)|hold on|please wait|bear with)|稍等"
)
FIRST_PERSON = _phrases(r"\b(?:(?-i:I)|me|let's|je|ich)\b|我")
NOT_NOW = _phrases(  # a condition, or some other time. "Let me check if" is neither.
    r"""(?:^|[,;—] ?|\b(?:but|and) )\W*(?:if|when|should you|si|se|wenn)\b
    |(?<!check )(?<!see )\b(?:if|when) (?:you|that|needed|necessary)\b
    |\b(?:(?<!at )once(?! (?:more|again))|whenever|after (?:your?|that)|until|unless|as soon as
    |later|next time|(?:will|'ll) .*(?<!for )(?:tomorrow|on \w+day\b)
    |back to you|cuando|quand|dès que|quando|sobald)\b"""
)
ASKS_THE_USER = _phrases(
    r"""\b(?:you|your|usted|vous|Sie|du)\b.*[?？؟]|¿|[吗嗎]|\b(?:shall|should|may) I\b.*\?
    |\b(?:let (?:me|us) know|tell me|please(?! (?:wait|hold|give me a|allow me|bear))
    |need (?:you|your)|your (?:confirmation|approval|consent))\b|请(?!稍)"""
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
