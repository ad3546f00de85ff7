"""`lenient demo`: one real agent, run without the wrapper and with it."""

import json
import textwrap
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.errors import GraphRecursionError
from ollama import ResponseError
from rich.console import Console
from rich.table import Table
from rich.text import Text

from langchain_lenient import ChatLenient
from langchain_lenient.cli import UserError, recorded
from langchain_lenient.cli.connection import chat_model, reaching
from langchain_lenient.cli.probes import Address
from lenient_core.report.record import KEY, transcript_of


@tool
def send_parcel(to: Address) -> str:
    """Send a parcel."""
    return f"The parcel is on its way to {to.street}, {to.city}."


@tool
def multiply(a: float, b: float) -> str:
    """Multiply two numbers."""
    return f"{a:g} times {b:g} is {a * b:.12g}"


SCENES = (
    (recorded.MODEL, multiply, "What is 1234 times 567?"),
    (recorded.MODEL_WITH_TEMPLATE, send_parcel, "Send a parcel to 5 Elm Road, Leeds."),
)


def run(model: str | None, base_url: str | None, console: Console | None = None) -> None:
    console = console or Console()
    if model:
        with reaching(model, base_url):
            for _, offered, question in SCENES:
                console.print(_scene(console, chat_model(model, base_url), offered, question))
        return
    if base_url:
        raise UserError("--base-url needs --model: without it, the demo replays recorded replies.")
    console.print(
        "These replies were recorded from SmolLM2-1.7B-Instruct on Ollama.\nThe client, the agent "
        "and the tools run for real. For your own model: lenient demo --model NAME\n",
        highlight=False,
    )
    for name, offered, question in SCENES:
        replayed = chat_model(name, None, **recorded.recorded()[1])
        console.print(_scene(console, replayed, offered, question))


def _scene(console: Console, model: Any, offered: BaseTool, question: str) -> Table:
    with console.status(f"Asking {model.model}"):
        _, without = _converse(model, offered, question)
        messages, wrapped = _converse(ChatLenient(model), offered, question)
    title = Text.assemble((f"{model.model}: ", "dim"), (question, "bold"))
    table = Table(title=title, title_justify="left", title_style="", expand=True)
    for heading in ("What the model wrote", "Without the wrapper", "With ChatLenient"):
        table.add_column(heading, ratio=1, overflow="fold")
    table.add_row(Text("\n\n".join(_written(messages))), without, wrapped)
    return table


def _converse(
    model: BaseChatModel, offered: BaseTool, question: str
) -> tuple[list[BaseMessage], Text]:
    agent = create_agent(model, [offered])
    asked: Any = {"messages": [("user", question)]}
    try:
        messages = agent.invoke(asked, {"recursion_limit": 10})["messages"]
    except ResponseError as error:
        return [], Text(f"Error: {error}", "red")
    except GraphRecursionError:
        return [], Text("The agent went round in circles.", "red")
    lines = []
    for message in messages[1:]:
        if isinstance(message, ToolMessage):
            lines.append(
                Text(f"Result: {message.text}", "red" if message.status == "error" else "green")
            )
        for call in getattr(message, "tool_calls", ()):
            arguments = ", ".join(f"{key}={value!r}" for key, value in call["args"].items())
            lines.append(Text(f"Call: {call['name']}({arguments})", "cyan"))
    if not lines:
        lines.append(Text("No tool ran.", "red"))
    answer = textwrap.shorten(messages[-1].text, 160) or "(empty)"
    return messages, Text("\n").join([*lines, Text(f"Answer: {answer}")])


def _written(messages: list[BaseMessage]) -> list[str]:
    reports = [m.response_metadata[KEY] for m in messages if isinstance(m, AIMessage)]
    return [
        "\n".join([attempt["text"], *map(json.dumps, attempt["native_calls"])]).strip()
        or "(the server passed on nothing)"
        for report in reports
        for attempt in transcript_of(report)
    ]
