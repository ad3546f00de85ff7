"""Finds the calls that a model wrote in a turn and that never ran, so that none is lost unsaid."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from lenient_core.events import Call, Rejection
from lenient_core.guards import PUT_OFF
from lenient_core.prompting.wording import HAD_TO_WAIT, LEFT_OUT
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
    sound: list[Verdict] = []
    waiting: list[Verdict] = []
    for reply in (each for each in replies if each.request is not standing.request):
        made = [verdict for verdict in reply.verdicts if verdict.name in tools]
        lost = _not_among(lost, made) + made
        if not reply.questions:
            sound += reply.leading_calls
        elif all(question.guard in PUT_OFF for question in reply.questions):
            waiting += made
    early = [each for each in standing.ignored if each.reason == "withheld" and each.name in tools]
    entries = []
    for each in (*failed, *early, *_not_among(lost, standing.verdicts)):
        # Shown a value that it made up, a model copies it.
        entry = {
            "name": clean(each.name or ""),
            "message": HAD_TO_WAIT if each in waiting else _why(each),
        }
        entries.append(entry | {"due": True} if each in (*sound, *waiting, *early) else entry)
    return list(bounded([entry for entry in entries if entry["name"]]))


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
