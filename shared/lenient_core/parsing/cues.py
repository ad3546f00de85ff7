"""What the prose before and after a call says of it, by the phrases in `cues.toml`."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache
from importlib.resources import files
from itertools import islice

FULL_STOPS = ".!?。！？؟।"
_SENTENCE = re.compile(rf"(?:[^{FULL_STOPS}\n]++|\.(?=\w))++[{FULL_STOPS}]*")
# Greek asks with a semicolon; Japanese and Chinese may with a particle and a full stop.
_QUESTION = re.compile(r"[?？؟፧\u037e](?![A-Za-z0-9])|[ά-ώ];|[か吗嗎]。")
_LAST_QUESTION = re.compile(rf"(?:{_QUESTION.pattern})\W*\Z")
# A question, and then two lines with a label each, whatever the speakers are called.
_DIALOGUE = re.compile(rf"(?:{_QUESTION.pattern})(?:\W{{0,8}}\n[#* ]*+\w++\**[:：].*+){{2}}")
# Three words at most, alone or as the last step of a list.
_LABEL = re.compile(r"(?s:.*\n *\d+[.)])?\W*+(?:[\w'-]++ ?){0,3}\W*")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{6}")  # too long for a label
_THOUGHT = re.compile(r"(?m)^\W*Thought\W*:")
_LETTER = re.compile(r"[^\W\d_]")
_CLAUSE_ENDS = ",;:，、；：—،"
_SENTENCES_BACK, _LONGEST_SENTENCE = 3, 300
_STRONG_DOUBT = ("refuses", "asks", "supposes")
_WEAK = ("negates", "hedges")
_ANY_DOUBT = (*_STRONG_DOUBT, *_WEAK, "conditions", "quotes", "recalls")


class Stance(Enum):
    SILENT = "says nothing of it"
    ANNOUNCES = "says that it is being made"
    HEDGES = "casts a doubt on it"
    ASKS = "asks for leave to make it"
    DISOWNS = "refuses it, or only shows it"
    QUOTES = "gives it as the words of another"
    RECALLS = "says that it was made before"


def has_letters(text: str) -> bool:
    return _LETTER.search(text) is not None


def is_plain(prose: str) -> bool:
    """Whether the prose before a call is whole statements, and none casts a doubt on it."""
    prose = _folded(prose).rstrip()
    if prose[-1:] not in FULL_STOPS or _ends_asking(prose) or _is_transcript(prose):
        return False
    return not (_may_be_dialogue(prose) or _cues(*_STRONG_DOUBT, "points").search(prose))


def of_lead_in(prose: str, *, glued: bool) -> Stance:
    """Read the prose before a call. The sentence nearest to the call weighs most."""
    prose = _folded(prose).rstrip()
    if _is_transcript(prose):
        return Stance.DISOWNS
    if _ends_asking(prose):
        if _cues("asks").search(prose):
            return Stance.ASKS
        return Stance.SILENT if glued else Stance.HEDGES
    if _may_be_dialogue(prose):
        return Stance.HEDGES
    if not _cues(*(_ANY_DOUBT if points(prose) else _STRONG_DOUBT)).search(prose):
        return Stance.ANNOUNCES if _announced(prose) else Stance.SILENT
    for distance, sentence in enumerate(islice(_backwards(prose), _SENTENCES_BACK)):
        stance = _of_sentence(sentence, points(prose) and not distance)
        if stance is not Stance.SILENT:
            return stance if stance is Stance.ANNOUNCES or not distance else Stance.HEDGES
    return Stance.HEDGES if _cues("refuses").search(prose) else Stance.SILENT


def only_shows(prose: str) -> bool:
    """Whether a lead-in says something about the call, and not that it is the speaker's own act.

    Refusals, offers and examples have no end of wordings, but all of them lead on to the call.
    """
    prose = _cues("agrees").sub("", _folded(prose)).rstrip("*_ \n\r")
    last = next(_backwards(prose), "")[-_LONGEST_SENTENCE:]
    if not (points(prose) or prose[-1:].isalnum() or _cues("points").search(last)):
        return False
    if _LABEL.fullmatch(prose) and not _UNSPACED.search(prose):
        return False
    return bool(_cues(*_WEAK, "conditions").search(last) or not _cues("acts").search(last))


def of_sequel(prose: str) -> Stance:
    """Read the prose after a call. A question casts a doubt in any language."""
    prose = _without_courtesy(prose)
    if _cues("refuses").search(prose):
        return Stance.DISOWNS
    if _cues("asks").search(prose):
        return Stance.ASKS
    if _QUESTION.search(prose) or _cues("supposes").search(prose):
        return Stance.HEDGES
    return Stance.ANNOUNCES if _cues("waits").search(prose) else Stance.SILENT


def is_thought(prose: str) -> bool:
    """Whether this is ReAct's thinking aloud, in which a model weighs what it then does."""
    return _THOUGHT.search(prose) is not None


def hedges(prose: str) -> bool:
    return _cues(*_WEAK).search(_without_courtesy(prose)) is not None


def sets_a_condition(prose: str) -> bool:
    return _cues("conditions").search(_folded(prose)) is not None


def asks_to_wait(prose: str) -> bool:
    """Whether it ends as if a step of the speaker's own were under way."""
    last = [*islice(_backwards(_folded(prose)), _SENTENCES_BACK)]
    waits = bool(last and _cues("waits").search(last[0]))
    return waits and any(map(_cues("announces").search, last))


def asks_something(prose: str) -> bool:
    return _QUESTION.search(prose) is not None


def without_last_sentence(prose: str) -> str:
    starts = [match.start() for match in _SENTENCE.finditer(prose) if has_letters(match[0])]
    return prose[: starts[-1]] if starts else ""


def points(prose: str) -> bool:
    """Whether it ends in a colon, so that whatever its last sentence says is about the call."""
    return prose.rstrip("*_ \n\r").endswith((":", "："))


def _ends_asking(prose: str) -> bool:
    return _LAST_QUESTION.search(prose[-8:]) is not None


def _backwards(prose: str) -> Iterator[str]:
    return filter(has_letters, reversed(_SENTENCE.findall(prose)))


def _without_courtesy(prose: str) -> str:
    courtesy = _cues("courtesy")
    return " ".join(each for each in _SENTENCE.findall(_folded(prose)) if not courtesy.search(each))


def _announced(prose: str) -> bool:
    last_paragraph = max(prose.rfind("\n\n"), 0)
    return _cues("announces", "waits").search(prose, last_paragraph) is not None


def _of_sentence(sentence: str, pointing: bool) -> Stance:
    if _cues("asks").search(sentence):
        return Stance.ASKS
    if _cues("supposes").search(sentence):
        return Stance.DISOWNS if pointing else Stance.HEDGES
    conditional = pointing and _cues("conditions").search(sentence)
    weak, acts = Stance.SILENT, False
    for clause in reversed(_clause_ends().split(_cues("agrees").sub("", sentence))):
        if _cues("refuses").search(clause):
            return Stance.HEDGES if acts else Stance.DISOWNS  # It may refuse something else.
        acts = acts or bool(_cues("acts").search(clause[-_LONGEST_SENTENCE:]))
        announces = _cues("announces", "waits").search(clause)
        if pointing and (_cues("negates") if announces else _cues(*_WEAK)).search(clause):
            weak = Stance.HEDGES
        elif announces:
            return Stance.HEDGES if conditional else Stance.ANNOUNCES
        elif pointing and _cues("quotes").search(clause):
            weak = Stance.QUOTES
        elif pointing and _cues("recalls").search(clause):
            weak = Stance.RECALLS
    return Stance.DISOWNS if _cues("refuses").search(sentence) else weak


def _may_be_dialogue(prose: str) -> bool:
    return "\n" in prose and _DIALOGUE.search(prose) is not None


def _is_transcript(prose: str) -> bool:
    """Whether a speaker's label starts a line, after a request for leave or another label."""
    if "\n" not in prose or not (label := _labels().search(prose)):
        return False
    before, after = prose[: label.start()], prose[label.end() :]
    return bool(_QUESTION.search(before) or _cues("asks").search(before) or _labels().search(after))


def _folded(prose: str) -> str:
    return prose.lower().replace("’", "'").replace("\xa0", " ")


@cache
def _labels() -> re.Pattern[str]:
    return re.compile(rf"(?m)^[#* ]*(?:{_cues('speakers').pattern})\** ?(?:[:：]|$)")


@cache
def _clause_ends() -> re.Pattern[str]:
    return re.compile(f"[{_CLAUSE_ENDS}]|{_cues('joins').pattern}")


@cache
def _languages() -> list[dict[str, str]]:
    table = files("lenient_core.parsing").joinpath("cues.toml").read_text("utf-8")
    return list(tomllib.loads(table).values())


@cache
def _cues(*kinds: str) -> re.Pattern[str]:
    """Compile the phrases of every language. Inside a word, only joined ones are tried."""
    spaced, joined = (_phrases(kinds, joined=each) for each in (False, True))
    initials = "".join(initial[0] for initial in joined)
    inside = [f"(?=[{initials}]){_tree(joined)}"] if joined else []
    return re.compile(_either([rf"(?<![\w']){_tree(spaced)}", *inside]))


def _phrases(kinds: Iterable[str], *, joined: bool) -> dict[str, dict[str, list[str]]]:
    """Group the phrases by their first two letters, for speed."""
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for language in (each for each in _languages() if ("joined" in each) == joined):
        phrases = ",".join(language.get(kind, "") for kind in kinds).split(",")
        for phrase in filter(None, map(str.strip, phrases)):
            for initial, second, rest in _compiled(phrase, joined=joined):
                groups[initial][second].append(rest)
    return groups


def _tree(groups: dict[str, dict[str, list[str]]]) -> str:
    return _either(
        initial + _either(second + _either(rests) for second, rests in seconds.items())
        for initial, seconds in groups.items()
    )


def _either(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"


def _compiled(phrase: str, *, joined: bool) -> list[tuple[str, str, str]]:
    """Return patterns for the first letter, the second and the rest, for each first word."""

    def word(text: str) -> str:
        return re.escape(text).replace(r"\*", r"\S*")

    first, *others = phrase.removeprefix("^").replace("…", " … ").split()
    space, gap = (" ?", r"\w{0,5}") if joined else (r"\W{1,3}", r"(?:\W{1,3}[\w']+){0,5}?")
    rest = "".join(
        gap if each == "…" else space + _either(map(word, each.split("/"))) for each in others
    )
    before = r"(?<![\w'].)(?<!\w .)" if phrase.startswith("^") else ""
    rest += "" if joined else r"(?!\w)"
    return [
        (r"\w" + before, r"\w*", word(each[1:]) + rest)
        if each[0] == "*"
        else (each[0] + before, word(each[1:2]), word(each[2:]) + rest)
        for each in first.split("/")
    ]
