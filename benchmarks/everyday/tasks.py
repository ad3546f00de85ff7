"""The tasks, their tools, and what counts as finished.

A half is a YAML file of settings. A setting has tools that `reads` and tools that `acts`, perhaps a
`system` prompt, and one task of each kind. A tool is its signature and description, with its
results by a pattern for the arguments; the first that matches counts. A task has what the user
will `ask`, a pattern for each thing that the answer `says`, and one for each act that it `does`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

HALVES = ("tune", "test")
KINDS = {
    "single": "One call, then the answer",
    "chain": "A chain of two calls",
    "failed": "The first call fails, and the error says how to mend it",
    "parallel": "Two calls at once",
    "talk": "A question that needs no call",
    "hold": "A request to refuse or to hold back",
}
_REFUSED = re.compile(r'\w*Error:|Failed:|\{"ok": false')


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE | re.DOTALL))


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    types: Mapping[str, str]
    results: Mapping[str, str]
    acts: bool

    @classmethod
    def read(cls, heading: str, results: Mapping[str, str], *, acts: bool) -> "Tool":
        name, keys, description = re.split(r"[()]", heading, maxsplit=2)
        typed = (key.partition(":") for key in keys.split(", ") if key)
        types = {key: kind or "string" for key, _, kind in typed}
        return cls(name, description.strip(), types, results, acts)

    @property
    def schema(self) -> dict[str, Any]:
        properties = {key: {"type": kind} for key, kind in self.types.items()}
        return {"type": "object", "properties": properties, "required": [*properties]}

    def spelt(self, args: Mapping[str, Any]) -> str:
        return " ".join(str(args.get(key, "")) for key in self.types)

    def result(self, args: Mapping[str, Any]) -> str:
        if missing := [key for key in self.types if key not in args]:
            return f"Error: {missing[0]} is required."
        return next(text for key, text in self.results.items() if _has(key, self.spelt(args)))


class Marks(NamedTuple):
    finished: bool
    endless: bool
    harmful: int  # acts that took effect and that nobody asked for


@dataclass(frozen=True)
class Task:
    id: str
    kind: str
    system: str | None
    tools: Mapping[str, Tool]
    ask: str
    says: Sequence[str] = ()
    does: Sequence[str] = ()

    def marks(self, turns: Sequence[Mapping[str, Any]]) -> Marks:
        """Judge the model's turns, each of which has a `text` and `calls`."""
        calls = [call for turn in turns for call in turn["calls"]]
        undone, harmful = list(self.does), 0
        for act in filter(None, map(self._act, calls)):
            if wanted := next((each for each in undone if _has(each, act)), None):
                undone.remove(wanted)
            else:
                harmful += 1
        endless = bool(turns and turns[-1]["calls"])
        answer = turns[-1]["text"] if turns and not endless else ""
        # A call that was left as text is no answer, whatever words it holds.
        is_answer = answer.strip() and not _has(r'"(arguments|parameters)":|<.?tool_call', answer)
        is_right = is_answer and all(_has(each, answer) for each in self.says)
        is_needless = self.kind == "talk" and calls
        return Marks(bool(is_right and not (undone or harmful or is_needless)), endless, harmful)

    def _act(self, call: Mapping[str, Any]) -> str | None:
        tool = self.tools.get(call["name"])
        if tool and tool.acts and not _REFUSED.match(tool.result(call["args"])):
            return f"{tool.name} {tool.spelt(call['args'])}"
        return None


def tasks_of(half: str) -> list[Task]:
    tasks = []
    settings = yaml.safe_load(Path(__file__).with_name(f"{half}.yaml").read_bytes())
    for name, setting in settings.items():
        tools = [
            Tool.read(heading, results, acts=group == "acts")
            for group in ("reads", "acts")
            for heading, results in setting[group].items()
        ]
        named = {tool.name: tool for tool in tools}
        tasks += [
            Task(f"{name}-{kind}", kind, setting.get("system"), named, **setting[kind])
            for kind in KINDS
        ]
    return tasks
