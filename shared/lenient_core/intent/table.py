"""Was a call made? One ordered table decides. docs/formats.md has it in words."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

from lenient_core.events import Suspicion
from lenient_core.intent.prose import Stance
from lenient_core.intent.situation import Setting, Situation, situations
from lenient_core.parsing.raw import Candidate, Marking


class Action(Enum):
    RUN = "it is a call"
    ASK = "it stays in the text, and the model is asked whether it meant a call"
    TEXT = "it stays in the text"


RUN, ASK, TEXT = Action
Predicate = Callable[[Situation], bool]

# The first row that fits decides, and None passes on to the next. Only its place can make a marked
# call text: words cause a question at most.
# fmt: off
TABLE: Sequence[tuple[Predicate, Action | None, Action | None]] = (
    # The candidate is                marked  unmarked
    (Situation.quoted,                TEXT,   TEXT),
    (Situation.inside_a_sentence,     ASK,    TEXT),
    (Situation.disowned,              None,   TEXT),
    (Situation.restated,              None,   TEXT),
    (Situation.echoes_the_user,       ASK,    ASK),
    (Situation.opens_the_reply,       RUN,    None),
    (Situation.relays_a_result,       RUN,    None),  # on to the check, which rejects any echo
    (Situation.disowned,              ASK,    None),
    (Situation.precedes_a_question,   ASK,    ASK),
    (Situation.follows_a_question,    None,   ASK),
    (Situation.skips_a_step,          ASK,    ASK),
    (Situation.in_the_narration,      None,   ASK),
    (Situation.may_be_code,           None,   ASK),
    (Situation.may_be_a_report,       None,   ASK),
    (Situation.starts_a_sentence,     None,   ASK),
    (Situation.opens_the_reply,       None,   RUN),
    (Situation.announced,             None,   RUN),
    (Situation.pointed_at,            None,   ASK),
    (Situation.ends_the_reply,        None,   RUN),
    (lambda between_prose: True,      RUN,    ASK),
)
# fmt: on

# If one of these holds before the reply has ended, it holds whatever follows.
_FINAL = (Situation.quoted, Situation.inside_a_sentence, Situation.disowned)


class Ruling(NamedTuple):
    candidate: Candidate
    doubt: Suspicion | None  # why it does not run; "unclear" asks the model


def decide(candidates: Sequence[Candidate], text: str, setting: Setting) -> list[Ruling]:
    """Decide on every candidate in a reply that has ended."""
    found = situations(candidates, text, setting) if candidates else []
    return [
        Ruling(candidate, _doubt(situation, action))
        for situation, action in zip(found, _all_or_none(found), strict=True)
        for candidate in situation.candidates
    ]


def foresee(candidate: Candidate, setting: Setting) -> bool | None:
    """Say whether a candidate that has just been read will run, or None if it is too early."""
    fact, _ = _row(Situation([candidate], setting))
    if fact in _FINAL:
        return False
    return True if candidate.marked and fact is Situation.opens_the_reply else None


def _row(situation: Situation) -> tuple[Predicate, Action]:
    column = ((row[0], row[1] if situation.first.marked else row[2]) for row in TABLE)
    return next((fact, action) for fact, action in column if action and fact(situation))


def _all_or_none(found: Sequence[Situation]) -> list[Action]:
    """Let no call run without an earlier one that it may rest on, or beside an open question.

    A call that opens the reply rests on nothing, and stands.
    """
    actions = [_row(situation)[1] for situation in found]
    texts: list[Situation] = []
    for index, situation in enumerate(found):
        if actions[index] is TEXT and not situation.restated():
            texts.append(situation)
        elif actions[index] is RUN and any(_may_rest_on(situation, text) for text in texts):
            actions[index] = ASK
    return [
        ASK if action is RUN and ASK in actions and not situation.first.opens else action
        for situation, action in zip(found, actions, strict=True)
    ]


def _may_rest_on(call: Situation, text: Situation) -> bool:
    if text.disowned():  # "It would look like this: … Now the real one:"
        return call.stances[0] is not Stance.ANNOUNCES
    if not call.first.marked:
        return True
    same_tool = {each.name for each in text.calls} <= {each.name for each in call.calls}
    return not (text.calls[0].is_code or (same_tool and text.calls[0].marking < Marking.MARKED))


def _doubt(situation: Situation, action: Action) -> Suspicion | None:
    if action is not TEXT:
        return "unclear" if action is ASK else None
    if situation.quoted():
        return "mentioned"
    if Stance.OFFERS in situation.stances:
        return "awaits_consent"
    return "recap" if situation.has_run() or situation.restated() else "mentioned"
