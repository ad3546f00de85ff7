"""Prepares for checking what the scanner does not read: native calls, and what is left as text."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from lenient_core.events import Repair, Suspect, Suspicion
from lenient_core.messages import NativeCall
from lenient_core.syntax.call_objects import is_envelope, without_wrapper
from lenient_core.syntax.dialects import BARE_JSON, NATIVE
from lenient_core.syntax.lexing.json_values import data_in
from lenient_core.syntax.lexing.tolerant_json import Unreadable, read_json
from lenient_core.syntax.raw import LIMITS, MAX_CALL_SIZE, Marking, RawCall, Tools

# Marker-like text at the start of a line, and what follows it closely.
_UNKNOWN_MARKUP = re.compile(r"(?m)^(?:<+[|｜]|\[+[A-Z_]{3}|<\w*(?:tool|func|call))(?s:.{0,120})")
_WORD = re.compile(r"\w[\w.-]*\w|\w")
_OPENING_FENCE = re.compile(r"```\w*\Z")
_FENCED = re.compile(r"\s*+```\w*+(?P<body>.*?)(?:```\s*+)?", re.DOTALL)


def native_calls(calls: Sequence[NativeCall], *, cut: bool) -> list[RawCall]:
    """`cut` says that the reply may have ended early."""
    raws = []
    for call in calls:
        raw = RawCall(call.name, call.args, NATIVE, "", Marking.TOKEN, id=call.id)
        if isinstance(call.args, str) and call.args.strip():
            raw.raw = call.args
            _read_arguments(raw)
        raws.append(raw)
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


def nameless_arguments(text: str) -> list[Any]:
    """Return the value that is the whole reply, or its items, as each may be some arguments."""
    fenced = _FENCED.fullmatch(text)
    value = data_in(fenced["body"] if fenced else text)
    return [*map(without_wrapper, value if isinstance(value, list) else [value])]


def unread_markup(text: str, tools: Tools, closers: Collection[str]) -> list[Suspect]:
    """Return the markup in `text` that was not read as a call, and yet names a bound tool.

    If a call's closer ends the reply, what hid the call was a quotation that never closed.
    """
    reason: Suspicion = "unclear" if text.rstrip().endswith((*closers,)) else "unknown_format"
    return [
        Suspect(names[0], markup, reason)
        for markup in _UNKNOWN_MARKUP.findall(text)
        if (names := [word for word in _WORD.findall(markup) if word in tools])
    ]


def _read_arguments(call: RawCall) -> None:
    if len(call.raw) > MAX_CALL_SIZE:
        call.problem, call.detail = "too_large", LIMITS["too_large"]
        return
    try:
        call.args, kinds = read_json(call.raw, literal=call.dialect == NATIVE)
        call.repairs += map(Repair, kinds)
    except Unreadable as error:
        call.problem, call.detail = error.reason, str(error)
