"""Where a turn stands with one model: all that the next request depends on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal

from lenient_core import guards
from lenient_core.guards import Conversation, Guard
from lenient_core.messages import Message
from lenient_core.models.capabilities import Capabilities, Patch
from lenient_core.options import Options
from lenient_core.prompt import history
from lenient_core.prompt.corrections import Corrector
from lenient_core.tools.catalog import tools_of
from lenient_core.turn.judgement import Judgement
from lenient_core.turn.phases import Phases
from lenient_core.turn.steps import Step
from lenient_core.turn.task import Task

Kind = Literal["retry", "question", "step", "format"]


@dataclass(frozen=True, slots=True)
class Followup:
    """The request that follows a reply.

    With a `note`, the model is shown its reply and told that. Without one, the last request is sent
    again as the `steps` change it.
    """

    kind: Kind  # A rung counts those of its kind, to keep to its limit.
    reason: str
    after: Judgement
    note: Callable[[Corrector], str] | None = None
    steps: tuple[Step, ...] = ()
    calls: tuple[str, int] | None = None  # A grammar may hold the reply to so many of this tool.
    frees: bool = False  # From now on, no constraint of ours may be sent.
    expects_call: bool = False  # A call has been lost, so from now on silence is no answer.
    formats: bool = False  # It begins the second run, which puts the answer into its schema.


@dataclass(frozen=True, slots=True)
class State:
    task: Task
    options: Options
    can: Capabilities
    conversation: Conversation
    phases: Phases
    guards: Sequence[Guard]
    messages: Sequence[Message]  # those of the conversation, as the model is to see them
    followups: tuple[Followup, ...] = ()

    @classmethod
    def first(cls, task: Task, options: Options, can: Capabilities) -> "State":
        can, wording = can.patched(_of_user(options, can)), can.family.wording
        chosen = guards.chosen(options.guards, () if can.calls_natively else guards.DEFAULT)
        phases = Phases.of(task, can)
        tools = {name: tools_of(task.catalog)[name] for name in phases.work.allowed}
        messages = history.cleaned(task.messages, task.catalog, wording)
        conversation = Conversation(messages, tools, wording)
        phases = phases.under(chosen, conversation, task)
        return cls(task, options, can, conversation, phases, chosen, messages)

    def after(self, followup: Followup) -> "State":
        can = self.can.patched(*(step.patch for step in followup.steps))
        if not followup.formats:
            return replace(self, can=can, followups=(*self.followups, followup))
        spent = [each for each in self.followups if each.kind != "question"]
        phases = self.phases.to_format(followup.after.reply.text.strip())
        return replace(self, phases=phases, followups=(*spent, followup))

    def count(self, kind: Kind) -> int:
        return sum(followup.kind == kind for followup in self.followups)

    @property
    def asked(self) -> Followup | None:
        """The followup whose note the next request carries."""
        last = next((each for each in reversed(self.followups) if each.kind != "step"), None)
        return last if last and last.note else None

    @property
    def rejected(self) -> Judgement | None:
        """The reply that the next request corrects."""
        asked = self.asked
        return asked.after if asked and asked.after.rejections else None

    @property
    def doubted(self) -> Judgement | None:
        """The reply that was last asked about. It stands if no better one comes."""
        return next((each.after for each in self.followups[::-1] if each.kind == "question"), None)

    @property
    def first_error(self) -> Exception | None:
        """The first since the last reply."""
        steps = takewhile(lambda each: each.kind == "step", reversed(self.followups))
        errors = [each.after.failure.error for each in steps if each.after.failure]
        return errors[-1] if errors else None


def _of_user(options: Options, can: Capabilities) -> Patch:
    if options.tool_mode == "native" and not can.client.takes_tools:
        raise ValueError(
            f"tool_mode is 'native', but {can.client.model} has no tool support. "
            "Use 'auto' or 'prompt'."
        )
    patch = {} if options.constrain else {"own_constraints": False}
    if options.tool_mode == "auto":
        return patch
    native = options.tool_mode == "native"
    return patch | {"shows_tools": native, "stays_native": True}
