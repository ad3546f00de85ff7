"""The candidates of one reply, from when each is read until it is taken or left as text."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from lenient_core.events import Reason
from lenient_core.syntax.raw import LIMITS, MAX_CALLS, Candidate, Marking, Outlook, Place, RawCall
from lenient_core.syntax.readers.tagged import NO_CLEAR_END
from lenient_core.syntax.scanning.output import Output

Foresee = Callable[[Candidate], Outlook]

_MOST_NOTED = 512


class OverLimit(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Ledger:
    """Lists the candidates, and holds their text back until the intent table has decided."""

    def __init__(self, output: Output, foresee: Foresee) -> None:
        self.candidates: list[Candidate] = []
        self.drafts: list[RawCall] = []
        self._output = output
        self._foresee = foresee
        self._held: list[Candidate] = []  # those whose markup may yet be taken out of the text
        self._count = 0  # of the calls that may still run

    def add(self, calls: list[RawCall], written: str, place: Place) -> Candidate:
        output, at = self._output, self._output.text.size
        lead_in = output.prose()
        opens = not (lead_in.strip() or any(c.start < c.end for c in self.candidates[-1:]))
        candidate = Candidate(calls, place, lead_in, opens, at, at)
        candidate.outlook = self._foresee(candidate)
        if output.in_reasoning and candidate.ruled_out:
            self.drafts = self.drafts or calls
            output.show(written)
            return candidate
        if output.in_reasoning:
            candidate.lead_in, candidate.opens = "", True
            self._admit(calls)
            output.hide()
        else:
            self._show(candidate, written)
        if place not in (Place.INLINE, Place.QUOTED):
            output.start_prose()
        if not candidate.ruled_out or len(self.candidates) < _MOST_NOTED:
            self.candidates.append(candidate)
        return candidate

    def _show(self, candidate: Candidate, written: str) -> None:
        # A marked call is held in any case: it may yet prove to be a draft, which is not shown.
        if not candidate.ruled_out or (candidate.marked and candidate.place is Place.APART):
            self._admit(candidate.calls)
            self._held.append(candidate)
            self._output.hold()
        self._output.show(written)
        candidate.end = self._output.text.size

    def likely_calls(self) -> list[RawCall]:
        """Return the calls that will run, unless the rest of the reply takes them back."""
        return [call for each in self.candidates if not each.ruled_out for call in each.calls]

    def has_call(self) -> bool:
        """Whether a call has been made, as far as can be told yet."""
        return self._count > 0 and any(not each.ruled_out for each in self.candidates)

    def last_marking(self) -> Marking | None:
        return self.candidates[-1].calls[-1].marking if self.has_call() else None

    def may_illustrate(self) -> bool:
        """Whether the last call is an unmarked one that prose introduces."""
        return any(c.outlook is Outlook.PRESENTED and not c.marked for c in self.candidates[-1:])

    def shows_example(self) -> bool:
        """Whether the text ends with a call that is only mentioned."""
        return any(c.ruled_out and c.end == self._output.text.size for c in self.candidates[-1:])

    def note_result(self) -> None:
        if self.candidates:
            self.candidates[-1].answered = True

    def make_drafts(self) -> None:
        """The template had opened the reasoning, so the calls so far were only drafts."""
        held = [call for candidate in self._held for call in candidate.calls]
        self.drafts = self.drafts or self.likely_calls() or held
        self.settle(self._held)
        self.candidates, self._count = [], 0
        self._output.start_prose()
        self._output.answer_from = self._output.text.size

    def reject_cut_value(self, value_ends: re.Pattern[str]) -> None:
        """Reject a call if a stray `</parameter>` after it shows that it was ended too early.

        A value held the call's own closers, so what seemed to follow was the rest of that value.
        """
        tagged = (c for c in self._held if any(value_ends.search(call.raw) for call in c.calls))
        if not (first := next(tagged, None)):
            return
        text, index = str(self._output.text), self.candidates.index(first)
        between, position = [], first.start
        for each in self.candidates[index:]:
            for call in each.calls:
                if (start := text.find(call.raw, position, each.end)) >= 0:
                    between.append(text[position:start])
                    position = start + len(call.raw)
        rest = "".join(between) + text[position:]
        left = value_ends.findall(rest)
        if left and len(left) > rest.count(left[-1].replace("/", "").rstrip(">")):
            failed = replace(first.calls[0], problem="syntax", detail=NO_CLEAR_END)
            first.calls, first.end = [failed], len(text)
            del self.candidates[index + 1 :]

    def refuse(self, reason: Reason) -> None:
        """Put one failed call in place of all, since the reply has gone past a limit."""
        self.settle(self._held)
        self._output.hide()
        failed = RawCall(None, None, "", "", problem=reason, detail=LIMITS[reason])
        at = self._output.text.size
        self.candidates = [Candidate([failed], Place.APART, "", True, at, at)]

    def settle(self, markup: Iterable[Candidate]) -> None:
        """Release the held text, leaving out the markup of these candidates."""
        self._output.settle([(each.start, each.end) for each in markup if each.start < each.end])
        self._held = []

    def _admit(self, calls: list[RawCall]) -> None:
        self._count += len(calls)
        if calls[-1].problem == "too_deep":
            raise OverLimit("too_deep")
        if self._count > MAX_CALLS:
            raise OverLimit("too_many_calls")
