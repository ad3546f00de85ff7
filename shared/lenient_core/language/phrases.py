"""Finds the phrases of `phrases.toml` in a sentence."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Literal

Kind = Literal[
    "announces",
    "proceeds",
    "describes",
    "refuses",
    "offers",
    "shows",
    "asides",
    "retracts",
    "hesitates",
    "withholds",
]

_UNSPACED = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")  # Chinese, Japanese and Korean


def find(kind: Kind, sentence: str) -> re.Match[str] | None:
    return _compiled(kind).search(sentence.lower().replace("’", "'"))


def listed(kind: Kind) -> Iterator[str]:
    for language in _languages():
        yield from filter(None, map(str.strip, language.get(kind, "").split(",")))


def pattern(phrase: str) -> str:
    """Write a phrase as a regular expression."""
    spaced = not _UNSPACED.search(phrase)
    space, gap = (r"[\s,]{1,3}", r"(?:\W{1,3}[\w']+){0,6}?") if spaced else (" ?", r"\w{0,6}")
    first, *others = phrase.strip("^$").split()
    words = _word(first) + "".join(gap if w == "…" else space + _word(w) for w in others)
    start = r"(?<!\w)(?<![\w']\s)" if phrase[0] == "^" else r"(?<![\w'])" * spaced
    end = r"(?=\W*\Z)" if phrase[-1] == "$" else r"(?![\w'])" * spaced
    return start + words + end


def _word(word: str) -> str:
    choices = (re.escape(choice).replace(r"\*", r"\w*") for choice in word.split("/"))
    return f"(?:{'|'.join(choices)})"


@cache
def _compiled(kind: Kind) -> re.Pattern[str]:
    return re.compile("|".join(map(pattern, listed(kind))))


@cache
def _languages() -> list[dict[str, str]]:
    table = files(__package__).joinpath("phrases.toml").read_text("utf-8")
    return list(tomllib.loads(table).values())
