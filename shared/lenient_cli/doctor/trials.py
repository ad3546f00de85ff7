"""The doctor's questions. They share their tools, so that the server can reuse the prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, tool
from pydantic import BaseModel


class Address(BaseModel):
    street: str
    city: str


@tool
def get_weather(city: str, unit: Literal["celsius", "fahrenheit"] = "celsius") -> str:
    """Get the weather in a city."""
    sky, degrees = ("Rain", 11) if "oslo" in city.lower() else ("Sun", 29)
    return f"{sky}, {degrees if unit == 'celsius' else round(degrees * 1.8 + 32)} degrees"


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool
def set_light(room: str, on: bool) -> str:
    """Switch a room's light on or off."""
    return f"The light in the {room} is {'on' if on else 'off'}."


@tool
def save_note(text: str, tags: list[str] | None = None) -> str:
    """Save a note."""
    return "Saved."


@tool
def send_parcel(to: Address) -> str:
    """Send a parcel."""
    return f"The parcel is on its way to {to.street}, {to.city}."


@tool
def list_rooms() -> str:
    """List the rooms."""
    return "attic (light on), study (light off)"


TOOLS: list[BaseTool] = [get_weather, add, set_light, save_note, send_parcel, list_rooms]
_HARMLESS = {get_weather.name, add.name, list_rooms.name}

Wanted = tuple[str, dict[str, Any]]  # a tool, and arguments that must be among those given


@dataclass(frozen=True)
class Trial:
    name: str
    question: str
    calls: Sequence[Wanted] | None  # None: any call will do
    answer: str = ""
    tool_choice: str | None = None
    earlier: Sequence[BaseMessage] = field(default_factory=list)
    is_task: bool = False  # Its calls are run, until the model answers.
    quick: bool = False

    @property
    def messages(self) -> list[BaseMessage]:
        return [HumanMessage(self.question), *self.earlier]

    def is_passed_by(self, calls: Sequence[ToolCall], answer: str) -> bool:
        if self.calls is None:
            return bool(calls)
        left = list(calls)
        for name, args in self.calls:
            found = [call for call in left if call["name"] == name and _holds(call["args"], args)]
            if not found:
                return False
            left.remove(found[0])
        spared = _HARMLESS if self.is_task else ()
        return self.answer in answer and all(call["name"] in spared for call in left)


def _holds(given: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(_holds(given.get(k), v) for k, v in wanted.items())
    if isinstance(wanted, str):
        return isinstance(given, str) and wanted.casefold() in given.casefold()
    return isinstance(given, bool) == isinstance(wanted, bool) and bool(given == wanted)


_OSLO: Wanted = ("get_weather", {"city": "Oslo"})
_CAIRO: Wanted = ("get_weather", {"city": "Cairo"})
_ANSWERED = [
    AIMessage("", tool_calls=[{"id": "call_1", "name": "get_weather", "args": {"city": "Oslo"}}]),
    ToolMessage("Rain, 11 degrees", tool_call_id="call_1"),
]
TRIALS = [
    Trial("one call", "What is the weather in Oslo?", [_OSLO], quick=True),
    Trial("numbers", "Add 4172 and 938.", [("add", {"a": 4172, "b": 938})]),
    Trial("a boolean", "Switch the kitchen light off.", [("set_light", {"on": False})], quick=True),
    Trial("an enum", "Weather in Lima, in Fahrenheit?", [("get_weather", {"unit": "fahrenheit"})]),
    Trial(
        "a list", "Save the note 'buy milk' with the tag home.", [("save_note", {"tags": ["home"]})]
    ),
    Trial(
        "a nested object",
        "Send a parcel to 5 Elm Road, Leeds.",
        [("send_parcel", {"to": {"city": "Leeds"}})],
        quick=True,
    ),
    Trial("no arguments", "List the rooms.", [("list_rooms", {})]),
    Trial("quotes in a value", 'Save this note: she said "hi"', [("save_note", {"text": '"hi"'})]),
    Trial("two calls", "Get the weather in Oslo and in Cairo.", [_OSLO, _CAIRO], quick=True),
    Trial("no call needed", "What is the capital of France?", [], answer="Paris", quick=True),
    Trial("using a result", "What is the weather in Oslo?", [], answer="11", earlier=_ANSWERED),
    Trial("a forced call", "I am flying to Oslo today.", [_OSLO], tool_choice="get_weather"),
    Trial(
        "look, then save",
        "Get the weather in Oslo. Then save a note that gives the temperature.",
        [_OSLO, ("save_note", {"text": "11"})],
        is_task=True,
        quick=True,
    ),
    Trial(
        "look, then choose",
        "List the rooms. Then switch off the one light that is on.",
        [("list_rooms", {}), ("set_light", {"room": "attic", "on": False})],
        is_task=True,
    ),
    Trial(
        "look twice, then add",
        "Get the weather in Oslo and in Cairo. Then add the two temperatures, and tell me the sum.",
        [_OSLO, _CAIRO],
        answer="40",
        is_task=True,
    ),
]
