"""Has a server render sample conversations, to see what its chat template shows the model."""

from collections.abc import Callable, Generator
from typing import Any

from lenient_core.models.pages import Asking, Found, Page, Probe

# A request -> its prompt: empty if the template refuses it, None if the server has failed.
Render = Callable[[Page], Generator[Probe, None, str | None]]

# Each part of the samples holds a word that no template has.
_TOOL, _SYSTEM, _ASKED, _ARGUMENT, _RESULT, _LATE = (f"sample{n}word" for n in range(6))
_PARAMETERS = {
    "type": "object",
    "properties": {"key": {"type": "string", "description": "The key."}},
    "required": ["key"],
}
_FUNCTION = {"name": "look_up", "description": _TOOL, "parameters": _PARAMETERS}


def _said(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "content": text}


def _step(count: int = 1, text: str = "") -> list[dict[str, Any]]:
    ids = [f"call{number:05}" for number in range(count)]
    function = {"name": "look_up", "arguments": f'{{"key": "{_ARGUMENT}"}}'}
    calls = [{"id": each, "type": "function", "function": function} for each in ids]
    results = [_said("tool", _RESULT) | {"tool_call_id": each} for each in ids]
    return [_said("assistant", text) | {"tool_calls": calls}, *results]


# A flag of `Family`, what follows the user's message in its sample, and how many calls that holds.
_VARIANTS = (
    ("text_beside_calls", _step(text="Let me see."), 1),
    ("parallel_history", _step(2), 2),
    ("user_after_tool", [*_step(), _said("user", "Go on.")], 1),
)


def seen(render: Render, found: Found) -> Asking:
    """What is seen overrides what the server has said of its template."""
    offer: Page = {"tools": [{"type": "function", "function": _FUNCTION}]}

    def prompt(*messages: Page) -> Generator[Probe, None, str | None]:
        return render({"messages": messages, **offer})

    system, user = _said("system", _SYSTEM), _said("user", _ASKED)
    if (bare := (yield from prompt(user))) == "":
        offer = {}  # A template may refuse any request that has tools.
        bare = yield from prompt(user)
    if not bare or _ASKED not in bare:
        return found
    first = yield from prompt(system, user)
    opening = [system, user] if first else [user]
    second = yield from prompt(*opening, *_step())
    late = yield from prompt(*opening, _said("assistant", "Yes."), _said("system", _LATE), user)
    if first is None or second is None or late is None:
        return found
    found = _compared(found, bare, first, second, late)
    for flag, rest, calls in _VARIANTS if found["shows_tools"] else ():
        if _shows_fewer((yield from prompt(*opening, *rest)), second, calls):
            found[flag] = False
    return found


def _shows_fewer(prompt: str | None, of_one_call: str, calls: int) -> bool:
    parts = (_ARGUMENT, _RESULT)
    return prompt is not None and any(prompt.count(p) < calls * of_one_call.count(p) for p in parts)


def _compared(found: Found, bare: str, first: str, second: str, late: str) -> Found:
    """The prompts: with no system message, with one, after a result, and with a later one."""
    default = _default_system_prompt(bare, first)
    shows_tools = _TOOL in (first or bare) and _RESULT in second
    holds = {
        "tools_after_results": not shows_tools or _TOOL in second,
        "late_system": _LATE in late and all(p in late for p in (_SYSTEM, _TOOL) if p in first),
        "system_is_free": default is not None,
    }
    return found | {
        "template": found.get("template") or second or bare,
        "shows_tools": shows_tools,
        "shows_calls": _ARGUMENT in second,
        "system_role": _SYSTEM in (second if shows_tools else first),
        "system_prompt": default,
        **{flag: None if held else False for flag, held in holds.items()},  # It only switches off.
    }


def _default_system_prompt(bare: str, given: str) -> str | None:
    """Return the text whose place a system message takes; None if it cannot be cut out."""
    if not given or all(word in given for word in bare.split()):
        return ""
    before, _, after = (part.strip() for part in given.partition(_SYSTEM))
    default = bare.strip().removeprefix(before).removesuffix(after)
    is_cut_out = len(before + default + after) == len(bare.strip())
    return default.strip() if is_cut_out and _TOOL not in default else None
