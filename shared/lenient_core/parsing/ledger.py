"""The candidates of one reply, from when each is read until it is taken or left as text."""

import re

from lenient_core.events import Reason, Suspect
from lenient_core.parsing.intent import Candidate, Conversation, Place, is_plainly_made, judge
from lenient_core.parsing.output import Output
from lenient_core.parsing.raw import LIMITS, MAX_CALLS, Marking, RawCall, Tools

_MARKER_LIKE = re.compile(
    r"""<+[|｜]?[^\W\d][^<>\n]*>|\[+[A-Z_]{3,}|\{\s*["']\w+["']\s*:|\w+ ?[:.]"""
)
_WORD = re.compile(r"\w[\w.-]*\w|\w")
_SUSPECT_WINDOW, _MOST_NOTED = 120, 512


class OverLimit(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Ledger:
    def __init__(self, output: Output, tools: Tools, conversation: Conversation) -> None:
        self.calls: list[RawCall] = []
        self.drafts: list[RawCall] = []
        self.suspects: list[Suspect] = []
        self.open: list[Candidate] = []  # those that have no verdict yet
        self._output = output
        self._tools = tools
        self._conversation = conversation
        self._count = 0  # of the calls that may still run
        self._oddities: list[int] = []

    def add(self, calls: list[RawCall], written: str, place: Place) -> Candidate | None:
        """Enter a candidate. If what follows cannot matter, settle it at once and return None."""
        output, conversation = self._output, self._conversation
        lead_in = output.prose()
        opens = not (self.open or lead_in.strip())
        candidate = Candidate(calls, lead_in, place, opens)
        if output.in_reasoning and candidate.is_dismissed:
            self.drafts = self.drafts or calls
            output.show(written)
            return None
        sure = opens and candidate.marked and place is Place.APART
        if output.in_reasoning or (sure and not any(map(conversation.user_wrote, calls))):
            self._take(calls)
            return None
        # Marked calls are held in any case: they may yet prove to be drafts, which are not shown.
        if place is not Place.EMBEDDED and (candidate.marked or not candidate.is_dismissed):
            self._admit(calls)
            output.hold()
        elif len(self.open) > _MOST_NOTED:
            output.show(written)
            return candidate
        candidate.start = output.text.size
        output.show(written)
        candidate.end = output.text.size
        if place is not Place.EMBEDDED:
            output.start_lead()
        self.open.append(candidate)
        return candidate

    def take_last(self, calls: list[RawCall]) -> bool:
        """Take marked calls that end the reply, if there is nothing about them to weigh."""
        output = self._output
        if self.open or output.in_reasoning:
            return False
        if not is_plainly_made(calls, output.prose(), self._conversation):
            return False
        self._take(calls)
        return True

    def likely_calls(self) -> list[RawCall]:
        """Return the calls that have been taken, and those that only their sequel can stop."""
        return self.calls + [c for each in self.open if not each.is_dismissed for c in each.calls]

    def has_call(self) -> bool:
        """Whether a call has been made, as far as can be told yet."""
        return bool(self.calls) or bool(self.open and not self.open[-1].is_dismissed)

    def last_marking(self) -> Marking | None:
        calls = self.open[-1].calls if self.open else self.calls
        return calls[-1].marking if self.has_call() else None

    def shows_example(self) -> bool:
        """Whether the text ends with a call that is only mentioned."""
        last = self.open[-1] if self.open else None
        return bool(last and last.is_dismissed and last.end == self._output.text.size)

    def note_result(self) -> None:
        if self.open:
            self.open[-1].answered = True

    def note_oddity(self) -> None:
        """Remember where something stands that looks like markup and matches no dialect."""
        if not self._output.in_reasoning and len(self._oddities) < _MOST_NOTED:
            self._oddities.append(self._output.text.size + len(self._output.waiting))

    def make_drafts(self) -> None:
        """The template had opened the reasoning, so the calls so far were only drafts."""
        held = self._held()
        calls = self.calls + [call for candidate in held for call in candidate.calls]
        self.drafts, self.calls, self._count = self.drafts or calls, [], 0
        self._settle(held)
        self._output.start_lead()
        self._output.answer_from = self._output.text.size

    def refuse(self, reason: Reason) -> None:
        self._settle(self._held())
        self._output.hide()
        self.calls = [RawCall(None, None, "", "", problem=reason, detail=LIMITS[reason])]

    def close(self) -> None:
        """Judge what is still open, now that the reply has ended."""
        output = self._output
        if self._oddities:
            self.suspects += self._unknown_formats()
        if self.open:
            judge(self.open, str(output.text), self._conversation, self._tools)
            made = []
            for candidate in self.open:
                if candidate.doubt:
                    known = (
                        c for c in candidate.calls if not c.is_code and self._tools.resolves(c)
                    )
                    self.suspects += [Suspect(c.name or "", c.raw, candidate.doubt) for c in known]
                else:
                    made.append(candidate)
                    self.calls += candidate.calls
            self._settle(made)
        output.release()

    def _held(self) -> list[Candidate]:
        start = self._output.held_from
        if start is None:
            return []
        return [
            candidate
            for candidate in self.open
            if candidate.start >= start and candidate.place is not Place.EMBEDDED
        ]

    def _settle(self, markup: list[Candidate]) -> None:
        self._output.settle([(candidate.start, candidate.end) for candidate in markup])
        self.open, self._oddities = [], []

    def _take(self, calls: list[RawCall]) -> None:
        self._admit(calls)
        self.calls += calls
        self._output.hide()
        self._output.start_lead()

    def _admit(self, calls: list[RawCall]) -> None:
        self._count += len(calls)
        if calls[-1].problem == "too_deep":
            raise OverLimit("too_deep")
        if self._count > MAX_CALLS:
            raise OverLimit("too_many_calls")

    def _unknown_formats(self) -> list[Suspect]:
        """Return the marker-like text that matched no dialect, yet names a bound tool."""
        suspects, covered, text = [], 0, str(self._output.text)
        for start in self._oddities:
            end = min([start + _SUSPECT_WINDOW, *(c.start for c in self.open if c.start >= start)])
            window = text[start:end]
            if start >= covered and _MARKER_LIKE.match(window):
                for name in filter(self._tools.__contains__, _WORD.findall(window)):
                    suspects.append(Suspect(name, window, "unknown_format"))
                    covered = end
                    break
        return suspects
