"""Finds the suspects in a reply: text that looks like a call to a bound tool, and does not run."""

import re
from collections.abc import Collection, Sequence

from lenient_core.events import Suspect, Suspicion
from lenient_core.reply.intent.situation import Facts
from lenient_core.syntax.call_objects import without_wrapper
from lenient_core.syntax.lexing.json_values import data_in
from lenient_core.syntax.raw import MAX_CALLS, Candidate, RawCall, Tools

# Marker-like text at the start of a line, and what follows it closely.
_UNKNOWN_MARKUP = re.compile(r"(?m)^(?:<+[|｜]|\[+[A-Z_]{3}|<\w*(?:tool|func|call))(?s:.{0,120})")
_WORD = re.compile(r"\w[\w.-]*\w|\w")
_FENCED = re.compile(r"\s*+```\w*+(?P<body>.*?)(?:```\s*+)?", re.DOTALL)


def among(candidates: Sequence[Candidate], tools: Tools) -> list[Suspect]:
    return [
        Suspect(call.name or "", call.raw, candidate.doubt)
        for candidate in candidates
        for call in candidate.calls
        if candidate.doubt and not call.is_code and tools.resolves(call)
    ]


def unbound(candidates: Sequence[Candidate], text: str) -> list[RawCall]:
    """Return the calls to unknown tools, if the reply holds nothing else."""
    for first in candidates[:1]:
        alone = first.opens and not text[first.end :].strip("` \r\n")
        if first.doubt and alone and first.calls[0].is_code:
            return first.calls
    return []


def nameless(candidates: Sequence[Candidate], text: str, facts: Facts) -> list[Suspect]:
    """A reply that is one tool's arguments, with no name or a wrong one, is asked about."""
    values = [call.args for call in unbound(candidates, text)[:1]]
    if not values:
        fenced = _FENCED.fullmatch(text)
        data = data_in(fenced["body"] if fenced else text)
        values = [*map(without_wrapper, data[:MAX_CALLS] if isinstance(data, list) else [data])]
    fitting = [*map(facts.tools.tools_taking, values)]
    if fitting and all(len(names) == 1 and names[0] not in facts.context.ran for names in fitting):
        return [Suspect(fitting[0][0], text.strip(), "unclear")]
    return []


def unknown_markup(text: str, tools: Tools, closers: Collection[str]) -> list[Suspect]:
    """Return the markup in `text` that was not read as a call, and yet names a bound tool.

    If a call's closer ends the reply, what hid the call was a quotation that never closed.
    """
    reason: Suspicion = "unclear" if text.rstrip().endswith((*closers,)) else "unknown_format"
    return [
        Suspect(names[0], markup, reason)
        for markup in _UNKNOWN_MARKUP.findall(text)
        if (names := [word for word in _WORD.findall(markup) if word in tools])
    ]
