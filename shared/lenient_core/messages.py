"""What passes between an adapter and the core. Framework objects travel through unopened."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from lenient_core.events import Call, Reasoning
from lenient_core.repair.catalog import Catalog


@dataclass(frozen=True, slots=True)
class NativeCall:
    """A call in a framework's own structure. Arguments that came as text are left as text."""

    id: str | None
    name: str
    args: Any


def listed_calls(calls: Any) -> list[NativeCall]:
    """Read calls in the shape that OpenAI and Ollama send."""
    functions = [(part(call, "id"), part(call, "function")) for call in calls or ()]
    return [NativeCall(id, part(f, "name") or "", part(f, "arguments")) for id, f in functions]


def part(holder: Any, name: str) -> Any:
    """Read from a dict or an object: the clients use both."""
    return holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    media: Sequence[Any] = ()  # images and other blocks that are not text
    calls: Sequence[NativeCall] = ()
    call_id: str | None = None  # of the call that a tool message answers
    name: str | None = None
    report: Mapping[str, Any] | None = None
    source: Any = None  # the framework's message, for as long as it can be sent as it is
    note: str = ""  # to be added at the end


@dataclass(frozen=True, slots=True)
class Task:
    """What the caller asks of a turn."""

    messages: Sequence[Message]
    catalog: Catalog
    choice: Any = None  # a `tool_choice` in any framework's spelling
    parallel: bool = True
    response_format: bool = False  # the caller has set one
    schema_output: bool = False  # constrain even the first request, to the one tool's schema
    server_tools: bool = False  # some tools are the provider's own, and not in the catalog
    validators: Mapping[str, Callable[[dict[str, Any]], object]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]
    fallback: bool  # for the second model
    native_tools: bool
    constraint: Mapping[str, Any]  # further fields for the body of the request
    unpenalised: bool = False  # Ollama's options are to be extended by `no_repeat_penalty`


@dataclass(slots=True)
class Ending:
    """All of a reply that is not text. It is the last piece."""

    calls: Sequence[NativeCall] = ()
    finish_reason: str | None = None
    usage: Mapping[str, Any] = field(default_factory=dict)
    extra: Any = None  # whatever the adapter wants back


Piece = str | Reasoning | Ending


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
    extra: Any  # from the last attempt's ending
