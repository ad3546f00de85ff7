"""A call as the model wrote it, before anything is known about its name or arguments."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any, Protocol

from lenient_core.events import Reason, Repair, Suspicion

MAX_CALL_SIZE = 16 * 1024 * 1024
MAX_DEPTH = 100
MAX_CALLS = 256
MAX_NAME_SIZE = 300  # A longer name counts only as it is spelt, and its words are not read.

LIMITS: dict[Reason, str] = {
    "too_large": "The call is larger than the limit of 16 MB.",
    "too_deep": f"The call is nested deeper than the limit of {MAX_DEPTH} levels.",
    "too_many_calls": f"The reply has more than the limit of {MAX_CALLS} calls.",
}


class Marking(IntEnum):
    """How surely the text around a candidate says that it is a call."""

    BARE = 0  # nothing does
    LABEL = 1  # words or tags that also occur in prose: the name must be a bound tool's
    MARKED = 2  # tags that only calls use, though a sentence may quote them
    TOKEN = 3  # special tokens


class Untyped(str):
    """A tagged value: text whose type only the schema can tell."""

    __slots__ = ()


class Spelled(float):
    """A number that remembers how it was written, in case it has to become text (`1.10`)."""

    __slots__ = ("spelling",)
    spelling: str

    def __new__(cls, spelling: str) -> "Spelled":
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number


@dataclass(slots=True)
class RawCall:
    name: str | None
    args: Any
    dialect: str
    raw: str
    marking: Marking = Marking.MARKED
    repairs: list[Repair] = field(default_factory=list)
    problem: Reason | None = None
    detail: str = ""
    id: str | None = None
    is_code: bool = False  # it has the shape of a call, but reads as a signature or a program
    is_object: bool = False  # it is one JSON object or XML element, with a name and arguments


class Place(Enum):
    APART = "on its own"
    FENCED = "alone in a code fence"
    CODE = "in a Python fence with no list around it, where it may as well be code"
    INLINE = "inside a sentence or an expression, or attached to the quotation or data above it"
    QUOTED = "in a quotation, a link, a table, data or a program"


class Outlook(Enum):
    """What can be told of a candidate before the reply has ended."""

    OPEN = "what follows it decides"
    PRESENTED = "prose introduces it, so it may be an illustration"
    RULED_OUT = "it will not run, whatever follows"


@dataclass(slots=True)
class Candidate:
    """Calls that stand side by side in a reply, and so are made or mentioned together."""

    calls: list[RawCall]
    place: Place
    lead_in: str  # the prose before it
    opens: bool  # nothing stands before it
    start: int  # where it is in the visible text
    end: int
    answered: bool = False  # an invented result follows, so what comes later is not about it
    outlook: Outlook = Outlook.OPEN
    doubt: Suspicion | None = None  # why it does not run; "unclear" asks the model

    @property
    def ruled_out(self) -> bool:
        return self.outlook is Outlook.RULED_OUT

    @property
    def marked(self) -> bool:
        """Whether it has markup that only calls use, and no fence to quote that markup."""
        return self.calls[0].marking >= Marking.MARKED and self.place is not Place.FENCED


class Tools(Protocol):
    """The little that parsing has to know about the bound tools."""

    def resolves(self, call: RawCall) -> bool: ...

    def keys_of(self, name: str) -> Collection[str]: ...

    def could_name(self, prefix: str) -> bool: ...

    def __contains__(self, name: str) -> bool: ...
