"""`lenient demo`: one real agent, run without the wrapper and with it."""

import json
import textwrap
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.errors import GraphRecursionError
from rich.console import Console
from rich.table import Table
from rich.text import Text

from langchain_lenient import ChatLenient
from lenient_cli import UserError, recorded
from lenient_cli.connection import REQUEST_ERRORS, Connection, connect, ollama_model
from lenient_cli.doctor.probes import Address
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


def run(
    model: str | None, base_url: str | None, key_env: str, console: Console | None = None
) -> None:
    console = console or Console()
    if model:
        with connect(model, base_url, key_env) as connection:
            for _, offered, question in SCENES:
                console.print(
                    _scene(console, connection, connection.chat_model(), offered, question)
                )
        return
    if base_url:
        raise UserError("--base-url needs --model: without it, the demo replays recorded replies.")
    console.print(
        "These replies were recorded from SmolLM2-1.7B-Instruct on Ollama.\nThe client, the agent "
        "and the tools run for real. For your own model: lenient demo --model NAME\n",
        highlight=False,
    )
    for name, offered, question in SCENES:
        replayed = ollama_model(name, None, **recorded.recorded()[1])
        console.print(
            _scene(console, Connection(name, None, key_env, True), replayed, offered, question)
        )


def _scene(
    console: Console, connection: Connection, model: Any, offered: BaseTool, question: str
) -> Table:
    with console.status(f"Asking {connection.model}"):
        _, without = _converse(connection, model, offered, question)
        messages, wrapped = _converse(connection, ChatLenient(model), offered, question)
    title = Text.assemble((f"{connection.model}: ", "dim"), (question, "bold"))
    table = Table(title=title, title_justify="left", title_style="", expand=True)
    for heading in ("What the model wrote", "Without the wrapper", "With ChatLenient"):
        table.add_column(heading, ratio=1, overflow="fold")
    table.add_row(Text("\n\n".join(_written(messages))), without, wrapped)
    return table


def _converse(
    connection: Connection, model: BaseChatModel, offered: BaseTool, question: str
) -> tuple[list[BaseMessage], Text]:
    agent = create_agent(model, [offered])
    asked: Any = {"messages": [("user", question)]}
    try:
        messages = agent.invoke(asked, {"recursion_limit": 10})["messages"]
    except REQUEST_ERRORS as error:
        return [], Text(f"Error: {connection.said(error)}", "red")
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
