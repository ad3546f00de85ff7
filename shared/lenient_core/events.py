"""What reading a reply gives. Each record is also an event, told apart by its `type`."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

Reason = Literal[
    "cut_off",
    "syntax",
    "definition_echo",
    "drafted",
    "quoted",
    "unknown_tool",
    "not_exact",
    "forbidden_key",
    "missing_argument",
    "invalid_arguments",
    "too_large",
    "too_deep",
    "too_many_calls",
    "wrong_tool",
    "extra_call",
    "withheld",
    "no_call",
    "no_answer",
    "invented_result",
]
Suspicion = Literal[
    "unclear", "awaits_consent", "mentioned", "recap", "beside_native", "unknown_format"
]


@dataclass(frozen=True, slots=True)
class Text:
    """Prose for the user to see."""

    type: ClassVar[str] = "text"
    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    """The model's thinking, without its markers."""

    type: ClassVar[str] = "reasoning"
    text: str


@dataclass(frozen=True, slots=True)
class Progress:
    """A long call is still arriving; this many characters of it have come."""

    type: ClassVar[str] = "progress"
    characters: int


@dataclass(frozen=True, slots=True)
class Preview:
    """The arguments so far of the reply's call number `index`. A preview never runs."""

    type: ClassVar[str] = "preview"
    index: int
    name: str
    args: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Discard:
    """The previews so far are withdrawn. Any that follow start again from index 0."""

    type: ClassVar[str] = "discard"


@dataclass(frozen=True, slots=True)
class Repair:
    """One change made to a call. `path` is a JSON pointer into the arguments."""

    type: ClassVar[str] = "repair"
    kind: str
    path: str = ""
    before: Any = None
    after: Any = None


@dataclass(frozen=True, slots=True)
class Call:
    """A call that names a bound tool and fits its schema."""

    type: ClassVar[str] = "call"
    id: str = field(compare=False)
    name: str
    args: dict[str, Any]
    dialect: str
    repairs: list[Repair]


@dataclass(frozen=True, slots=True)
class Rejection:
    """A call that must not run. `message` says why, in words meant for the model."""

    type: ClassVar[str] = "rejection"
    name: str | None
    raw: str
    reason: Reason
    message: str = ""
    args: Any = None  # as the model gave them, if they could be read
    # The call as it came, if whoever runs the tool may be given the last word on it.
    as_sent: Call | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Suspect:
    """Text that names a bound tool and looks like a call, but was not taken as one."""

    type: ClassVar[str] = "suspect"
    name: str
    raw: str
    reason: Suspicion


@dataclass(frozen=True, slots=True)
class Doubt:
    """A guard has found something odd in a well-formed reply. `message` is put to the model."""

    type: ClassVar[str] = "doubt"
    guard: str
    message: str
    source: object = field(default=None, repr=False, compare=False)  # the guard itself
    overruled: bool = field(default=False, repr=False, compare=False)  # so it is not asked again


@dataclass(frozen=True, slots=True)
class Retry:
    """The model is being asked again; `attempt` counts the replies so far."""

    type: ClassVar[str] = "retry"
    attempt: int
    reason: str


Event = (
    Text
    | Reasoning
    | Progress
    | Preview
    | Discard
    | Repair
    | Call
    | Rejection
    | Suspect
    | Doubt
    | Retry
)
