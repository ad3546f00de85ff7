"""The facts about a candidate that the table asks for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from lenient_core.intent import prose
from lenient_core.intent.echoes import Source
from lenient_core.intent.prose import Stance
from lenient_core.language import words
from lenient_core.parsing.formats.unmarked import NAME_LINE
from lenient_core.parsing.raw import Candidate, Marking, Place, RawCall
from lenient_core.parsing.syntax.prose import has_letters

_JOINT = 40  # the most characters in words such as "And then:"
_NARRATION = 300  # the fewest characters in prose that goes on at length
_DOTTED = re.compile(r"\b([a-z][\w-]*)\.\Z")
_WRITTEN_CALL = re.compile(
    r"""(\w++(?:[.-]\w++)*+)(?P<arguments>\(|["'],\s*["'](?:arg|param)|>?\s*<(?:arg|param))?"""
)


class Effects(Protocol):
    def may_act(self, call: RawCall) -> bool: ...

    def __contains__(self, name: str) -> bool: ...


@dataclass(frozen=True, slots=True)
class Setting:
    """What is known apart from the reply."""

    tools: Effects
    ran: frozenset[str] = frozenset()  # the tools that have run since the user last spoke
    user_message: Source | None = None
    results: Sequence[Source] = ()

    def result_holds(self, call: RawCall) -> bool:
        return any(result.holds(call.name or "", call.args) for result in self.results)


@dataclass
class Situation:
    """Candidates that no words part, with the prose around them."""

    candidates: list[Candidate]
    setting: Setting
    earlier: Sequence["Situation"] = ()
    sequel: str = ""  # the prose after it, short of the sentence that leads in to the next
    closing: str = ""  # the reply's last sentence
    ends: bool = False  # no prose follows it

    @property
    def first(self) -> Candidate:
        return self.candidates[0]

    @cached_property
    def calls(self) -> list[RawCall]:
        return [call for candidate in self.candidates for call in candidate.calls]

    @cached_property
    def stances(self) -> tuple[Stance, Stance]:
        """What the prose before it says, and the prose after it."""
        before, after = prose.before(self.first.lead_in), prose.after(self.sequel, self.closing)
        is_react = self.calls[0].marking is Marking.LABEL and "Thought:" in self.first.lead_in
        if is_react and before in (Stance.SILENT, Stance.QUESTIONS):
            return Stance.ANNOUNCES, after
        return before, after

    @cached_property
    def may_act(self) -> bool:
        return any(map(self.setting.tools.may_act, self.calls))

    def quoted(self) -> bool:
        return self.first.place is Place.QUOTED

    def inside_a_sentence(self) -> bool:
        return self.first.place is Place.INLINE

    def opens_the_reply(self) -> bool:
        return self.first.opens

    def ends_the_reply(self) -> bool:
        return self.ends

    def disowned(self) -> bool:
        return Stance.DISOWNS in self.stances or Stance.OFFERS in self.stances

    def follows_a_question(self) -> bool:
        return self.stances[0] is Stance.QUESTIONS and self.may_act

    def precedes_a_question(self) -> bool:
        return self.stances[1] is Stance.QUESTIONS and self.may_act

    def announced(self) -> bool:
        """An announcement, or an opening, also holds for the calls that a few words join to it."""
        for each in (self, *reversed(self.earlier)):
            if Stance.ANNOUNCES in each.stances or (each is not self and each.first.opens):
                return True
            if len(each.first.lead_in) >= _JOINT:
                break
        return False

    def pointed_at(self) -> bool:
        """Refusals and examples have no end of wordings, but nearly all lead on to the call."""
        lead_in = self.first.lead_in
        return self.may_act and prose.points(lead_in) and not prose.is_label(lead_in)

    def echoes_the_user(self) -> bool:
        message = self.setting.user_message
        if not message or (self.first.opens and self.ends):
            return False
        return any(message.holds(call.name or "", call.args) for call in self.calls)

    def relays_a_result(self) -> bool:
        return self.ends and all(map(self.setting.result_holds, self.calls))

    def restated(self) -> bool:
        """Whether the reply has written these very calls already."""
        written = [(c.name, c.args) for e in self.earlier if not e.first.ruled_out for c in e.calls]
        return all((call.name, call.args) in written for call in self.calls)

    def in_the_narration(self) -> bool:
        """Whether the reply opened with a call, and has gone on at length since."""
        opened = any(each.first.opens and not each.first.ruled_out for each in self.earlier[:1])
        return opened and any(len(e.first.lead_in) > _NARRATION for e in (*self.earlier, self))

    def has_run(self) -> bool:
        return any(call.name in self.setting.ran for call in self.calls)

    def may_be_a_report(self) -> bool:
        alone = self.first.opens and self.ends
        return self.may_act and self.has_run() and not alone and not self.announced()

    def may_be_code(self) -> bool:
        """Whether it has no list around it in a Python fence, or may follow a namespace's dot."""
        word = self.calls[0].dialect == NAME_LINE.name and _DOTTED.search(self.first.lead_in[-80:])
        qualified = bool(word and words.may_be_namespace(word[1]))
        return self.may_act and (qualified or any(c.place is Place.CODE for c in self.candidates))

    def starts_a_sentence(self) -> bool:
        goes_on = self.first.place is Place.APART and self.sequel.lstrip()[:1].islower()
        return goes_on and self.may_act

    def skips_a_step(self) -> bool:
        """Whether the lead-in first writes out a call to another tool, where none is ever read."""
        lead_in, own = self.first.lead_in, {call.name for call in self.calls}
        seen = self.setting.ran.union(c.name or "" for each in self.earlier for c in each.calls)
        for word in _WRITTEN_CALL.finditer(lead_in):
            if word[1] in own:
                break
            if word["arguments"] and word[1] in self.setting.tools and word[1] not in seen:
                shown = prose.before(f"{lead_in[: word.start()]}:") is Stance.DISOWNS
                return self.may_act and not (shown and self.announced())
        return False


def situations(candidates: Sequence[Candidate], text: str, setting: Setting) -> list[Situation]:
    """Place the candidates in `text`, which is the whole reply."""
    groups = list(_groups(candidates, text))
    rest = "" if candidates[-1].answered else text[candidates[-1].end :]
    closing = "".join(prose.last_sentences(rest, 1))
    found: list[Situation] = []
    for group, following in zip(groups, [*groups[1:], None], strict=True):
        situation = Situation(group, setting, found.copy(), closing=closing)
        if group[-1].answered:
            situation.ends = True
        elif following:
            situation.sequel = prose.without_last_sentence(text[group[-1].end : following[0].start])
        else:
            situation.sequel, situation.ends = rest, not has_letters(rest)
        found.append(situation)
    return found


def _groups(candidates: Sequence[Candidate], text: str) -> Iterator[list[Candidate]]:
    group = [candidates[0]]
    for candidate in candidates[1:]:
        last = group[-1]
        if last.ruled_out or candidate.ruled_out or has_letters(text[last.end : candidate.start]):
            yield group
            group = []
        group.append(candidate)
    yield group
