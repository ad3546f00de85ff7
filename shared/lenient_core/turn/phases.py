"""What a turn asks for, first and last, under the caller's choice and the declared rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from lenient_core.guards import Guard
from lenient_core.guards.conversation import Conversation
from lenient_core.guards.order import OnlyAfter, Rule
from lenient_core.guards.repeats import LOOP, equal_results
from lenient_core.turn.choice import Choice
from lenient_core.turn.task import Task


@dataclass(frozen=True, slots=True)
class Phases:
    """A model that has tools and a schema is free to answer in prose, which then goes into it."""

    work: Choice
    answer: Choice | None = None  # None if the turn has one phase
    goal: str | None = None  # the call that a forced rule of the user's waits for
    blocked: Mapping[str, str] = field(default_factory=dict)  # a tool -> the one it must follow

    @classmethod
    def of(cls, task: Task, *, frontier: bool) -> "Phases":
        given = task.choice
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
