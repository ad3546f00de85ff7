"""Makes raw calls of what the scanner does not read: native calls, and bare JSON arguments."""

import re
from collections.abc import Collection, Sequence

from lenient_core.events import Repair
from lenient_core.messages import NativeCall
from lenient_core.syntax.call_objects import is_envelope
from lenient_core.syntax.dialects import BARE_JSON, NATIVE
from lenient_core.syntax.lexing.tolerant_json import Unreadable, read_json
from lenient_core.syntax.raw import LIMITS, MAX_CALL_SIZE, Marking, RawCall

_OPENING_FENCE = re.compile(r"```\w*\Z")


def native_calls(calls: Sequence[NativeCall], *, cut: bool) -> list[RawCall]:
    """`cut` says that the reply may have ended early."""
    raws = [RawCall(call.name, call.args, NATIVE, "", Marking.TOKEN, id=call.id) for call in calls]
    for raw in raws:
        if isinstance(raw.args, str):
            raw.raw = raw.args
            _read_arguments(raw)
    if cut and raws and (raws[-1].problem == "syntax" or not (raws[-1].raw or raws[-1].args)):
        raws[-1].problem, raws[-1].detail = "cut_off", ""
    return raws


def bare_arguments(text: str, name: str, keys: Collection[str]) -> tuple[RawCall, str] | None:
    """Return the JSON object that is the answer in `text` as a call, and the prose around it.

    It has to end the reply or stand in a fence, after a preamble at most.
    """
    start, end = text.find("{"), text.rfind("}") + 1
    if not 0 <= start < end:
        return None
    before, after = text[:start].rstrip(), text[end:].strip()
    if _OPENING_FENCE.search(before[-20:]) and after[:3] in ("```", ""):
        before, after = before.rpartition("```")[0].rstrip(), after[3:].strip()
    elif after or before[-1:] not in ("", ":", ".", "!"):
        return None
    if {"?", "？", "{"} & set(after):
        return None
    call = RawCall(name, None, BARE_JSON.name, text[start:end], Marking.BARE)
    _read_arguments(call)
    call.repairs.append(Repair("bare_arguments"))
    if isinstance(call.args, dict) and is_envelope(call.args.keys() - set(keys)):
        return None  # A call to some other tool.
    return call, f"{before}\n{after}".strip()


def _read_arguments(call: RawCall) -> None:
    if len(call.name or "") + len(call.raw) > MAX_CALL_SIZE:
        call.problem, call.detail = "too_large", LIMITS["too_large"]
    elif not call.raw.strip():
        call.args = call.raw = ""
    else:
        try:
            call.args, kinds = read_json(call.raw, literal=call.dialect == NATIVE)
            call.repairs += map(Repair, kinds)
        except Unreadable as error:
            call.problem, call.detail = error.reason, str(error)
