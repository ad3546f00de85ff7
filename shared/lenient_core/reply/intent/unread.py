"""Watches for a call in a notation that we cannot read, such as `Tool: add` above `Input: a=1`.

The model is asked about it, and a result that the model wrote beside it is not shown.
"""

import re
from collections.abc import Sequence
from itertools import islice

from lenient_core.events import Event, Suspect, Text
from lenient_core.reply.intent import prose
from lenient_core.reply.intent.echoes import Source
from lenient_core.reply.intent.situation import Facts
from lenient_core.syntax import attempts
from lenient_core.syntax.attempts import REACH, SIGNS, UnreadCall
from lenient_core.syntax.raw import MAX_CALLS, Candidate, Marking, Place, Tools
from lenient_core.syntax.scanning.output import Output

# The whole reply is one call in a code span or quotation marks, a list in a Python fence, or YAML.
_ONLY_A_CALL = re.compile(
    r"""\s*+(?:```py\w*+\s++(?:#.*+\s++)*+\[(?s:[^`]*)\][\s`]*+|```ya?ml[^`]*+`*+\s*+"""
    r"""|[`'"]?\[*+[\w.]++\([^`\n]*\)\]*+[`'"]?\s*+)"""
)
_OPENS_A_LABEL = re.compile(r"\s*[<\[][^\W\d]")


class UnreadWatcher:
    """Holds the visible text back from the first possible attempt until the reply ends."""

    def __init__(self, output: Output, names: tuple[str, ...], tools: Tools) -> None:
        self.held_from: int | None = None
        self._output = output
        self._names = attempts.spellings_of(names)
        self._tools = tools
        self._search_from = 0  # No tool's name starts shortly before this offset.

    def shown(self, events: list[Event]) -> list[Event]:
        """Return those of the scanner's events that may be shown now."""
        new = ""
        for event in events:
            if type(event) is Text:
                new += event.text
        if self.held_from is None and SIGNS.search(new):
            self._watch(self._sent() - len(new))
        return events if self.held_from is None else [e for e in events if not isinstance(e, Text)]

    def hold(self) -> None:
        if self.held_from is None:
            self.held_from = self._sent()

    def release(self) -> list[Event]:
        text = self._output.text
        held = "" if self.held_from is None else text.tail(text.size - self.held_from)
        return [Text(held)] if held else []

    def find(
        self, text: str, candidates: Sequence[Candidate], facts: Facts
    ) -> tuple[Suspect | None, int | None]:
        """Return the first attempt in a finished reply, and where a result beside it starts."""
        if _ONLY_A_CALL.fullmatch(text) and all(each.ruled_out for each in candidates):
            only = next(attempts.find(text, self._names, self._tools, ()), None)
            if only and self._is_made(text, only, facts):
                return Suspect(only.name, text.strip(), "unclear"), None
            return None, None
        found = attempts.find(text, self._names, self._tools, self._output.quoted)
        for attempt in islice(found, MAX_CALLS):
            if not _was_read(text, attempt, candidates) and self._is_made(text, attempt, facts):
                result = attempts.result_after(text, attempt, self._tools.keys_of(attempt.name))
                if result is not None and _is_copied(text[result:], facts):
                    break
                written = text[attempt.start : result].strip()
                return Suspect(attempt.name, written, "unclear"), result
        return None, None

    def _watch(self, start: int) -> None:
        """Hold the text from `start` on if it completes an attempt."""
        text, quoted = self._output.text, self._output.quoted
        if len(quoted) % 2 and quoted[-1] <= start:
            return  # It is all inside a quotation that is still open.
        offset = max(start - 2 * REACH, 0)
        if not self._names.pattern.search(text.tail(text.size - max(offset, self._search_from))):
            self._search_from = start - self._names.longest
            return
        recent = text.tail(text.size - offset)
        if any(attempts.find(recent, self._names, self._tools, quoted, offset)):
            self.held_from = start

    def _is_made(self, text: str, attempt: UnreadCall, facts: Facts) -> bool:
        """Whether it is neither a draft, nor an example, nor an account of a call that has run."""
        announced = prose.announces(text[attempt.start : attempt.at])
        is_draft = attempt.at < self._output.answer_from
        if is_draft or not attempts.is_notation(text, attempt, announced=announced):
            return False
        near = Source(text[attempt.at : attempt.value + REACH])
        earlier = (each.args for each in facts.context.results if each.name == attempt.name)
        if attempt.name in facts.context.ran and any(map(near.has_values, earlier)):
            return False
        lead_in = text[max(attempt.start - 3 * REACH, 0) : attempt.start]
        return prose.before(lead_in) is prose.Stance.SILENT

    def _sent(self) -> int:
        output = self._output
        return output.text.size if output.held_from is None else output.held_from


def _was_read(text: str, attempt: UnreadCall, candidates: Sequence[Candidate]) -> bool:
    """Whether the scanner has read it as a candidate, so that the table has decided on it.

    A label in brackets is looked at again: it may be a misspelt marker, or have a result beside it.
    """
    for each in candidates:
        if each.start <= attempt.at < each.end:
            if each.place in (Place.INLINE, Place.QUOTED):
                is_open = _OPENS_A_LABEL.match(text, attempt.start, each.start) is not None
            else:
                is_label = each.calls[0].marking is Marking.LABEL and not each.ruled_out
                is_open = is_label and text.startswith(("<", "["), each.start)
            return not (each.calls[0].is_code or is_open)
    return False


def _is_copied(result: str, facts: Facts) -> bool:
    """Whether the data on the result's line is a tool's or the user's, and so is only quoted."""
    data = result.strip().partition("\n")[0].partition(":")[2]
    data = data[: max(map(data.rfind, "]}")) + 1] or data
    return any(source.is_quoted_in(data) for source in (facts.request, *facts.results))
