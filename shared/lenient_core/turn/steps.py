"""Ever plainer requests, for a server that refuses ours or chokes on the reply."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from lenient_core.messages import Message
from lenient_core.models.capabilities import Capabilities, Patch
from lenient_core.models.servers import Cause
from lenient_core.turn.task import Request


@dataclass(frozen=True)
class Step:
    name: str
    patch: Patch = field(default_factory=dict)
    causes: tuple[Cause, ...] = ()  # that it may get round, beside an unknown one
    helps: Callable[[Request, Cause, Capabilities], bool] = lambda request, cause, can: True


_LOST = (Cause.REPLY, Cause.EMPTY)

# Each can be taken once, which bounds the requests of a turn.
STEPS = (
    Step(
        "no_constraint",
        {"constraints": False, "json_only": False},
        (Cause.CONSTRAINT, Cause.SCHEMA),
        lambda request, cause, can: bool(request.constraint),
    ),
    Step(
        "no_tool_choice",
        {"tool_choice": False},
        (Cause.CHOICE,),
        lambda request, cause, can: request.native_tools and request.narrows_choice,
    ),
    Step(
        "one_system_message",
        {"late_system": False},
        (Cause.TEMPLATE, Cause.SYSTEM),
        lambda request, cause, can: any(each.role == "system" for each in request.messages[1:]),
    ),
    Step(
        "prompt_mode",
        {"shows_tools": False},
        (Cause.TOOLS, Cause.CHOICE, Cause.TEMPLATE, Cause.SCHEMA, Cause.HISTORY, *_LOST),
        lambda request, cause, can: (
            request.native_tools and (cause in _LOST or not can.stays_native)
        ),
    ),
    Step(
        "neutral_form",
        {"own_form": False},
        _LOST,
        lambda request, cause, can: (
            not request.native_tools and (can.may_swallow or cause is not Cause.EMPTY)
        ),
    ),
    Step(
        "no_system_role",
        {"system_role": False},
        (Cause.SYSTEM, Cause.TEMPLATE),
        lambda request, cause, can: any(each.role == "system" for each in request.messages),
    ),
    Step(
        "json_only",
        {"json_only": True},
        (Cause.REPLY,),
        lambda request, cause, can: (
            not (request.native_tools or request.constraint) and bool(can.constraint({"anyOf": []}))
        ),
    ),
)
NO_CONSTRAINT, PROMPT_MODE = (
    step for step in STEPS if step.name in ("no_constraint", "prompt_mode")
)


def next_step(can: Capabilities, request: Request, cause: Cause) -> Step | None:
    fitting = (step for step in STEPS if cause is Cause.UNKNOWN or cause in step.causes)
    new = (step for step in fitting if can.patched(step.patch) != can)
    return next((step for step in new if step.helps(request, cause, can)), None)


def plainest(can: Capabilities, request: Request) -> tuple[Step, ...]:
    """Return all the steps that are left, to be taken at once."""
    steps = []
    while step := next_step(can, request, Cause.UNKNOWN):
        steps.append(step)
        can = can.patched(step.patch)
        if step.name == "prompt_mode":  # The tools move into a system message.
            request = replace(request, tools=None, messages=[Message("system"), *request.messages])
    return tuple(steps)
