"""Reads a chat template's source. Ollama cannot render a prompt without loading the model."""

import re

from lenient_core.models.pages import Found

_TAG = re.compile(r"\{[{%]-?\s*(.*?)\s*-?[}%]\}", re.DOTALL)
_STRING = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_ONLY_MENTIONS = re.compile(r"(?m)^(?:(?:el)?if\b.*|set tools = none)$")
_NEAR_THE_END = re.compile(r"\$last\b|len \(slice")


def read(found: Found) -> Found:
    """Only what is missing counts: to mention the tools is not to show them."""
    template = found.get("template") or ""
    if "{%" in template:
        code = "\n".join(_STRING.sub("", tag) for tag in _TAG.findall(template))
        has_tools = re.search(r"(?<![\w.])tools\b", _ONLY_MENTIONS.sub("", code))
        calls = found.get("shows_calls") if "tool_calls" in template else False
        lacks = {"late_system": re.search(r"raise_exception\(.System message must", template)}
    elif ".Messages" in template:
        has_tools, calls = re.search(r"\.Tools\b", template), ".ToolCalls" in template
        lacks = {
            "text_beside_calls": re.search(r"else if \$?\w*\.ToolCalls", template),
            "tools_after_results": _tools_only_near_the_end(template),
        }
    else:
        return found
    if not has_tools:
        return found | {"shows_tools": False}
    return found | {"shows_calls": calls} | {flag: False for flag in lacks if lacks[flag]}


def _tools_only_near_the_end(template: str) -> re.Match[str] | None:
    """Find the condition on a message's position under which a Go template prints the tools."""
    conditions: list[str] = []
    for action in _TAG.findall(template):
        word = action.partition(" ")[0]
        if ".Tools" in action and word not in ("if", "else"):
            return _NEAR_THE_END.search(" ".join(conditions))
        if word in ("else", "end"):
            del conditions[-1:]
        if word in ("if", "else", "range", "with", "define", "block"):
            conditions.append(action)
    return None
