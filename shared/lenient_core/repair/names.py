"""Finds the tool that a drifted name means, or none. A near name alone is never enough."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from lenient_core.repair import words

# Chosen by the sweep in benchmarks/names.py.
THRESHOLD = 0.7
LEAD = 0.03

_LONGEST_NAME = 300
_LEAKED = re.compile(
    r"""^(?:[\s\["'`*]|<[^<>]*>|to=|[Uu]se\s+(?:the\s+)?|functions[.:])*+"""
    r"""(?P<name>[^<\[\]"'`*(\n]*)[\s\]"'`*()]*(?:\Z|<|\[ARGS\]|\[CALL_ID\])"""
)
_NAMESPACE = re.compile(r"\.|:+|/|__")


class Match(NamedTuple):
    name: str
    kind: str  # the kind of repair


class _Name(NamedTuple):
    words: tuple[str, ...]
    namespace: int  # how many of the words are set off as a namespace
    squashed: str

    @classmethod
    def of(cls, name: str) -> "_Name":
        split = words.split(name)
        namespace = len(split) - len(words.split(_NAMESPACE.split(name)[-1]))
        return cls(split, namespace, words.squash(name))


class Resolver:
    def __init__(self, descriptions: Mapping[str, str], enums: Mapping[str, set[str]]) -> None:
        self._names = {name: _Name.of(name) for name in descriptions}
        self._enums = enums
        self._squashed = _index((parts.squashed, name) for name, parts in self._names.items())
        self._sorted = sorted(self._squashed)
        self._unqualified = _index(
            (tail, name) for name in descriptions for tail in _tails(name, _is_drastic)
        )
        self._described = _index((words.squash(text), name) for name, text in descriptions.items())
        self._vocabulary = {word for parts in self._names.values() for word in parts.words}

    def could_name(self, prefix: str) -> bool:
        squashed = prefix.casefold() if prefix.isalpha() else words.squash(prefix)
        index = bisect_left(self._sorted, squashed)
        return index < len(self._sorted) and self._sorted[index].startswith(squashed)

    def resolve(
        self,
        given: str,
        values: Collection[str] = (),
        *,
        threshold: float = THRESHOLD,
        lead: float = LEAD,
    ) -> Match | None:
        """Find the tool for a name that is not exact. `values` are the call's text arguments."""
        if len(given) > _LONGEST_NAME:
            return None
        name = clean(given)
        if name in self._names:
            return Match(name, "name_cleaned")
        parts = _Name.of(name)
        if not parts.words:
            return None
        tails = _tails(name, _is_weighty)  # preview.send_mail does not mean send_mail.
        qualified = [tool for tail in tails for tool in self._squashed.get(tail, ())]
        for found, kind in (
            (self._squashed.get(parts.squashed), "name_cleaned"),
            (qualified or self._unqualified.get(parts.squashed), "name_namespace"),
            (self._described.get(words.squash(given)), "name_description"),
        ):
            if found:
                return Match(found[0], kind) if len(found) == 1 else None
        scored = sorted(((_score(parts, p), n) for n, p in self._names.items()), reverse=True)
        (best, tool), (runner_up, _) = [*scored, (0.0, ""), (0.0, "")][:2]
        if best < threshold or best - runner_up < lead:
            return None
        explained = self._enums[tool] | {value.casefold() for value in values}
        wanted = self._names[tool]
        parts = parts._replace(words=tuple(self._respelt(w, parts, wanted) for w in parts.words))
        # A repeated word can be paired from either end: api.get_user_api has one "api" too many.
        if any(_means_the_same(parts, wanted, explained, order) for order in (-1, 1)):
            return Match(tool, "name_fuzzy")
        return None

    def nearest(self, given: str, count: int) -> list[str]:
        parts = _Name.of(clean(given))
        ranked = sorted(self._names, key=lambda name: (-_score(parts, self._names[name]), name))
        return sorted(ranked[:count])

    def best_score(self, given: str) -> tuple[float, str]:
        """The usual, unguarded rule, kept to be measured against."""
        return max((_score(_Name.of(given), parts), name) for name, parts in self._names.items())

    def _respelt(self, word: str, given: _Name, tool: _Name) -> str:
        """Return the tool's word that `word` is a typo or a plural of, or else `word`."""
        if word not in tool.words:
            for wanted in tool.words:
                if given.words.count(wanted) >= tool.words.count(wanted):
                    continue
                if words.is_plural_of(word, wanted):
                    if words.DESTROYING.isdisjoint(tool.words):
                        return wanted
                elif word not in self._vocabulary and words.is_typo(word, wanted):
                    return wanted
        return word


def clean(name: str) -> str:
    """Drop the tokens, brackets, escapes and call numbers that leak into names."""
    name = name[:_LONGEST_NAME].replace("\\", "")
    match = _LEAKED.match(name)
    return re.sub(r":\d+$", "", match["name"].strip()) if match else name


def _index(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for key, name in pairs:
        index.setdefault(key, []).append(name)
    index.pop("", None)
    return index


def _tails(name: str, has_meaning: Callable[[str], bool]) -> list[str]:
    """Return the name without each of its namespaces; a verb or a negation is not one."""
    parts = _NAMESPACE.split(name)
    return [
        words.squash(".".join(parts[start:]))
        for start in range(1, len(parts))
        if not any(has_meaning(part.casefold()) for part in parts[:start])
    ]


def _score(given: _Name, tool: _Name) -> float:
    """The best of containment, token subset, token overlap and edit ratio, from 0 to 1."""
    short, long = sorted((given.squashed, tool.squashed), key=len)
    ours, theirs = set(given.words), set(tool.words)
    overlap = len(ours & theirs) / max(len(ours | theirs), 1)
    return max(
        0.7 + 0.3 * len(short) / len(long) if short and short in long else 0,
        0.7 + 0.3 * overlap if ours and (ours <= theirs or theirs <= ours) else 0,
        overlap,
        fuzz.ratio(short, long) / 100,
    )


def _means_the_same(given: _Name, tool: _Name, explained: set[str], order: int) -> bool:
    """Whether every word that only one of the names has is filler or a namespace."""
    extra = _unmatched(given.words, tool.words, order)
    missing = _unmatched(tool.words, given.words, order)
    shared = [word for index, word in enumerate(given.words) if index not in extra]
    if not set(shared) - words.GRAMMAR or _turned_round(given, tool, shared, missing):
        return False
    extra = [i for i in extra if not _is_filler(given, i, extra, shared, added=True)]
    extra = [i for i in extra if given.words[i] not in explained or _is_weighty(given.words[i])]
    missing = [i for i in missing if not _is_filler(tool, i, missing, shared, added=False)]
    if extra:  # Only a namespace may be left, and only on one side.
        prefix = given.words[: extra[-1] + 1]
        named = extra[-1] < given.namespace or not any(map(words.is_english, prefix))
        return named and not missing and not tool.namespace and _is_namespace(prefix, shared)
    if missing:
        set_off = missing[-1] < tool.namespace
        says_what = bool({shared[0], shared[-1]} & words.VERBS)
        return (set_off or says_what) and _is_namespace(tool.words[: missing[-1] + 1], shared)
    return True


def _unmatched(these: Sequence[str], those: Sequence[str], order: int) -> list[int]:
    """Return the places in `these` that have no partner in `those`."""
    left, places = list(those), []
    for index in range(len(these))[::order]:
        if these[index] in left:
            left.remove(these[index])
        else:
            places.append(index)
    return sorted(places)


def _turned_round(given: _Name, tool: _Name, shared: Sequence[str], missing: Sequence[int]) -> bool:
    """Whether the order changes the meaning, as between usd_to_eur and eur_to_usd."""
    theirs = [word for index, word in enumerate(tool.words) if index not in missing]
    if (words.DIRECTED | words.DESTROYING).isdisjoint([*given.words, *tool.words]):
        return False
    return [w for w in shared if w not in words.VERBS] != [
        w for w in theirs if w not in words.VERBS
    ]


def _is_filler(
    name: _Name, index: int, unmatched: Sequence[int], shared: Sequence[str], *, added: bool
) -> bool:
    word, start = name.words[index], name.namespace if index >= name.namespace else 0
    leading = all(place in unmatched for place in range(start, index))
    trailing = all(place in unmatched for place in range(index, len(name.words)))
    verbs = words.VERBS.intersection(shared)
    if word in words.RUNNERS:
        return (leading or trailing) and (bool(verbs) or (added and len(shared) > 1))
    if word in words.READ_FILLER:
        return trailing and bool(verbs) and verbs <= words.READING and len(shared) > 1
    if word == "get":  # Reading a thing is harmless; a tool of unknown effect is not.
        return not added and leading and not verbs
    if trailing and word in words.SUFFIX_FILLER:
        return len(shared) > 1 or word == "tool" or not verbs - words.READING
    return word in words.GRAMMAR or (leading and word in words.PREFIX_FILLER)


def _is_namespace(prefix: Sequence[str], shared: Sequence[str]) -> bool:
    own = [word for word in prefix if word not in words.RUNNERS]
    return set(prefix).isdisjoint(shared) and not any(
        _is_weighty(word) or word.isdigit() or word.startswith(("un", "dis")) for word in own
    )


def _is_weighty(word: str) -> bool:
    return word in words.VERBS or word in words.QUALIFIERS


def _is_drastic(word: str) -> bool:
    return word in words.DESTROYING or word in words.QUALIFIERS or word == "undo"
