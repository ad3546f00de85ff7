"""Finds the enum value that a text spells differently, where the spelling carries no meaning."""

import re
from typing import Any

from lenient_core.language import words

_WORDS = re.compile(r"[^\W_]+(?:[ _-][^\W_]+)*")
_LETTERS = re.compile(r"[^\W\d_]+")
_TWO_LETTER_WORDS = ("no", "ok", "on", "or", "up")


def choice_for(text: str, choices: list[Any]) -> str | None:
    folded = _folded(text.strip())
    alike = [c for c in choices if isinstance(c, str) and _folded(c) == folded]
    if len(alike) != 1:
        return None
    letters, start = "".join(_LETTERS.findall(text)), 0
    wanted = _LETTERS.findall(alike[0])
    for word in wanted:
        given, start = letters[start : start + len(word)], start + len(word)
        if given != word and _case_matters(given, word, alone=len(wanted) == 1):
            return None
    return alike[0]


def _folded(text: str) -> str:
    # A sign can be all that differs (C, C++), and beside a sign so can case (-d, -D; %m, %M).
    return words.squash(text).replace(".", "-") if _WORDS.fullmatch(text) else text


def _case_matters(given: str, wanted: str, *, alone: bool) -> bool:
    """Whether the letters may be a symbol, such as m and M, mW and MW, or Mbps and MBps."""
    word = wanted.casefold()
    if len(word) > 4:
        return False
    if not all(each.islower() or each.isupper() or each.istitle() for each in (given, wanted)):
        return True
    if len(word) < 3:
        return word not in _TWO_LETTER_WORDS and (alone or word not in words.LINKING)
    may_be_mega_or_peta = word[0] in "mp" and (given.istitle() or wanted.istitle())
    return may_be_mega_or_peta and not words.is_english(word)
