"""Was a call made? A candidate runs on positive evidence; otherwise it stays visible text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

from lenient_core.events import Suspicion
from lenient_core.parsing import cues
from lenient_core.parsing.cues import Stance
from lenient_core.parsing.echoes import Source
from lenient_core.parsing.output import LEAD
from lenient_core.parsing.quotation import is_embedded
from lenient_core.parsing.raw import Marking, RawCall, Tools

_JOINT = 40  # the most characters in words such as "And then:"
_NAME = re.compile(
    r"""(\w++(?:[.-]\w++)*+)(?P<called>\(|["'],\s*["'](?:arg|param)|>?\s*<(?:arg|param))?"""
)
_DISMISSALS: dict[Stance, Suspicion] = {
    Stance.ASKS: "awaits_consent",
    Stance.DISOWNS: "mentioned",
    Stance.QUOTES: "mentioned",
    Stance.RECALLS: "recap",
}


class Place(Enum):
    APART = "on its own"
    FENCED = "alone in a code fence"
    EMBEDDED = "inside a sentence, an expression or other code"
    ADJOINING = "right below a quotation or data, of which it may be a part"


@dataclass(slots=True)
class Candidate:
    """Calls that stand side by side in a reply, and so are made or mentioned together."""

    calls: list[RawCall]
    lead_in: str  # the prose before it
    place: Place
    opens: bool  # nothing stands before it
    start: int = 0  # where it is in the visible text
    end: int = 0
    answered: bool = False  # a fabricated result follows, so what comes later is not about it
    doubt: Suspicion | None = None
    _stance: Stance | None = None

    @property
    def stance(self) -> Stance:
        if self._stance is None:
            # A template sets a call's token right after the prose, whatever that ends with.
            glued = self.calls[0].marking is Marking.TOKEN and not self.lead_in[-1:].isspace()
            self._stance = cues.of_lead_in(self.lead_in, glued=glued)
            labelled = self.calls[0].marking is Marking.LABEL
            if self._stance is Stance.HEDGES and labelled and cues.is_thought(self.lead_in):
                self._stance = Stance.ANNOUNCES
        return self._stance

    @property
    def marked(self) -> bool:
        """Whether it has markup that only calls use, and no fence to quote that markup."""
        return self.calls[0].marking >= Marking.MARKED and self.place is not Place.FENCED

    @property
    def is_dismissed(self) -> bool:
        """Whether it is text whatever follows."""
        return self.place is Place.EMBEDDED or self.stance in _DISMISSALS


@dataclass(frozen=True, slots=True)
class Conversation:
    """What came before the reply."""

    ran: frozenset[str] = frozenset()  # the tools that have run since the user last spoke
    user_message: Source | None = None
    results: Sequence[Source] = ()

    def user_wrote(self, call: RawCall) -> bool:
        return bool(self.user_message and self.user_message.holds(call.name or "", call.args))

    def result_holds(self, call: RawCall) -> bool:
        return any(result.holds(call.name or "", call.args) for result in self.results)


def is_plainly_made(calls: list[RawCall], lead_in: str, conversation: Conversation) -> bool:
    """Whether marked calls that end a reply give `judge` no cause for doubt."""
    if "(" in lead_in or "{" in lead_in or "<" in lead_in:  # It may quote another call.
        return False
    if is_embedded(lead_in[-LEAD:]) or not cues.is_plain(lead_in):
        return False
    return not (conversation.user_message and any(map(conversation.user_wrote, calls)))


def judge(
    candidates: Sequence[Candidate], text: str, conversation: Conversation, tools: Tools
) -> None:
    """Give a doubt to each candidate that must not run. `text` is the reply, candidates and all."""
    batches = _batches(candidates, text)
    seen = conversation.ran.union(call.name or "" for each in candidates for call in each.calls)
    carried = False  # an announcement holds for the calls that a few words join to it
    for batch in batches:
        first = batch.candidates[0]
        announced = first.stance is Stance.ANNOUNCES or (carried and len(first.lead_in) < _JOINT)
        doubt = _doubt(batch, announced, conversation)
        if (
            not doubt
            and any(map(tools.may_act, batch.calls))
            and (_is_exhibit(batch, announced, conversation) or _skips_a_step(first, seen, tools))
        ):
            doubt = "unclear"
        carried = not doubt and (announced or first.opens)
        for candidate in batch.candidates:
            candidate.doubt = doubt
    if len(batches) > 1:
        _all_or_none(candidates)


class _Batch(NamedTuple):
    candidates: list[Candidate]
    sequel: str  # the prose after it, without the sentence that leads in to the next
    ends_reply: bool

    @property
    def calls(self) -> list[RawCall]:
        return [call for candidate in self.candidates for call in candidate.calls]


def _batches(candidates: Sequence[Candidate], text: str) -> list[_Batch]:
    """Join the candidates that no words part."""
    batches, joined = [], [candidates[0]]
    for this, following in pairwise(candidates):
        between = text[this.end : following.start]
        alike = (this.place is Place.EMBEDDED) == (following.place is Place.EMBEDDED)
        if cues.has_letters(between) or not alike:
            sequel = "" if this.answered else cues.without_last_sentence(between)
            batches.append(_Batch(joined, sequel, this.answered))
            joined = []
        joined.append(following)
    sequel = "" if joined[-1].answered else text[joined[-1].end :]
    ends_reply = not (sequel and cues.has_letters(sequel))
    return [*batches, _Batch(joined, "" if ends_reply else sequel, ends_reply)]


def _doubt(batch: _Batch, announced: bool, conversation: Conversation) -> Suspicion | None:
    first, sequel, calls = batch.candidates[0], batch.sequel, batch.calls
    before, after = first.stance, cues.of_sequel(sequel) if sequel else Stance.SILENT
    if before in _DISMISSALS:
        relayed = before is Stance.QUOTES and first.marked and first.place is Place.APART
        if relayed and batch.ends_reply and all(map(conversation.result_holds, calls)):
            return None  # As an echo it is rejected, and the model is told why.
        offered = before is Stance.DISOWNS and (after is Stance.ASKS or cues.asks_something(sequel))
        return "awaits_consent" if offered else _DISMISSALS[before]
    if first.place is Place.EMBEDDED:
        return "unclear" if announced and after not in _DISMISSALS else "mentioned"
    if not (first.opens and batch.ends_reply) and any(map(conversation.user_wrote, calls)):
        return _DISMISSALS.get(after, "unclear")
    if first.opens:
        return _of_opening(first, sequel, after)
    if after in _DISMISSALS:
        return _DISMISSALS[after]
    if Stance.HEDGES in (before, after):
        asked = cues.asks_something(first.lead_in.rstrip()[-1:] + sequel)
        return "awaits_consent" if asked and not first.marked else "unclear"
    if first.place is Place.ADJOINING:
        return "unclear"
    if announced or after is Stance.ANNOUNCES:
        return None
    if first.marked:
        exhibited = sequel and cues.points(first.lead_in) and cues.hedges(sequel)
        return "unclear" if exhibited else None
    if any(call.name in conversation.ran for call in calls):
        return "unclear" if batch.ends_reply else "recap"
    return None if batch.ends_reply else "unclear"


def _of_opening(first: Candidate, sequel: str, after: Stance) -> Suspicion | None:
    """A reply that opens with a call makes it, unless what follows is more than narration."""
    if first.marked or not cues.has_letters(sequel) or after is Stance.ANNOUNCES:
        return None
    if after in _DISMISSALS:
        return _DISMISSALS[after]
    quotes_markup = first.calls[0].marking >= Marking.MARKED
    is_subject = sequel.lstrip()[0].islower()
    return "unclear" if quotes_markup or is_subject or after is Stance.HEDGES else None


def _is_exhibit(batch: _Batch, announced: bool, conversation: Conversation) -> bool:
    """Whether the prose speaks of the call, and nothing says that it is being made."""
    first = batch.candidates[0]
    if announced or first.calls[0].marking is Marking.TOKEN:
        return False
    if first.opens:
        again = not first.marked and any(call.name in conversation.ran for call in batch.calls)
        shown = again and cues.has_letters(batch.sequel)
    else:
        shown = cues.only_shows(first.lead_in)
    return shown and cues.of_sequel(batch.sequel) is not Stance.ANNOUNCES


def _skips_a_step(candidate: Candidate, seen: frozenset[str], tools: Tools) -> bool:
    """Whether the lead-in writes out a call to another tool first, where none is ever read."""
    own = {call.name for call in candidate.calls}
    for word in _NAME.finditer(candidate.lead_in):
        if word[1] in own:
            break
        if word["called"] and word[1] in tools and word[1] not in seen:
            before = cues.of_lead_in(f"{candidate.lead_in[: word.start()]}:", glued=False)
            return not (before in _DISMISSALS and candidate.stance is Stance.ANNOUNCES)
    return False


def _all_or_none(candidates: Sequence[Candidate]) -> None:
    """Let no call run without another that it may rest on, or that shares its doubt."""
    earlier: list[Candidate] = []
    for candidate in candidates:
        if candidate.doubt:
            earlier.append(candidate)
        else:
            names = {call.name for call in candidate.calls}
            for text in earlier:
                if not _stands_apart(candidate, text, names):
                    by_place = text.doubt == "mentioned" and text.stance not in _DISMISSALS
                    candidate.doubt = "unclear" if by_place or candidate.marked else text.doubt
                    break
    shared: Suspicion | None = None
    for candidate in reversed(candidates):
        if not candidate.doubt:
            candidate.doubt = shared
        elif candidate.doubt == "unclear" or not candidate.is_dismissed:
            shared = candidate.doubt


def _stands_apart(call: Candidate, text: Candidate, names: set[str | None]) -> bool:
    """Whether a call owes nothing to an earlier candidate that was taken as text."""
    if text.stance in _DISMISSALS or text.doubt == "recap":
        return call.stance is Stance.ANNOUNCES
    if text.calls[0].is_code and call.marked:
        return True
    same_tool = all(each.name in names for each in text.calls)
    return call.marked and same_tool and text.calls[0].marking < Marking.MARKED
