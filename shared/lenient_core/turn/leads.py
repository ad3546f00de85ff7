"""Points a model from a result to the next tool of a chain.

A small model finds a file's id, and then makes up what the file holds. It does whatever it is
pointed at, even under an "if". So only tools that read are named.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from lenient_core.guards.conversation import Conversation
from lenient_core.language import words
from lenient_core.tools.catalog import Tool
from lenient_core.tools.results import ToolResult

_FEW = 3  # Of a longer list, the model has picked what it needs.
_LOOKED_AT = 10_000  # characters of a result. Its start shows what kind of rows it holds.
_SUMMARY = 200  # characters of a description. Its start says what the tool gives.
_ID = re.compile(r"""["']([\w -]{0,60}id)["']\s*:\s*["']?([^"',}\]]*)""", re.IGNORECASE)
_PAIR = re.compile(r"(?<![\w-])(?=([\w-]{2,40}),? (\w{1,4}) ([\w-]{2,40}))")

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
                break
            return note.format(key=key, name=names[name], last=names.get(last.name, last.name))
    return ""


def _back(last: Tool, conversation: Conversation) -> Ways:
    """From a call that failed with a name in place of an id, to the look-up that it skipped."""
    result, used = conversation.recent[-1], {each.name for each in conversation.recent}
    if last.read_only and conversation.failed(result) and not _was_given_an_id(result):
        for tool in (each for each in conversation.tools.values() if each.name not in used):
            yield from ((tool.name, key) for key in last.schema.required if _gives(tool, key))


def _beside(last: Tool, conversation: Conversation) -> Ways:
    """From a call for Lima to one for Cairo, if the user asked about "Lima and Cairo"."""
    given = " ".join(str(r.args) for r in conversation.recent if r.name == last.name).casefold()
    pairs = _PAIR.findall(conversation.request[-_LOOKED_AT:])
    for first, joint, second in () if conversation.failed(conversation.recent[-1]) else pairs:
        are_names = all(w[0].isupper() or re.search(r"\d", w) for w in (first, second))
        missing = [word for word in (first, second) if word.casefold() not in given]
        if joint in words.CONJUNCTIONS and are_names and len(missing) == 1:
            yield last.name, missing[0]


def _onward(last: Tool, conversation: Conversation) -> Ways:
    """From a look-up to a tool that takes what it gives, and first to one that the user named."""
    result, asked = conversation.recent[-1], _stems(conversation.request[-_LOOKED_AT:])
    found = not conversation.came_to_nothing(result)
    is_again = sum(each.name == last.name for each in conversation.recent) > 1
    if is_again or not (found or conversation.failed(result) or _was_given_an_id(result)):
        return
    used = {each.name for each in conversation.recent if not (found and conversation.failed(each))}
    held = _ids_in(result.text).keys() - map(words.squash, last.schema.properties)
    unused = [tool for tool in conversation.tools.values() if tool.name not in used]
    named = [tool for tool in unused if asked & _stems(tool.name) - _stems(last.name)]
    for tool in [*named, *(tool for tool in unused if tool.read_only)]:
        for key in tool.schema.required:
            is_the_answer = found and _stems(key, slice(-1, None)) <= asked and tool not in named
            if (words.squash(key) in held or _gives(last, key)) and not is_the_answer:
                yield tool.name, key


def _further(last: Tool, conversation: Conversation) -> Ways:
    """From one row of a short list to the others."""
    results = conversation.recent
    for key in last.schema.required:
        kind = words.squash(key)
        opened = {v for r in results if r.name == last.name for v in _ids_in(str(r.args))[kind]}
        found = {v for r in results if r.name != last.name for v in _ids_in(r.text)[kind]}
        if 0 < len(found - opened) <= _FEW:
            yield last.name, key


def _was_given_an_id(result: ToolResult) -> bool:
    return bool(re.search(r"\d", str(result.args)))


def _gives(tool: Tool, key: str) -> bool:
    """`search_files` gives a `file_id`, and "Find a book's ISBN" an `isbn`, unless it takes one."""
    wanted = _stems(key, slice(-1)) or _stems(key)
    is_said = wanted <= _stems(f"{tool.name} {tool.description[:_SUMMARY]}")
    return tool.read_only and is_said and key not in tool.schema.properties


def _stems(text: str, part: slice = slice(None)) -> set[str]:
    return set(map(words.stem, words.split(text)[part]))


def _ids_in(text: str) -> Mapping[str, set[str]]:
    """Find the ids in JSON, or in Python's spelling of it, by their keys."""
    found = defaultdict(set)
    for key, value in _ID.findall(text, 0, _LOOKED_AT):
        found[words.squash(key)].add(value.strip())
    return found
