"""A reply that sends a failed call again, or passes over a failed or empty result."""

from typing import Any

from lenient_core.coercers import ToolResult
from lenient_core.conversation import Conversation
from lenient_core.guards.speech import UNABLE, is_settled, phrases
from lenient_core.reading import Reply

_PASSING = phrases(r"time[d ]*out|try again|retry|temporar|rate.?limit|unavailable|busy")
_ADMITS = phrases(
    r"""\b(?:no|not|none|nothing|never|fail|error|unable|cannot|unfortunate|sorry|issue|problem
    |empty|invalid|unavailable|missing|denied|wrong|zero|0\b|nicht|kein|fehl|pas\b|aucun|erreur
    |não|nenhum|erro|ning|non\b|не|нет|ошибк)|n't|没|未|失败|错误|ません|失敗|없|실패"""
)


def after_an_error(reply: Reply, conversation: Conversation) -> str | None:
    wording = conversation.wording
    failed = [result for result in conversation.latest if conversation.failed(result)]
    for call in reply.calls:
        tries = [r for r in conversation.recent if (r.name, r.args) == (call.name, call.args)]
        if tries and tries[-1] in failed and (tries[1:] or not _PASSING.search(tries[-1].text)):
            return wording.failed_again.format(name=call.name)
    text = reply.text.strip()
    if reply.calls or not text or _ADMITS.search(text) or UNABLE.search(text):
        return None
    bad = failed or [each for each in conversation.latest if _found_nothing(each, conversation)]
    if bad and not is_settled(text, conversation):
        return wording.ignored_error.format(name=bad[0].name)
    return None


def _found_nothing(result: ToolResult, conversation: Conversation) -> bool:
    """From a tool that acts, an empty result means that all went well."""
    tool = conversation.tools.get(result.name)
    return bool(tool and tool.read_only) and _is_empty(result.data or result.text.strip())


def _is_empty(data: Any) -> bool:
    if isinstance(data, dict):
        return all(map(_is_empty, data.values()))
    return data in ("", "[]", "{}", "null", "None", None, [])
