"""Dialects and template tokens, compiled into the sets of markers that the readers look for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lenient_core.syntax import tokens
from lenient_core.syntax.attempts import SIGNS
from lenient_core.syntax.dialects import Dialect, Tags
from lenient_core.syntax.lexing.cursor import SPACE, Markers
from lenient_core.syntax.lexing.extent import Extents

SENTENCE_ENDS = ".!?:\n。！？：؟।"
_SENTENCE_START = rf"(?P<gap>{SPACE.pattern})(?=(?P<char>.?))"
_MARKDOWN_SIGNS = "{[`~>|/"
_CLOSER_END = re.compile(r"(?:eter)?>\Z")  # `</param` starts `</parameter>` and `</params>` alike


@dataclass(frozen=True)
class TagMarkers:
    """What to look for in the arguments of one tagged dialect."""

    tags: Tags
    key: re.Pattern[str]
    key_end: Markers
    bent: frozenset[str]  # how a value's closer starts, for when its end is misspelt
    in_value: Markers  # whatever may end a value
    structure: Markers  # whatever may follow one


class Grammar:
    def __init__(self, dialects: Sequence[Dialect]) -> None:
        self.dialects: dict[str, list[Dialect]] = {}  # by opener
        for dialect in dialects:
            for opener in _spellings(dialect.openers):
                self.dialects.setdefault(opener, []).append(dialect)
        self.closers = frozenset(_spellings(c for dialect in dialects for c in dialect.closers))
        self.endings = frozenset(tokens.ENDINGS) - self.closers
        self.finishers = self.closers | self.endings  # what shows that the model ended a call
        self.results = {s: end for key, end in tokens.RESULTS.items() for s in _spellings([key])}
        self._tagged: dict[int, TagMarkers] = {}
        self._compile_for_prose()
        self._compile_for_calls(dialects)

    def _compile_for_prose(self) -> None:
        """A marker that starts like a word counts only at the start of a sentence."""
        every = {*self.dialects, *self.finishers, *self.results, *tokens.OTHERS}
        words = {marker for marker in every if marker[0].isalpha() or marker[0] == "*"}
        self._signs = every - words
        self.anything = Markers(every)
        self.in_prose = Markers([*self._signs, *tokens.ANSWER_TAGS, *tokens.ANSWER_TAGS.values()])
        self.at_sentence_start = Markers(words - self.closers)
        signs = re.escape("".join({marker[0] for marker in self._signs}) + _MARKDOWN_SIGNS)
        # A sign, or the end of a sentence with what starts the next.
        self.stops = re.compile(f"[{signs}{SENTENCE_ENDS}](?:(?<=[{signs}])|{_SENTENCE_START})")
        # A chunk without these needs neither the scanner nor the search for an unread call.
        self.notable = re.compile(f"[{signs}{SENTENCE_ENDS}{SIGNS.pattern[1:-1]}]")

    def _compile_for_calls(self, dialects: Sequence[Dialect]) -> None:
        tagged = [(dialect, dialect.tags) for dialect in dialects if dialect.tags]
        self.naming_tags = {tags.openers[0]: dialect for dialect, tags in tagged if tags.padded}
        value_openers = {opener for _, tags in tagged for opener in tags.openers}
        value_closers = {closer for _, tags in tagged for closer in tags.closers}
        closing_tag = Markers(each for each in value_closers if each[0] == "<").pattern.pattern
        self.value_ends = re.compile(rf"(?:{closing_tag})(?=\s*(?:<|\Z))")  # with no words after it
        self.after_body = Markers([*self.finishers, *value_closers, "/>"])
        self.extents = Extents(_without_words([*self._signs, *value_closers, "```"]))
        irregular = {opener for each in dialects if each.reader for opener in each.openers}
        ends = [*self._signs - irregular, *value_openers, "{", "(", "/>", "```", *" \t\r\n\xa0"]
        self.head_ends = Markers(_without_words(ends))

    def tagged(self, dialect: Dialect) -> TagMarkers:
        """Compile a dialect's tags when it is first met: most replies use one, or none."""
        if id(dialect) not in self._tagged:
            assert dialect.tags
            tags, own = dialect.tags, _spellings([*dialect.markers, *dialect.tags.openers])
            of_calls = _without_words(self._signs & {*self.finishers, *self.dialects})
            bent = {_CLOSER_END.sub("", closer) for closer in tags.closers if closer[:2] == "</"}
            self._tagged[id(dialect)] = TagMarkers(
                tags,
                re.compile(tags.key),
                Markers([tags.key_end, *(("\r", "\n") if tags.padded else ())]),
                frozenset(bent),
                in_value=Markers([*own, *tags.closers, *bent, *of_calls]),
                structure=Markers([*own, *self._signs]),
            )
        return self._tagged[id(dialect)]


def _without_words(markers: Iterable[str]) -> list[str]:
    """Leave out the markers that may as well be part of a name or a value."""
    return [marker for marker in markers if not marker[0].isalpha() and marker[0] != ">"]


def _spellings(markers: Iterable[str]) -> list[str]:
    spelt = (marker.replace(" ", space) for marker in markers for space in " \xa0")
    return list(dict.fromkeys(spelt))
