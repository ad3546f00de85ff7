"""Which tools a reply may call, and whether it must. Enforced here, since some servers do not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lenient_core.conversation import Conversation
from lenient_core.events import Call, Rejection
from lenient_core.guards import Guard
from lenient_core.guards.order import OnlyAfter, Rule
from lenient_core.guards.repeats import LOOP, equal_results
from lenient_core.messages import Task
from lenient_core.prompting.wording import ONLY_ALLOWED
from lenient_core.reading import Verdict
from lenient_core.repair.catalog import Catalog


@dataclass(frozen=True, slots=True)
class Choice:
    allowed: tuple[str, ...]  # empty if tools are switched off
    forced: bool = False
    spelling: str = "mode"  # the caller gave a "mode", a tool's "name", or a "list" of tools

    @classmethod
    def read(cls, given: Any, catalog: Catalog) -> "Choice":
        """Read a `tool_choice`, in any framework's spelling."""
        if isinstance(given, Mapping):
            if given.get("type") == "allowed_tools":
                listed = given.get("allowed_tools", given)
                names = [_bound(name, catalog) for name in map(_name, listed["tools"]) if name]
                return cls(tuple(names), bool(names) and listed.get("mode") == "required", "list")
            if name := _name(given):
                return cls((_bound(name, catalog),), True, "name")
            kind = given.get("type")  # {"type": "any"}, or one of a provider's built-in tools
            given = kind if kind in ("none", "any", "required") else None
        if given in (None, False, "auto"):
            return cls(tuple(catalog))
        if given == "none":
            return cls(())
        if given in (True, "any", "required"):
            return cls(tuple(catalog), forced=bool(len(catalog)))
        return cls((_bound(given, catalog),), True, "name")

    @property
    def only_tool(self) -> str | None:
        return self.allowed[0] if self.forced and len(self.allowed) == 1 else None

    def enforce(self, verdict: Verdict) -> Verdict:
        if isinstance(verdict, Call) and verdict.name not in self.allowed:
            message = ONLY_ALLOWED.format(names=", ".join(self.allowed))
            return Rejection(verdict.name, "", "wrong_tool", message, verdict.args)
        return verdict


@dataclass(frozen=True, slots=True)
class Phases:
    """A model that has tools and a schema is free to answer in prose, which then goes into it."""

    work: Choice
    answer: Choice | None = None  # None if the turn has one phase
    goal: str | None = None  # the call that a forced rule of the user's waits for
    blocked: Mapping[str, str] = field(default_factory=dict)  # a tool -> the one it must follow

    @classmethod
    def of(cls, task: Task, *, frontier: bool) -> "Phases":
        given = Choice.read(task.choice, task.catalog)
        if not task.answer_tools:
            return cls(given)
        tools = tuple(name for name in given.allowed if name not in task.answer_tools)
        work = Choice(tools, given.forced and task.output.as_text, given.spelling)
        if frontier and task.output.fields:  # Its server holds it to the caller's format.
            return cls(work)
        if frontier and tools and not task.output.as_text:
            return cls(given)
        answer = Choice(task.answer_tools, True, "mode" if tools else given.spelling)
        return cls(work, answer) if tools else cls(answer)

    def choice(self, *, answering: bool) -> Choice:
        """An answer in the schema is welcome before it has been asked for."""
        if self.answer is None:
            return self.work
        working = Choice(self.work.allowed + self.answer.allowed, self.work.forced)
        return self.answer if answering else working

    def under(self, guards: Sequence[Guard], conversation: Conversation, task: Task) -> "Phases":
        """Apply the rules that the user has declared with `force=True`."""
        rules = [rule for rule in guards if isinstance(rule, Rule) and rule.holds(conversation)]
        blocked = {rule.tool: rule.first for rule in rules if isinstance(rule, OnlyAfter)}
        goal = next((rule.tool for rule in rules if not isinstance(rule, OnlyAfter)), None)
        if goal is None:
            return replace(self, blocked=blocked)
        tools = tuple(name for name in self.work.allowed if name not in task.answer_tools)
        # A model that insists on a loop has nothing left to try, and would never reach the goal.
        if max(equal_results(conversation).values(), default=0) > LOOP:
            tools = tuple({blocked.get(goal, goal)}.intersection(tools)) or tools
        return Phases(Choice(tools, forced=True), None, goal, blocked)


def _name(tool: Mapping[str, Any]) -> str | None:
    name: str | None = tool.get("function", tool).get("name")
    return name


def _bound(name: str, catalog: Catalog) -> str:
    if name not in catalog:
        raise ValueError(
            f"tool_choice is {name!r}, but no tool of that name is bound. "
            f"Use 'auto', 'any', 'none' or one of: {', '.join(catalog)}."
        )
    return name
