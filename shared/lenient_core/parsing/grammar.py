"""The dialect table, compiled into the sets of markers that the readers look for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lenient_core.parsing.cursor import Markers
from lenient_core.parsing.dialects import (
    DIALECTS,
    FRAMING,
    OBSERVATION,
    REACT,
    REASONING,
    RESULTS,
    Dialect,
    Tags,
)
from lenient_core.parsing.extent import Extents
from lenient_core.parsing.harmony import HEADERS

SENTENCE_ENDS = ".!?:\n。！？：؟।"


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
        self.results = {spelt: RESULTS[key] for key in RESULTS for spelt in _spellings([key])}
        self.result_ends = {closer: Markers([closer]) for closer in RESULTS.values()}

        others = (*self.results, *REASONING, *REASONING.values(), *FRAMING, *HEADERS)
        every = {*self.dialects, *self.closers, *others}
        words = {marker for marker in every if marker[0].isalpha()}
        signs = every - words
        self.anything = Markers([*every, *REACT.openers, *OBSERVATION])
        self.in_prose = Markers(signs)
        self.at_sentence_start = Markers([*words - self.closers, *REACT.openers, *OBSERVATION])
        starts = "".join({marker[0] for marker in signs})
        self.initials = frozenset(m[0] for m in (*every, *REACT.openers, *OBSERVATION))
        self.sign = re.compile(f"[{re.escape(starts + '{[`~')}]")
        self.trigger = re.compile(f"[{re.escape(starts + '{[`~' + SENTENCE_ENDS)}]")

        tagged = [dialect for dialect in dialects if dialect.tags]
        self.tagged = {d.tags: self._tag_markers(d, d.tags, signs) for d in tagged if d.tags}
        value_openers = {opener for tags in self.tagged for opener in tags.openers}
        value_closers = {closer for tags in self.tagged for closer in tags.closers}
        self.after_body = Markers([*self.closers, *value_closers, "/>"])
        self.extents = Extents(m for m in signs | value_closers | {"```"} if m[0] in starts + "`")
        ends = [*signs - set(HEADERS), *value_openers, "{", "(", "/>", "```", *" \t\r\n\xa0"]
        # A bare word ends a head only for the dialect that uses it: it may be part of a name.
        self.head_ends = Markers(end for end in ends if not end[0].isalpha())

    def _tag_markers(self, dialect: Dialect, tags: Tags, signs: set[str]) -> TagMarkers:
        own = _spellings([*dialect.markers, *tags.openers])
        return TagMarkers(
            tags,
            re.compile(tags.key),
            Markers([tags.key_end]),
            in_value=Markers([*own, *tags.closers, *signs & {*self.closers, *self.dialects}]),
            structure=Markers([*own, *signs]),
        )


def _spellings(markers: Iterable[str]) -> list[str]:
    spelt = (marker.replace(" ", space) for marker in markers for space in " \xa0")
    return list(dict.fromkeys(spelt))


BUILT_IN = Grammar()
