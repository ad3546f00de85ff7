"""A short cut for the commonest reply: one marked envelope of standard JSON, and nothing else.

It gives what the scanner would, at a third of the cost. The tests compare the two on every case.
"""

from lenient_core.parsing.call_objects import calls_in
from lenient_core.parsing.grammar import Grammar
from lenient_core.parsing.raw import MAX_DEPTH, Marking, RawCall, Tools
from lenient_core.parsing.tolerant_json import STANDARD

_LONGEST = 1 << 20


def lone_call(text: str, grammar: Grammar, tools: Tools) -> RawCall | None:
    if len(text) > _LONGEST or text.count("{") + text.count("[") > MAX_DEPTH:
        return None  # Limits are the scanner's business.
    text = text.strip()
    opener = grammar.in_prose.pattern.match(text)
    dialects = grammar.dialects.get(opener[0]) if opener else None
    if not opener or not dialects or dialects[0].marking < Marking.MARKED:
        return None
    rest = text[opener.end() :].lstrip()
    try:
        value, end = STANDARD.raw_decode(rest)
    except ValueError:
        return None
    if end < len(rest) and rest[end:].lstrip() not in grammar.closers:
        return None
    calls = calls_in(value, rest[:end], dialects[0], tools)
    plain = len(calls) == 1 and not calls[0].problem and (calls[0].name or "") in tools
    return calls[0] if plain else None
