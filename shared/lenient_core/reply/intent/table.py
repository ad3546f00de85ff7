"""Was a call made? One ordered table decides. docs/formats.md has it in words."""

from collections.abc import Callable, Sequence
from enum import Enum

from lenient_core.events import Suspicion
from lenient_core.reply.intent.prose import Stance
from lenient_core.reply.intent.situation import Facts, Situation, situations
from lenient_core.syntax.raw import Candidate, Outlook


class Action(Enum):
    RUN = "it is a call"
    ASK = "it stays in the text, and the model is asked whether it meant a call"
    TEXT = "it stays in the text"


RUN, ASK, TEXT = Action
Predicate = Callable[[Situation], bool]

# The first row that fits decides. A marked call becomes text only if it is quoted. The words
# around it can cause a question, and no more.
# fmt: off
TABLE: Sequence[tuple[Predicate, Action, Action]] = (
    # The candidate is              marked  unmarked
    (Situation.quoted,              TEXT,   TEXT),
    (Situation.inside_a_sentence,   ASK,    TEXT),
    (Situation.disowned,            ASK,    TEXT),
    (Situation.echoed,              ASK,    ASK),
    (Situation.is_the_reply,        RUN,    RUN),
    (Situation.announced,           RUN,    RUN),
    (Situation.only_reads,          RUN,    RUN),
    (lambda anything_else: True,    RUN,    ASK),
)
# fmt: on


def set_doubts(candidates: Sequence[Candidate], text: str, facts: Facts) -> None:
    """In a reply that has ended, give a `doubt` to each candidate that must not run."""
    found = situations(candidates, text, facts) if candidates else []
    for situation, action in zip(found, _all_or_none(found), strict=True):
        for candidate in situation.candidates:
            candidate.doubt = _doubt(situation, action)


def foresee(candidate: Candidate, facts: Facts) -> Outlook:
    """Say whether the text before a candidate already rules it out, or presents it."""
    situation = Situation([candidate], facts)
    if situation.quoted() or situation.inside_a_sentence() or situation.disowned():
        return Outlook.RULED_OUT
    return Outlook.PRESENTED if situation.is_presented() else Outlook.OPEN


def _action(situation: Situation) -> Action:
    marked, unmarked = next(actions for fits, *actions in TABLE if fits(situation))
    return marked if situation.marked else unmarked


def _all_or_none(found: Sequence[Situation]) -> list[Action]:
    """If one call is asked about, all are. So is an unmarked one after a step that is text."""
    actions: list[Action] = []
    skipped = False
    for situation in found:
        action = _action(situation)
        actions.append(ASK if action is RUN and skipped and not situation.marked else action)
        skipped |= action is TEXT
    return [ASK if action is RUN and ASK in actions else action for action in actions]


def _doubt(situation: Situation, action: Action) -> Suspicion | None:
    if action is not TEXT:
        return "unclear" if action is ASK else None
    if situation.quoted():
        return "mentioned"
    if Stance.OFFERS in situation.stances:
        return "awaits_consent"
    return "recap" if situation.has_run() or situation.restated() else "mentioned"
