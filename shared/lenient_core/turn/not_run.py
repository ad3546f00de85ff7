"""Finds the calls that a model wrote in a turn and that never ran, so that none is lost unsaid."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from lenient_core.events import Call, Rejection
from lenient_core.guards import PUT_OFF
from lenient_core.prompting.wording import LEFT_OUT
from lenient_core.reading import Verdict
from lenient_core.repair.names import clean
from lenient_core.report.record import bounded
from lenient_core.turn.judgement import Judgement


def not_run(
    replies: Sequence[Judgement],
    standing: Judgement,
    failed: Sequence[Rejection],
    tools: Collection[str],
) -> list[dict[str, Any]]:
    """Return the report's entries. A call is `due` if nothing was wrong with it but its time."""
    lost: list[Verdict] = []
    due: list[Verdict] = []
    for reply in (each for each in replies if each.request is not standing.request):
        made = [verdict for verdict in reply.verdicts if verdict.name in tools]
        lost = _not_among(lost, made) + made
        due += reply.leading_calls if all(q.guard in PUT_OFF for q in reply.questions) else []
    waiting = [
        each for each in standing.ignored if each.reason == "withheld" and each.name in tools
    ]
    entries = [
        {"name": clean(each.name), "message": _why(each)}
        | ({"due": True} if each in due + waiting else {})
        for each in (*failed, *waiting, *_not_among(lost, standing.verdicts))
        if each.name
    ]
    return list(bounded(entries))


def _not_among(earlier: Sequence[Verdict], later: Sequence[Verdict]) -> list[Verdict]:
    """Pair equal calls first, then a faulty call with its correction, then any of one name."""

    def only_in(these: Sequence[Verdict], those: Sequence[Verdict]) -> list[Verdict]:
        return [v for v in these if all((v.name, v.args) != (w.name, w.args) for w in those)]

    spare, lost = [verdict.name for verdict in only_in(later, earlier)], []
    for verdict in sorted(only_in(earlier, later), key=lambda each: isinstance(each, Call)):
        if verdict.name in spare:
            spare.remove(verdict.name)
        else:
            lost.append(verdict)
    return lost


def _why(verdict: Verdict) -> str:
    if isinstance(verdict, Rejection):
        return verdict.message
    args = {key: v if len(str(v)) <= 60 else "..." for key, v in bounded(verdict.args).items()}
    return LEFT_OUT.format(arguments=json.dumps(args, ensure_ascii=False))
