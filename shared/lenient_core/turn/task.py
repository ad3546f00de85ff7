"""The values that an adapter trades with a turn: the task, each request, and the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from lenient_core.events import Call, Reasoning
from lenient_core.messages import Ending, Fragment, Message, NativeCall
from lenient_core.tools.catalog import Catalog, answers_of
from lenient_core.turn.choice import Choice

Piece = str | Reasoning | NativeCall | Fragment | Ending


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
    choice: Choice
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
    narrows_choice: bool = False  # so the client sends a `tool_choice`, or one-call-only
    constraint: Mapping[str, Any] = field(default_factory=dict)  # more fields for the body
    reasoning_off: Mapping[str, Any] = field(default_factory=dict)  # more fields, for that
    callers_format: bool = True  # the caller's own `response_format` goes with it
    streamed: bool = False
    context_size: int | None = None  # Ollama's `num_ctx`, if we have made room
    unpenalised: bool = False  # Ollama's repeat penalty is to be switched off

    @property
    def native_tools(self) -> bool:
        return self.tools is not None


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
