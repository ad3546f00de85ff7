"""What a turn asks for, first and last, under the caller's choice and the declared rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from lenient_core.guards import Guard
from lenient_core.guards.conversation import Conversation
from lenient_core.guards.order import DeclaredRule, OnlyAfter
from lenient_core.guards.repeats import LOOP, equal_results
from lenient_core.models.capabilities import Capabilities
from lenient_core.turn.choice import Choice
from lenient_core.turn.task import Task


@dataclass(frozen=True, slots=True)
class Phases:
    """A model that has tools and a schema is free to answer in prose, which then goes into it."""

    work: Choice
    answer: Choice | None = None  # None if the turn has one phase
    goal: str | None = None  # the call that a forced rule of the user's waits for
    blocked: Mapping[str, str] = field(default_factory=dict)  # a tool -> the one it must follow
    draft: str | None = None  # in the second run: the answer in words, to be put into its schema

    @classmethod
    def of(cls, task: Task, can: Capabilities) -> "Phases":
        given, output = task.choice, task.output
        if not task.answer_tools:
            return cls(given)
        tools = tuple(name for name in given.allowed if name not in task.answer_tools)
        work = Choice(tools, given.forced and output.as_text, given.spelling)
        if can.holds_format and output.fields:
            return cls(work)
        if can.holds_format and tools and not output.as_text:
            return cls(given)
        answer = Choice(task.answer_tools, True, "mode" if tools else given.spelling)
        phases = cls(work, answer) if tools else cls(answer)
        # The framework's own request quotes the answer, which may be a refusal.
        return phases.to_format("") if output.may_decline and not can.holds_format else phases

    def to_format(self, draft: str) -> "Phases":
        return replace(self, work=self.answer or self.work, draft=draft)

    @property
    def formatting(self) -> bool:
        return self.draft is not None

    @property
    def accepted(self) -> Choice:
        """An answer in the schema is welcome before it has been asked for."""
        if self.answer is None or self.formatting:
            return self.work
        return Choice(self.work.allowed + self.answer.allowed, self.work.forced)

    def under(self, guards: Sequence[Guard], conversation: Conversation, task: Task) -> "Phases":
        """Apply the rules that the user has declared with `force=True`."""
        rules = [
            rule for rule in guards if isinstance(rule, DeclaredRule) and rule.holds(conversation)
        ]
        blocked = {rule.tool: rule.first for rule in rules if isinstance(rule, OnlyAfter)}
        goal = next((rule.tool for rule in rules if not isinstance(rule, OnlyAfter)), None)
        if goal is None:
            return replace(self, blocked=blocked)
        tools = tuple(name for name in self.work.allowed if name not in task.answer_tools)
        # A model that insists on a loop has nothing left to try, and would never reach the goal.
        if max(equal_results(conversation).values(), default=0) > LOOP:
            tools = tuple({blocked.get(goal, goal)}.intersection(tools)) or tools
        return Phases(Choice(tools, forced=True), None, goal, blocked)
