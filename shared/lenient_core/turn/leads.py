"""Points a model from a result to the next tool of a chain.

A small model finds a file's id, and then makes up what the file holds. It does whatever it is
pointed at, even under an "if". So only tools that read are named, and no lead is given twice.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile

from lenient_core.guards.conversation import Conversation
from lenient_core.language import words
from lenient_core.tools.catalog import Tool
from lenient_core.tools.results import ToolResult

_FEW = 3  # Of a longer list, the model has picked what it needs.
_LOOKED_AT = 10_000  # characters of a result or a request
_SHORT = 200  # characters of a value, or of the start of a description
_ID = re.compile(r"""["']([\w -]{0,60}id)["']\s*:\s*["']?([^"',}\]]*)""", re.IGNORECASE)
_WORD = r"(?:[^\Wa-z_][\w-]{1,40}|[a-z][\w-]{0,20}\d[\w-]{0,20})"  # with a capital or a digit
_NAME = rf"(?<![\w-])({_WORD}(?: {_WORD}){{0,3}})"
_AND = rf" (?:{'|'.join(sorted(words.CONJUNCTIONS))}) "

Ways = Iterator[tuple[str, str]]  # a tool, and the key or the value to call it with


def lead(conversation: Conversation, names: Mapping[str, str]) -> str:
    """Return the note that follows the last result, if any. It names only a tool of `names`."""
    wording, tools = conversation.wording, conversation.tools
    last = tools.get(conversation.recent[-1].name)
    for note, ways in (
        (wording.lead_back, _back),
        (wording.lead_beside, _beside),
        (wording.lead, _onward),
        (wording.further_lead, _further),
    ):
        if last and (way := next(ways(last, conversation), None)):
            name, key = way
            if not (name in names and tools[name].read_only):
                break  # The next step is an act, from which any other lead would draw the model.
            return note.format(key=key, name=names[name], last=names.get(last.name, last.name))
    return ""


def _back(last: Tool, conversation: Conversation) -> Ways:
    """From a call that failed with a name in place of an id, to the look-up that it skipped."""
    result, used = _only_result(last, conversation), {each.name for each in conversation.recent}
    if result and last.read_only and conversation.failed(result) and not _had_an_id(last, result):
        for tool in (each for each in conversation.tools.values() if each.name not in used):
            yield from ((tool.name, key) for key in _given_by(tool, last.schema.required))


def _beside(last: Tool, conversation: Conversation) -> Ways:
    """From a call for Lima to one for Cairo, if the user asked about "Lima and Cairo"."""
    if not (result := _only_result(last, conversation)) or conversation.failed(result):
        return
    values = _required_values(last, result)
    for given in (rf"(?i:\b{re.escape(value)}\b)" for value in values if value):
        pairs = f"{given}{_AND}{_NAME}|{_NAME}{_AND}{given}"
        for after, before in re.findall(pairs, conversation.request[-_LOOKED_AT:]):
            if (other := after or before) not in values:
                yield last.name, other


def _onward(last: Tool, conversation: Conversation) -> Ways:
    """From a look-up to a tool that takes what it gives, and first to one that the user named."""
    result = conversation.recent[-1]
    found = not conversation.came_to_nothing(result)
    is_again = any(each.name == last.name for each in conversation.earlier)
    # A search for an id finds nothing, since an id is what it gives.
    if is_again or not (found or _had_an_id(last, result)):
        return
    used = {each.name for each in conversation.recent if not (found and conversation.failed(each))}
    unused = [tool for tool in conversation.tools.values() if tool.name not in used]
    keys = {key for tool in unused for key in tool.schema.required} - {*last.schema.properties}
    held = _ids_in(result.text)
    given = {*_given_by(last, keys), *(key for key in keys if words.squash(key) in held)}
    takers = [(tool, key) for tool in unused for key in tool.schema.required if key in given]
    asked = {*_stems(conversation.request[-_LOOKED_AT:])}
    news = asked.difference(_stems(last.name))
    yield from ((tool.name, key) for tool, key in takers if news.intersection(_stems(tool.name)))
    for tool, key in takers:
        is_the_answer = found and asked.issuperset(_stems(key)[-1:])  # "What is its ISBN?"
        if tool.read_only and not is_the_answer:
            yield tool.name, key


def _further(last: Tool, conversation: Conversation) -> Ways:
    """From one row of a short list to the others."""
    own = [each for each in conversation.recent if each.name == last.name]
    others = [each for each in conversation.recent if each.name != last.name]
    for key in last.schema.required:
        kind = words.squash(key)
        opened = {value for each in own for value in _ids_in(str(each.args))[kind]}
        found = {value for each in others for value in _ids_in(each.text)[kind]}
        if len(opened) == len(own) and opened < found and len(found - opened) <= _FEW:
            yield last.name, key


def _given_by(tool: Tool, keys: Iterable[str]) -> Iterator[str]:
    """`search_files` gives a `file_id`, and "Find a book's ISBN by its title" an `isbn`."""
    named, described = _subject(tool.name), _subject(tool.description[:_SHORT])
    for key in keys if tool.read_only else ():
        parts = _stems(key)
        is_owned = parts[:-1] and named.issuperset(parts[:-1])
        is_said = parts and (named | described).issuperset(parts)
        if (is_owned or is_said) and key not in tool.schema.properties:
            yield key


def _subject(text: str) -> set[str]:
    """What follows a preposition is what the tool takes."""
    return {*map(words.stem, takewhile(lambda w: w not in words.PREPOSITIONS, words.split(text)))}


def _stems(text: str) -> list[str]:
    return [*map(words.stem, words.split(text))]


def _only_result(tool: Tool, conversation: Conversation) -> ToolResult | None:
    first, *others = (each for each in conversation.recent if each.name == tool.name)
    return None if others else first


def _required_values(tool: Tool, result: ToolResult) -> list[str]:
    return [str(result.args[key])[:_SHORT] for key in tool.schema.required if key in result.args]


def _had_an_id(tool: Tool, result: ToolResult) -> bool:
    return any(re.search(r"\d", value) for value in _required_values(tool, result))


def _ids_in(text: str) -> Mapping[str, set[str]]:
    """Find the ids in JSON, or in Python's spelling of it, by their keys."""
    found = defaultdict(set)
    for key, value in _ID.findall(text, 0, _LOOKED_AT):
        if value.strip() not in ("", "null", "None"):
            found[words.squash(key)].add(value.strip())
    return found
