"""Finds the calls that a model wrote in a turn and that never ran, so that none is lost unsaid."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from lenient_core.events import Call, Rejection
from lenient_core.guards.traits import traits_of
from lenient_core.prompt.wording import HAD_TO_WAIT, LACKED, LEFT_OUT, NOT_PLAINLY_MADE
from lenient_core.reply.reading import Verdict
from lenient_core.report.record import bounded, without_values
from lenient_core.tools.names import clean
from lenient_core.turn.judgement import Judgement, one_for_each_call


def not_run(
    replies: Sequence[Judgement],
    standing: Judgement,
    failed: Sequence[Rejection],
    tools: Collection[str],
) -> list[dict[str, Any]]:
    """Return the report's entries. A call is `due` if nothing was wrong with it but its time."""
    earlier = [reply for reply in replies if reply.request is not standing.request]
    early = [each for each in standing.ignored if each.reason == "withheld" and each.name in tools]
    entries = [
        *(_entry(call.name, without_values(each)) for each in failed for call in _named(each)),
        *(_entry(each.name, each.message, due=True) for each in early),
        *(_of_lost(each, earlier, standing) for each in _lost(earlier, standing, tools)),
        *_of_suspects(standing),
    ]
    return list(bounded(entries))


def _named(rejection: Rejection) -> list[Verdict]:
    return [each for each in one_for_each_call(rejection) if each.name]


def _lost(earlier: Sequence[Judgement], last: Judgement, tools: Collection[str]) -> list[Verdict]:
    """Return the calls of earlier replies that no later reply has taken up."""
    doubted = [verdict for reply in earlier if reply.questions for verdict in reply.verdicts]
    lost: list[Verdict] = []
    for reply in earlier:
        made = [verdict for verdict in reply.attempted if verdict.name in tools]
        lost = _not_among(lost, made, doubted) + made
    return _not_among(lost, last.attempted, doubted)


def _of_lost(verdict: Verdict, replies: Sequence[Judgement], last: Judgement) -> dict[str, Any]:
    if isinstance(verdict, Rejection):
        return _entry(verdict.name, without_values(verdict))
    reply = next(each for each in reversed(replies) if verdict in each.verdicts)
    if reply.questions and all(traits_of(question.source).puts_off for question in reply.questions):
        # Its arguments are not given: shown a made-up value, a model copies it.
        return _entry(verdict.name, HAD_TO_WAIT if last.calls else LACKED, due=bool(last.calls))
    args = {key: v if len(str(v)) <= 60 else "..." for key, v in bounded(verdict.args).items()}
    message = LEFT_OUT.format(arguments=json.dumps(args, ensure_ascii=False))
    return _entry(verdict.name, message, due=not reply.questions and verdict in reply.leading_calls)


def _of_suspects(standing: Judgement) -> list[dict[str, Any]]:
    """Beside calls that run, one that is too close to call is not asked about."""
    unclear = [each.name for each in standing.reply.suspects if each.reason == "unclear"]
    return [_entry(name, NOT_PLAINLY_MADE) for name in unclear if standing.calls]


def _entry(name: str | None, message: str, *, due: bool = False) -> dict[str, Any]:
    return {"name": clean(name or ""), "message": message} | ({"due": True} if due else {})


def _not_among(
    earlier: Sequence[Verdict], later: Sequence[Verdict], doubted: Sequence[Verdict]
) -> list[Verdict]:
    """Pair equal calls first, then a faulty call with its correction, then one that is reworded."""

    def only_in(these: Sequence[Verdict], those: Sequence[Verdict]) -> list[Verdict]:
        return [v for v in these if all((v.name, v.args) != (w.name, w.args) for w in those)]

    def may_become(old: Verdict, new: Verdict) -> bool:
        is_faulty = isinstance(old, Rejection) or old in doubted
        return old.name == new.name and (is_faulty or _subject(old) == _subject(new))

    spare, lost = only_in(later, earlier), []
    for verdict in sorted(only_in(earlier, later), key=lambda each: isinstance(each, Call)):
        if successor := next((each for each in spare if may_become(verdict, each)), None):
            spare.remove(successor)
        else:
            lost.append(verdict)
    return lost


def _subject(verdict: Verdict) -> object:
    """A call's first argument mostly says what it acts on."""
    return [*verdict.args.items()][:1] if isinstance(verdict.args, dict) else None
