"""The facts about a candidate that the table asks for."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lenient_core.language import words
from lenient_core.reply.intent import prose
from lenient_core.reply.intent.echoes import Source
from lenient_core.reply.intent.prose import Stance
from lenient_core.syntax.dialects import BARE_JSON
from lenient_core.syntax.formats.unmarked import NAME_LINE
from lenient_core.syntax.lexing.prose import THOUGHT, has_letters
from lenient_core.syntax.raw import Candidate, Marking, Place, RawCall
from lenient_core.tools.check import Checker, Precedent
from lenient_core.tools.results import ToolResult

_DOTTED = re.compile(r"\b([a-z][\w-]*)\.\Z")
# What is left of a family's own form where a server strips its marker. No one else writes these.
_STRIPPED = ("mistral", "phi", "kimi_stripped", "gemma4_stripped", "minimax_stripped")
# For these families, what is left is a list of call objects.
_WRITES_A_LIST = ("granite", "mistral", "phi")


@dataclass(frozen=True, slots=True)
class Context:
    """What the conversation and the request say about the reply that is being read."""

    results: Sequence[ToolResult] = ()
    ran: frozenset[str] = frozenset()  # the tools that have run since the user last spoke
    user_text: str = ""  # what the user last said
    confirming: bool = False  # the model has been asked whether it meant its call
    constrained: bool = False  # a grammar leaves the model nothing to write but calls
    only_tool: str | None = None  # the reply has to call this, so bare JSON is its arguments
    precedent: Precedent = field(default_factory=Precedent)
    family: str = "default"  # the name of the model's family

    @property
    def expects_call(self) -> bool:
        return self.confirming or self.constrained or self.only_tool is not None


@dataclass(frozen=True, slots=True)
class Facts:
    """What the table needs to know about the tools, the conversation and the request."""

    context: Context
    tools: Checker
    spellings: Callable[[RawCall], Sequence[RawCall]]  # a call as written, and as repaired
    request: Source  # what the user last said
    results: Sequence[Source]
    cut: bool = False  # the reply ended early

    def holds(self, sources: Sequence[Source], call: RawCall) -> bool:
        spellings = self.spellings(call) if sources else ()
        return any(source.holds(c.name or "", c.args) for source in sources for c in spellings)


@dataclass
class Situation:
    """Candidates with no words between them, and the prose before and after them."""

    candidates: list[Candidate]
    facts: Facts
    earlier: Sequence["Situation"] = ()
    following: "Situation | None" = None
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
    def marked(self) -> bool:
        """Whether it is in markup that only calls use, and no fence quotes that markup."""
        call, is_fenced = self.calls[0], self.first.place in (Place.FENCED, Place.CODE)
        is_list = call.dialect == BARE_JSON.name and call.raw.startswith("[")
        own_list = is_list and self.facts.context.family in _WRITES_A_LIST
        return self.first.marked or ((call.dialect in _STRIPPED or own_list) and not is_fenced)

    @cached_property
    def lead_in(self) -> str:
        """The prose before it. The thought of a ReAct step is part of the step."""
        lead_in = self.first.lead_in
        thought = self.calls[0].marking is Marking.LABEL and THOUGHT.search(lead_in)
        return lead_in[: thought.start()] if thought else lead_in

    @cached_property
    def stances(self) -> tuple[Stance, Stance]:
        """What the prose before it says, and the prose after it."""
        before = prose.before(self.lead_in)
        if before is Stance.SILENT and self.lead_in != self.first.lead_in:
            before = prose.before(self.first.lead_in)
        return before, prose.after(self.sequel, self.closing)

    @cached_property
    def may_act(self) -> bool:
        return any(map(self.facts.tools.may_act, self.calls))

    def quoted(self) -> bool:
        return self.first.place is Place.QUOTED

    def inside_a_sentence(self) -> bool:
        return self.first.place is Place.INLINE

    def disowned(self) -> bool:
        """Whether it is refused, offered, shown, repeated in the narration, or taken back.

        An unmarked call then becomes text with no question, so the words have to be clearer.
        """
        tools = self.facts.tools
        if self.marked and self.first.opens and not any(map(tools.resolves, self.calls)):
            return False  # It names no bound tool, so it is rejected and not asked about.
        before, after = self.stances
        if before is not Stance.SILENT or after is Stance.DISOWNS:
            return True
        if not self.marked:
            return after is Stance.OFFERS or self.restated()
        if after is Stance.HESITATES or (after is not Stance.SILENT and self.may_act):
            return True
        return self._corrected() or self._may_be_a_draft()

    def echoed(self) -> bool:
        facts, context = self.facts, self.facts.context
        if context.confirming and self.marked and self._alone():
            return False
        sources = [*facts.results]
        if not context.expects_call:
            if not (self.marked or context.ran) and prose.withholds(context.user_text):
                return True
            sources.append(facts.request)
        return any(facts.holds(sources, call) for call in self.calls)

    def is_the_reply(self) -> bool:
        return self._alone() and not self._may_be_code()

    def announced(self) -> bool:
        """Whether the model says that it makes the call. If it was asked for one, it need not."""
        if self.ends and self.facts.context.expects_call:
            return not (prose.hesitates(self.lead_in) or prose.describes(self.lead_in))
        return self.ends and prose.announces(self.lead_in) and not self._may_be_code()

    def only_reads(self) -> bool:
        objects = all(call.is_object for call in self.calls)
        return self.ends and objects and not (self.may_act or prose.describes(self.lead_in))

    def is_presented(self) -> bool:
        """Whether prose of its own introduces it, as that of an illustration does."""
        has_preamble = self.lead_in != self.first.lead_in or prose.points(self.lead_in)
        return has_preamble and has_letters(self.lead_in) and not prose.announces(self.lead_in)

    def restated(self) -> bool:
        """Whether the reply has written these very calls already."""
        written = [(c.name, c.args) for e in self.earlier if not e.first.ruled_out for c in e.calls]
        return all((call.name, call.args) in written for call in self.calls)

    def has_run(self) -> bool:
        return any(call.name in self.facts.context.ran for call in self.calls)

    def _alone(self) -> bool:
        return self.ends and not self.earlier and not has_letters(self.lead_in)

    def _may_be_code(self) -> bool:
        """Whether it may be Python code, or the end of a dotted name such as `staging.drop`."""
        word = self.calls[0].dialect == NAME_LINE.name and _DOTTED.search(self.lead_in[-80:])
        qualified = bool(word and words.may_be_namespace(word[1]))
        return self.may_act and (qualified or any(c.place is Place.CODE for c in self.candidates))

    def _corrected(self) -> bool:
        """Whether the next call may be a correction, such as a second call to the same tool."""
        if not self.following or self.facts.context.confirming:
            return False
        lead_in, names = self.following.lead_in, {call.name for call in self.following.calls}
        is_new = not (self.following.first.ruled_out or self.following.restated())
        again = is_new and self.may_act and any(call.name in names for call in self.calls)
        return prose.hesitates(lead_in) or (again and not prose.proceeds(lead_in))

    def _may_be_a_draft(self) -> bool:
        """Whether it may stand in reasoning that the template opened and the token limit cut."""
        facts, is_whole = self.facts, not any(call.problem for call in self.calls)
        return facts.cut and is_whole and not (self.first.opens or facts.context.confirming)


def situations(candidates: Sequence[Candidate], text: str, facts: Facts) -> list[Situation]:
    """Place the candidates in `text`, which is the whole reply."""
    groups = list(_groups(candidates, text))
    rest = "" if candidates[-1].answered else text[candidates[-1].end :]
    closing = "".join(prose.last_sentences(rest, 1))
    found: list[Situation] = []
    for group, following in zip(groups, [*groups[1:], None], strict=True):
        situation = Situation(group, facts, found.copy(), closing=closing)
        if group[-1].answered:
            situation.ends = True
        elif following:
            situation.sequel = prose.without_last_sentence(text[group[-1].end : following[0].start])
        else:
            situation.sequel, situation.ends = rest, not has_letters(rest)
        if found:
            found[-1].following = situation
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
