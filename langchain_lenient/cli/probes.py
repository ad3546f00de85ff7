"""The doctor's questions. They share their tools, so that the server can reuse the prompt."""

from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import AIMessage, ToolMessage
from pydantic import BaseModel


class Address(BaseModel):
    street: str
    city: str


def get_weather(city: str, unit: Literal["celsius", "fahrenheit"] = "celsius") -> None:
    """Get the weather in a city."""


def add(a: int, b: int) -> None:
    """Add two numbers."""


def set_light(room: str, on: bool) -> None:
    """Switch a room's light on or off."""


def save_note(text: str, tags: list[str] | None = None) -> None:
    """Save a note."""


def send_parcel(to: Address) -> None:
    """Send a parcel."""


def list_rooms() -> None:
    """List the rooms."""


TOOLS: list[Any] = [get_weather, add, set_light, save_note, send_parcel, list_rooms]


@dataclass(frozen=True)
class Probe:
    name: str
    messages: Any
    calls: list[tuple[str, dict[str, Any]]]  # with the arguments that must be among those given
    answer: str = ""
    tool_choice: str | None = None

    def is_passed_by(self, reply: AIMessage) -> bool:
        given = [(call["name"], call["args"]) for call in reply.tool_calls]
        return (
            len(given) == len(self.calls)
            and self.answer in reply.text
            and all(
                any(name == called and _holds(args, wanted) for called, args in given)
                for name, wanted in self.calls
            )
        )


def _holds(given: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(_holds(given.get(k), v) for k, v in wanted.items())
    if isinstance(wanted, str):
        return isinstance(given, str) and wanted.casefold() in given.casefold()
    return type(given) is type(wanted) and bool(given == wanted)


_OSLO = ("get_weather", {"city": "Oslo"})
_ANSWERED = [
    ("user", "What is the weather in Oslo?"),
    AIMessage("", tool_calls=[{"id": "call_1", "name": "get_weather", "args": {"city": "Oslo"}}]),
    ToolMessage("Rain, 11 degrees", tool_call_id="call_1"),
]
PROBES = [
    Probe("one call", "What is the weather in Oslo?", [_OSLO]),
    Probe("numbers", "Add 4172 and 938.", [("add", {"a": 4172, "b": 938})]),
    Probe("a boolean", "Switch the kitchen light off.", [("set_light", {"on": False})]),
    Probe("an enum", "Weather in Lima, in Fahrenheit?", [("get_weather", {"unit": "fahrenheit"})]),
    Probe(
        "a list", "Save the note 'buy milk' with the tag home.", [("save_note", {"tags": ["home"]})]
    ),
    Probe(
        "a nested object",
        "Send a parcel to 5 Elm Road, Leeds.",
        [("send_parcel", {"to": {"city": "Leeds"}})],
    ),
    Probe("no arguments", "List the rooms.", [("list_rooms", {})]),
    Probe("quotes in a value", 'Save this note: she said "hi"', [("save_note", {"text": '"hi"'})]),
    Probe(
        "two calls",
        "Get the weather in Oslo and in Cairo.",
        [_OSLO, ("get_weather", {"city": "Cairo"})],
    ),
    Probe("no call needed", "What is the capital of France?", [], answer="Paris"),
    Probe("using a result", _ANSWERED, [], answer="11"),
    Probe("a forced call", "I am flying to Oslo today.", [_OSLO], tool_choice="get_weather"),
]
