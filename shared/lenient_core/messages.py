"""A conversation's messages, and the parts of a reply. Framework objects pass unopened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class NativeCall:
    """A call in a framework's own structure. Arguments that came as text are left as text."""

    id: str | None
    name: str
    args: Any


@dataclass(slots=True)
class Message:
    """It is never changed. It is not frozen only because a long history makes thousands."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    media: Sequence[Any] = ()  # images and other blocks that are not text
    calls: Sequence[NativeCall] = ()
    call_id: str | None = None  # of the call that a tool message answers
    name: str | None = None
    report: Mapping[str, Any] | None = None
    source: Any = None  # the framework's message, for as long as it can be sent as it is
    note: str = ""  # to be added at the end
    failed: bool = False  # the framework marks this tool result as an error
    reasoning: str = ""  # that led to an assistant's message
    fields: Mapping[str, str] = field(default_factory=dict)  # to add on the wire: no client does
    as_developer: bool = False  # a system message that goes under OpenAI's role for it
    extra: Any = None  # whatever the adapter wants back, also when the message is rebuilt

    def with_fields(self, **fields: str) -> "Message":
        copy = Message(*_MEMBERS(self))  # `replace` takes four times as long.
        copy.fields = fields
        return copy


_MEMBERS = attrgetter(*Message.__match_args__)


@dataclass(frozen=True, slots=True)
class Fragment:
    """Part of a native call, as a stream carries it."""

    index: int | None
    id: str | None
    name: str | None
    args: str


@dataclass(frozen=True, slots=True)
class Ending:
    """The last piece of a reply."""

    finish_reason: str | None = None
    usage: Mapping[str, Any] = field(default_factory=dict)
    extra: Any = None  # whatever the adapter wants back
    settled: bool = False  # it holds a refusal or media, so no text is missing from it


@dataclass(frozen=True, slots=True)
class Transcript:
    """A reply as it came."""

    note: str = ""  # what we had added to the conversation
    text: str = ""
    calls: Sequence[NativeCall] = ()
    ending: Ending = field(default_factory=Ending)
    invented_from: int | None = None
