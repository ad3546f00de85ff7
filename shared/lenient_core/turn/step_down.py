"""Ever plainer requests, for a server that refuses ours or chokes on the reply."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from lenient_core.messages import Message
from lenient_core.models.servers import Cause
from lenient_core.turn.task import Request


@dataclass(frozen=True, slots=True)
class Shape:
    """What a request may use."""

    native: bool = True
    constraints: bool = True
    tool_choice: bool = True
    own_form: bool = True  # the family's form of a call, which a server's parser may look for
    system_role: bool = True
    json_only: bool = False  # every reply is held to a call or an answer, as JSON
    late_system: bool = True  # a system message may follow other messages

    def after(self, steps: Iterable["Step"]) -> "Shape":
        return replace(self, **{key: value for step in steps for key, value in step.change.items()})


@dataclass(frozen=True, slots=True)
class Leeway:
    """What the options, the task and the server leave open."""

    leave_native: bool = True
    has_choice: bool = False  # the client sends a `tool_choice`, or one-call-only
    own_parsers: bool = False  # an empty reply may be one that the server has swallowed
    grammar: bool = True


@dataclass(frozen=True)
class Step:
    name: str
    change: Mapping[str, bool]
    causes: tuple[Cause, ...]  # that it may get round
    helps: Callable[[Request, Cause, Leeway], bool]


# Each can be taken once, which bounds the requests of a turn.
STEPS = (
    Step(
        "no_constraint",
        {"constraints": False, "json_only": False},
        (Cause.CONSTRAINT, Cause.SCHEMA, Cause.UNKNOWN),
        lambda request, cause, leeway: bool(request.constraint),
    ),
    Step(
        "no_tool_choice",
        {"tool_choice": False},
        (Cause.CHOICE, Cause.UNKNOWN),
        lambda request, cause, leeway: request.native_tools and leeway.has_choice,
    ),
    Step(
        "one_system_message",
        {"late_system": False},
        (Cause.TEMPLATE, Cause.SYSTEM, Cause.UNKNOWN),
        lambda request, cause, leeway: any(each.role == "system" for each in request.messages[1:]),
    ),
    Step(
        "prompt_mode",
        {"native": False},
        (
            *(Cause.TOOLS, Cause.CHOICE, Cause.TEMPLATE, Cause.SCHEMA, Cause.HISTORY),
            *(Cause.REPLY, Cause.EMPTY, Cause.UNKNOWN),
        ),
        lambda request, cause, leeway: (
            request.native_tools and (leeway.leave_native or cause in (Cause.REPLY, Cause.EMPTY))
        ),
    ),
    Step(
        "neutral_form",
        {"own_form": False},
        (Cause.REPLY, Cause.EMPTY, Cause.UNKNOWN),
        lambda request, cause, leeway: (
            not request.native_tools and (leeway.own_parsers or cause is not Cause.EMPTY)
        ),
    ),
    Step(
        "no_system_role",
        {"system_role": False},
        (Cause.SYSTEM, Cause.TEMPLATE, Cause.UNKNOWN),
        lambda request, cause, leeway: any(each.role == "system" for each in request.messages),
    ),
    Step(
        "json_only",
        {"json_only": True},
        (Cause.REPLY, Cause.UNKNOWN),
        lambda request, cause, leeway: (
            leeway.grammar and not request.native_tools and not request.constraint
        ),
    ),
)


def next_step(shape: Shape, request: Request, cause: Cause, leeway: Leeway) -> Step | None:
    leeway = replace(leeway, grammar=leeway.grammar and shape.constraints)
    for step in STEPS:
        is_new = shape.after([step]) != shape
        if is_new and cause in step.causes and step.helps(request, cause, leeway):
            return step
    return None


def plainest(shape: Shape, request: Request, leeway: Leeway) -> tuple[Step, ...]:
    """Return all the steps that are left, to be taken at once."""
    steps = []
    while step := next_step(shape, request, Cause.UNKNOWN, leeway):
        steps.append(step)
        shape = shape.after([step])
        if step.name == "prompt_mode":  # The tools move into a system message.
            request = replace(request, tools=None, messages=[Message("system"), *request.messages])
    return tuple(steps)
