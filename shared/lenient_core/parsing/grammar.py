"""The tables of `formats/`, compiled into the sets of markers that the readers look for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lenient_core.parsing.dialects import Dialect, Tags
from lenient_core.parsing.formats.headers import HEADERS
from lenient_core.parsing.formats.table import DIALECTS
from lenient_core.parsing.formats.tokens import (
    ANSWER_TAGS,
    ENDINGS,
    FRAMING,
    OBSERVATION,
    REASONING,
    RESULTS,
)
from lenient_core.parsing.raw import Marking
from lenient_core.parsing.syntax.cursor import SPACE, Markers
from lenient_core.parsing.syntax.extent import Extents

SENTENCE_ENDS = ".!?:\n。！？：؟।"
_SENTENCE_START = rf"(?P<gap>{SPACE.pattern})(?=(?P<char>.?))"
_MARKDOWN_SIGNS = "{[`~>|/"


@dataclass(frozen=True)
class TagMarkers:
    """What to look for in the arguments of one tagged dialect."""

    tags: Tags
    key: re.Pattern[str]
    key_end: Markers
    in_value: Markers  # whatever may end a value
    structure: Markers  # whatever may follow one


class Grammar:
    def __init__(self, extra: Sequence[Dialect] = ()) -> None:
        dialects = (*extra, *DIALECTS)
        self.dialects: dict[str, list[Dialect]] = {}
        for dialect in dialects:
            for opener in _spellings(dialect.openers):
                self.dialects.setdefault(opener, []).append(dialect)
        self.closers = frozenset(_spellings(c for dialect in dialects for c in dialect.closers))
        self.endings = frozenset(ENDINGS) - self.closers
        self.finishers = self.closers | self.endings  # what shows that the model ended a call
        self.results = {spelt: RESULTS[key] for key in RESULTS for spelt in _spellings([key])}
        self.result_ends = {closer: Markers([closer]) for closer in RESULTS.values()}

        template = {*REASONING, *filter(None, REASONING.values()), *FRAMING, *HEADERS}
        every = {*self.dialects, *self.finishers, *self.results, *OBSERVATION, *template}
        words = {marker for marker in every if marker[0].isalpha() or marker[0] == "*"}
        self._signs = signs = every - words
        self.anything = Markers(every)
        self.in_prose = Markers([*signs, *ANSWER_TAGS, *ANSWER_TAGS.values()])
        self.at_sentence_start = Markers(words - self.closers)
        enveloping = (
            o for o, (d, *_) in self.dialects.items() if _takes_envelope(d) and o[0] != "`"
        )
        self.json_opener = re.compile(rf"({Markers(enveloping).pattern.pattern})\s*(?=[{{\[])")
        self.last_closer = re.compile(rf"\s*(?:{Markers(self.closers).pattern.pattern}\s*)?")
        starts = "".join({marker[0] for marker in signs})
        self.initials = frozenset(marker[0] for marker in words - self.closers)
        self.sign = re.compile(f"[{re.escape(starts + _MARKDOWN_SIGNS)}]")
        self.trigger = re.compile(f"[{re.escape(starts + _MARKDOWN_SIGNS + SENTENCE_ENDS)}]")
        # A sign, or the end of a sentence with what starts the next. A leading set is found fast.
        self.stops = re.compile(
            f"{self.trigger.pattern}(?:(?<={self.sign.pattern})|{_SENTENCE_START})"
        )

        self._tagged: dict[int, TagMarkers] = {}
        tagged = [(dialect, dialect.tags) for dialect in dialects if dialect.tags]
        self.naming_tags = {tags.openers[0]: dialect for dialect, tags in tagged if tags.padded}
        value_openers = {opener for _, tags in tagged for opener in tags.openers}
        value_closers = {closer for _, tags in tagged for closer in tags.closers}
        self.after_body = Markers([*self.finishers, *value_closers, "/>"])
        stops = (m for m in signs | value_closers | {"```"} if m[0] in starts + "`")
        self.extents = Extents(marker for marker in stops if marker[0] != ">")
        own_way = {opener for dialect in dialects if dialect.reader for opener in dialect.openers}
        ends = [*signs - own_way, *value_openers, "{", "(", "/>", "```", *" \t\r\n\xa0"]
        # A bare word ends a head only for the dialect that uses it: it may be part of a name.
        self.head_ends = Markers(end for end in ends if not end[0].isalpha() and end[0] != ">")

    def tagged(self, dialect: Dialect) -> TagMarkers:
        """Compile a dialect's tags when it is first met: most replies use one, or none."""
        if id(dialect) not in self._tagged:
            assert dialect.tags
            tags, own = dialect.tags, _spellings([*dialect.markers, *dialect.tags.openers])
            of_calls = self._signs & {*self.finishers, *self.dialects}
            self._tagged[id(dialect)] = TagMarkers(
                tags,
                re.compile(tags.key),
                Markers([tags.key_end]),
                in_value=Markers([*own, *tags.closers, *(m for m in of_calls if m[0] != ">")]),
                structure=Markers([*own, *self._signs]),
            )
        return self._tagged[id(dialect)]


def _takes_envelope(dialect: Dialect) -> bool:
    return dialect.marking >= Marking.MARKED and not dialect.reader


def _spellings(markers: Iterable[str]) -> list[str]:
    spelt = (marker.replace(" ", space) for marker in markers for space in " \xa0")
    return list(dict.fromkeys(spelt))


BUILT_IN = Grammar()
