"""The frozen values that adapters trade with the core. Framework objects pass unopened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal

from lenient_core.events import Call, Reasoning
from lenient_core.parsing.raw import NativeCall as NativeCall
from lenient_core.repair.catalog import Catalog, answers_of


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
    extra: Any = None  # whatever the adapter wants back, also when the message is rebuilt

    def with_fields(self, **fields: str) -> "Message":
        copy = Message(*_MEMBERS(self))  # `replace` takes four times as long.
        copy.fields = fields
        return copy


_MEMBERS = attrgetter(*Message.__match_args__)


@dataclass(frozen=True, slots=True)
class Output:
    """How a structured answer is wanted. Its schemas are in the catalog, marked as answers."""

    as_text: bool = False  # as JSON text, and not as a call
    fields: Mapping[str, Any] = field(default_factory=dict)  # by which the bare client asks for it
    agent_corrects: bool = False  # the caller's agent handles an answer that does not fit
    may_decline: bool = False  # the messages quote an answer in prose, which may be a refusal


@dataclass(frozen=True, slots=True)
class Task:
    """What the caller asks of a turn."""

    messages: Sequence[Message]
    catalog: Catalog
    choice: Any = None  # a `tool_choice` in any framework's spelling
    parallel: bool = True
    response_format: bool = False  # the caller has set one, which is the server's business
    server_tools: bool = False  # some tools are the provider's own, and not in the catalog
    output: Output = field(default_factory=Output)

    @property
    def answer_tools(self) -> tuple[str, ...]:
        return answers_of(self.catalog)


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]
    fallback: bool = False  # for the second model
    tools: tuple[str, ...] | None = None  # those to hand to the server; None in prompt mode
    # The caller's `tool_choice` and one-call-only, a plain demand for a call, or neither.
    choice: Literal["given", "required"] | None = "given"
    constraint: Mapping[str, Any] = field(default_factory=dict)  # more fields for the body
    callers_format: bool = True  # the caller's own `response_format` goes with it
    streamed: bool = False
    unpenalised: bool = False  # Ollama's options are to be extended by `no_repeat_penalty`

    @property
    def native_tools(self) -> bool:
        return self.tools is not None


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


Piece = str | Reasoning | NativeCall | Fragment | Ending


@dataclass(frozen=True, slots=True)
class Transcript:
    """A reply as it came."""

    note: str = ""  # what we had added to the conversation
    text: str = ""
    calls: Sequence[NativeCall] = ()
    ending: Ending = field(default_factory=Ending)
    invented_from: int | None = None


@dataclass(frozen=True, slots=True)
class InvalidCall:
    id: str
    name: str
    arguments: str
    error: str


@dataclass(frozen=True, slots=True)
class Outcome:
    text: str
    reasoning: str
    calls: Sequence[Call]
    invalid: Sequence[InvalidCall]
    usage: Mapping[str, Any]
    report: dict[str, Any]
    extra: Any  # from the ending of the reply that stands
    as_written: bool = False  # that reply's text and calls stand as the server gave them
