"""Finds the tool that a drifted name means, or none. A near name alone is never enough."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import fuzz

from lenient_core.language import words
from lenient_core.syntax.raw import MAX_NAME_SIZE

# Chosen by the sweep in benchmarks/names.py.
THRESHOLD = 0.7
MARGIN = 0.03

_LEAKED = re.compile(
    r"""^(?:[\s\["'`*]|<[^<>]*>|to=|[Uu]se\s+(?:the\s+)?|functions[.:])*+"""
    r"""(?P<name>[^<\[\]"'`*(\n]*)[\s\]"'`*()]*(?:\Z|<|\[ARGS\]|\[CALL_ID\])"""
)
_GLUED = re.compile(r"(?:commentary)?(?:json)?$")
_CLASS = re.compile(r"[A-Z][a-z]+_[a-z]")  # Toolboxes name their tools Class_method.
_SIGNS = re.compile(r"^[!~]|\w[+#]+$")  # !allow is not allow, and build_c++ is not build_c.
_NAMESPACE = re.compile(r"\.|:+|/|__")
# Words that change what a name means, and so are never skipped as a namespace.
_WEIGHTY = words.VERBS | words.QUALIFIERS | words.ENVIRONMENTS
_DRASTIC = words.DESTROYING | words.QUALIFIERS | {"undo"}


class Match(NamedTuple):
    name: str
    kind: str  # the kind of repair


class Name(NamedTuple):
    words: tuple[str, ...]
    namespace: int  # how many of the words are set off as a namespace
    squashed: str

    @classmethod
    def of(cls, name: str) -> "Name":
        split = words.split(name)
        namespace = len(split) - len(words.split(_NAMESPACE.split(name)[-1]))
        return cls(split, namespace, words.squash(name))


class Resolver:
    def __init__(self, descriptions: Mapping[str, str], reading: Collection[str]) -> None:
        self.names = {name: Name.of(name) for name in descriptions}
        self._descriptions = descriptions
        self._reading = reading  # the tools that only read
        self._squashed = _index((parts.squashed, name) for name, parts in self.names.items())
        self._unqualified = _index((tail, name) for name in descriptions for tail in _tails(name))
        self._sorted = sorted({*self._squashed, *self._unqualified})
        self._described = _index((words.squash(text), name) for name, text in descriptions.items())
        self._vocabulary = {word for parts in self.names.values() for word in parts.words}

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
        margin: float = MARGIN,
    ) -> Match | None:
        """Find the tool for a name that is not exact. `values` are the call's text arguments."""
        if len(given) > MAX_NAME_SIZE:
            return None
        name = clean(given)
        if name in self.names:
            return Match(name, "name_cleaned")
        parts = Name.of(name)
        if not parts.words or _SIGNS.search(name):
            return None
        for found, kind in (
            (self._squashed.get(parts.squashed) or self._unglued(name, given), "name_cleaned"),
            (self._qualified(name) or self._unqualified.get(parts.squashed), "name_namespace"),
            (self._described.get(words.squash(given)), "name_description"),
        ):
            if found:
                return Match(found[0], kind) if len(found) == 1 else None
        return self._similar(parts, values, threshold, margin)

    def _similar(
        self, parts: Name, values: Collection[str], threshold: float, margin: float
    ) -> Match | None:
        scored = sorted(((score(parts, p), n) for n, p in self.names.items()), reverse=True)
        (best, tool), (runner_up, _) = [*scored, (0.0, ""), (0.0, "")][:2]
        if best < threshold or best - runner_up < margin:
            return None
        explained = {value.casefold() for value in values} - _WEIGHTY
        parts = parts._replace(words=tuple(self._respelt(w, parts, tool) for w in parts.words))
        # A repeated word can be paired from either end: api.get_user_api has one "api" too many.
        if any(self._means_the_same(parts, tool, explained, order) for order in (-1, 1)):
            return Match(tool, "name_fuzzy")
        return None

    def nearest(self, given: str, count: int) -> list[str]:
        parts = Name.of(clean(given))
        ranked = sorted(self.names, key=lambda name: (-score(parts, self.names[name]), name))
        return sorted(ranked[:count])

    def _qualified(self, name: str) -> list[str]:
        """Return the tools that `name` is, behind a namespace that says nothing new."""
        pieces = _NAMESPACE.split(name)
        return [
            tool
            for start in range(1, len(pieces))
            for tool in self._squashed.get(words.squash(".".join(pieces[start:])), ())
            if self._adds_nothing(pieces[:start], tool)
        ]

    def _adds_nothing(self, namespaces: Sequence[str], tool: str) -> bool:
        """Whether each namespace is a transport's, or the tool's own. `staging.` is neither."""
        own = self.names[tool].words
        described = words.split(self._descriptions[tool])
        only_reads = _only_reads(own)
        for before, namespace in pairwise(["", *namespaces]):
            for word in words.split(namespace):
                is_own = any(word == each or words.is_plural_of(word, each) for each in own)
                if is_own or word in words.TRANSPORTS:
                    continue
                if word in _WEIGHTY or word.isdigit():
                    return False
                is_server = before.casefold() == "mcp"  # Clients write mcp__server__tool.
                is_subject = word in described and (only_reads or not words.is_english(word))
                if not (is_server or is_subject):
                    return False
        return True

    def _unglued(self, name: str, given: str) -> list[str]:
        """Return the tool in `get_timejson`, where Harmony's header lost a token."""
        tool = _GLUED.sub("", name)
        sure = tool in self.names and (
            "functions." in given or words.is_english(self.names[tool].words[-1])
        )
        return [tool] if sure else []

    def _means_the_same(self, given: Name, name: str, explained: set[str], order: int) -> bool:
        """Whether every word that only one of the names has is filler or a namespace."""
        tool = self.names[name]
        extra = _unmatched(given.words, tool.words, order)
        missing = _unmatched(tool.words, given.words, order)
        shared = [word for index, word in enumerate(given.words) if index not in extra]
        if not set(shared) - words.GRAMMAR or _turned_round(given, tool, shared, missing):
            return False
        extra = [i for i in extra if not _is_filler(given, i, extra, shared, added=True)]
        extra = [i for i in extra if given.words[i] not in explained]
        missing = [i for i in missing if not _is_filler(tool, i, missing, shared, added=False)]
        if extra:  # Only a namespace may be left, and only on one side.
            prefix = given.words[: extra[-1] + 1]
            alone = not (missing or tool.namespace) and set(prefix).isdisjoint(shared)
            return alone and _is_set_off(prefix, given) and self._adds_nothing(prefix, name)
        return not missing or _may_be_left_out(tool.words[: missing[-1] + 1], name, shared)

    def _respelt(self, word: str, given: Name, name: str) -> str:
        """Return the tool's word that `word` is a typo or a plural of, or else `word`."""
        tool = self.names[name]
        for wanted in () if word in tool.words else tool.words:
            if given.words.count(wanted) >= tool.words.count(wanted):
                continue
            if words.is_plural_of(word, wanted):
                if name in self._reading:  # `stop_containers` does more than stop one.
                    return wanted
            elif word not in self._vocabulary and words.is_typo(word, wanted):
                return wanted
        return word


def clean(name: str) -> str:
    """Drop the tokens, brackets, escapes and call numbers that leak into names."""
    name = name[:MAX_NAME_SIZE].replace("\\", "")
    match = _LEAKED.match(name)
    return re.sub(r":\d+$", "", match["name"].strip()) if match else name


def _index(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for key, name in pairs:
        index.setdefault(key, []).append(name)
    index.pop("", None)
    return index


def _tails(name: str) -> list[str]:
    """Return the name without each of its namespaces; a verb or a negation is not one."""
    parts = _NAMESPACE.split(name)
    return [
        words.squash(".".join(parts[start:]))
        for start in range(1, len(parts))
        if _DRASTIC.isdisjoint(part.casefold() for part in parts[:start])
    ]


def score(given: Name, tool: Name) -> float:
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


def _unmatched(these: Sequence[str], those: Sequence[str], order: int) -> list[int]:
    """Return the places in `these` that have no partner in `those`."""
    left, places = list(those), []
    for index in range(len(these))[::order]:
        if these[index] in left:
            left.remove(these[index])
        else:
            places.append(index)
    return sorted(places)


def _is_set_off(prefix: Sequence[str], given: Name) -> bool:
    """Whether the words that a model put in front are written as a namespace, or are a brand."""
    is_brand = not any(word in words.PREFIX_FILLER or words.is_english(word) for word in prefix)
    return len(prefix) <= given.namespace or prefix[0] == "mcp" or is_brand


def _may_be_left_out(prefix: Sequence[str], name: str, shared: Sequence[str]) -> bool:
    """Whether the words in front of a tool's name are only its namespace."""
    is_class = len(shared) > 1 and len(prefix) == 1 and bool(_CLASS.match(name))
    set_off = len(prefix) <= Name.of(name).namespace or is_class
    says_what = bool({shared[0], shared[-1]} & words.VERBS)
    if words.DESTROYING.intersection(shared):  # In issue_comment_delete, "issue" is a noun.
        says_what &= prefix[0] == "mcp" or not any(map(words.is_english, prefix))
    return (set_off or says_what) and _is_namespace(prefix, shared)


def _turned_round(given: Name, tool: Name, shared: Sequence[str], missing: Sequence[int]) -> bool:
    """Whether the order changes the meaning, as between usd_to_eur and eur_to_usd."""
    theirs = [word for index, word in enumerate(tool.words) if index not in missing]
    if list(shared) == theirs:
        return False
    if shared[-1] in words.PREPOSITIONS and _is_rotation(shared, theirs, tool.namespace):
        return theirs[-1] in words.PREPOSITIONS  # In user_send_to, only "user" can follow "to".
    is_directed = (words.DIRECTED | words.DESTROYING).intersection([*given.words, *tool.words])
    may_differ = not is_directed and _is_rotation(shared, theirs, tool.namespace)
    if _nouns(shared) != _nouns(theirs) and not may_differ:
        return True  # add_user_group and add_group_user
    first = next((w for w in given.words[given.namespace :] if w in shared), shared[0])
    its = next((w for w in tool.words[tool.namespace :] if w in shared), theirs[0])
    return first != its and not _has_one_verb(first, its, shared)


def _nouns(name: Sequence[str]) -> list[str]:
    return [word for word in name if word not in words.VERBS and word not in words.MOVING]


def _is_rotation(ours: Sequence[str], theirs: Sequence[str], namespace: int) -> bool:
    """Whether only the first or the last word has gone to the other end."""
    return any(
        list(ours) == [*theirs[:start], *theirs[start:][by:], *theirs[start:][:by]]
        for start in (0, namespace)
        for by in (1, -1)
    )


def _has_one_verb(first: str, other_first: str, shared: Sequence[str]) -> bool:
    """Whether two names with different first words have one verb: user_get and get_user."""
    plain_verbs = (words.VERBS - words.NOUNS).intersection(shared)
    if plain_verbs or not (words.can_be_verb(first) and words.can_be_verb(other_first)):
        return len(plain_verbs & {first, other_first}) < 2
    return _only_reads(shared)


def _only_reads(name: Sequence[str]) -> bool:
    verbs = words.VERBS.intersection(name)
    return bool(verbs) and verbs <= words.READING


def _is_filler(
    name: Name, index: int, unmatched: Sequence[int], shared: Sequence[str], *, added: bool
) -> bool:
    """Whether a word adds nothing. Its place matters, since `run` or `agent` may be a noun."""
    word, start = name.words[index], name.namespace if index >= name.namespace else 0
    leading = all(place in unmatched for place in range(start, index))
    trailing = all(place in unmatched for place in range(index, len(name.words)))
    if word in words.GRAMMAR:
        if word == "my":
            return not added or words.VERBS.intersection(shared) <= words.READING
        return not (trailing and word == "a")
    if trailing:
        return _is_filler_after(word, shared)
    following = name.words[index + 1 : index + 2]
    set_off = index < name.namespace or bool(words.VERBS.intersection(following, shared))
    return leading and _is_filler_before(word, shared, set_off=set_off, added=added)


def _is_filler_before(word: str, shared: Sequence[str], *, set_off: bool, added: bool) -> bool:
    """`set_off` says that a namespace or the verb follows, unlike `call` in call_log_get."""
    verbs = words.VERBS.intersection(shared)
    destroys = not verbs.isdisjoint(words.DESTROYING)
    if word == "get":  # Reading a thing is harmless; a tool of unknown effect is not.
        return not added and not verbs
    if destroys and len(shared) == 1:  # A verb alone has no other object: run_delete.
        return False
    if word in words.RUNNERS:
        return set_off or (added and len(shared) > 1 and shared[-1] not in verbs - words.NOUNS)
    if word in words.ATTRIBUTES:
        return set_off or verbs <= words.READING
    return word in words.PREFIX_FILLER and (set_off or not destroys)


def _is_filler_after(word: str, shared: Sequence[str]) -> bool:
    verbs = words.VERBS.intersection(shared)
    if word in words.READ_FILLER:
        return _only_reads(shared) and len(shared) > 1
    if word not in words.SUFFIX_FILLER:
        return False
    if len(shared) > 1 and shared[-1] in verbs - words.NOUNS:
        return True  # The verb has closed the name.
    if word == "tool":
        return verbs.isdisjoint(words.DESTROYING)
    return verbs.isdisjoint(words.MANAGING) and (len(shared) > 1 or verbs <= words.READING)


def _is_namespace(prefix: Sequence[str], shared: Sequence[str]) -> bool:
    own = [word for word in prefix if word not in words.RUNNERS]
    return set(prefix).isdisjoint(shared) and not any(
        word in _WEIGHTY or word.isdigit() or word.startswith(("un", "dis")) for word in own
    )
