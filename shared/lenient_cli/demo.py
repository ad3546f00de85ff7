"""`lenient demo`: a real agent on a task of several steps, without the wrapper and with it."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.errors import GraphRecursionError
from rich.console import Console
from rich.table import Table
from rich.text import Text

from langchain_lenient import ChatLenient
from lenient_cli import UserError, printable, recorded
from lenient_cli.connection import REQUEST_ERRORS, Connection, connect
from lenient_core.report.record import KEY
from lenient_core.report.transcripts import transcript_of

TASK = "Find Ada's order, and then get its status."
QUESTION = "What is the status of order A-1042?"  # Given the task, SmolLM2 repeats its last call.


@tool
def find_order(customer: str) -> dict[str, str]:
    """Find a customer's order."""
    return {"order_id": "A-1042"} if "ada" in customer.lower() else {"error": "No such customer."}


@tool
def get_status(order_id: str) -> str:
    """Get the status of an order."""
    return "Shipped, arrives on Friday." if order_id == "A-1042" else "Error: no such order."


def run(model: str | None, base_url: str | None, key_env: str) -> None:
    if model:
        with connect(model, base_url, key_env) as connection:
            _compare(Console(), model, connection, connection.chat_model(), TASK)
    elif base_url:
        raise UserError("--base-url needs --model: without it, the demo replays recorded replies.")
    else:
        replay(Console())


def replay(console: Console) -> None:
    console.print(
        "These replies were recorded from real models. The clients, the agent and the tools run "
        "for real.\nFor your own model: lenient demo --model NAME\n",
        highlight=False,
    )
    name, keywords = recorded.recorded_llama_cpp()
    connection = Connection(name, keywords["base_url"], "", is_ollama=False)
    model = connection.chat_model(http_client=keywords["http_client"])
    _compare(console, "Granite 3.3 2B on llama.cpp", connection, model, TASK)
    name, keywords = recorded.recorded()
    connection = Connection(name, None, "", is_ollama=True)
    model = connection.chat_model(client_kwargs=keywords)
    _compare(console, "SmolLM2 1.7B on Ollama", connection, model, QUESTION)


def _compare(
    console: Console, label: str, connection: Connection, model: BaseChatModel, task: str
) -> None:
    with console.status(Text(f"Asking {label}")):
        _, without = _converse(connection, model, task)
        messages, wrapped = _converse(connection, ChatLenient(model), task)
    title = Text.assemble((f"{label}: ", "dim"), (task, "bold"))
    table = Table(title=title, title_justify="left", title_style="", expand=True)
    for heading in ("Without the wrapper", "With ChatLenient", "What the wrapped model wrote"):
        table.add_column(heading, ratio=1, overflow="fold")
    table.add_row(without, wrapped, Text(printable("\n\n".join(_written(messages))), "dim"))
    console.print(table)


def _converse(
    connection: Connection, model: BaseChatModel, task: str
) -> tuple[list[BaseMessage], Text]:
    agent = create_agent(model, [find_order, get_status])
    asked: Any = {"messages": [("user", task)]}
    messages: list[BaseMessage] = []
    try:  # Step by step, so that what came before a failure can be shown.
        for state in agent.stream(asked, {"recursion_limit": 12}, stream_mode="values"):
            messages = state["messages"]
    except REQUEST_ERRORS as error:
        steps = [*_steps(messages), (f"Error: {connection.said(error)}", "red")]
    except GraphRecursionError:
        steps = [*_steps(messages), ("The agent went round in circles.", "red")]
    else:
        steps = [*_steps(messages)] or [("No tool ran.", "red")]
        steps.append((f"Answer: {textwrap.shorten(messages[-1].text, 240) or '(empty)'}", ""))
    lines = [Text(printable(text), style) for text, style in steps]
    return messages, Text("\n").join(lines)


def _steps(messages: Sequence[BaseMessage]) -> Iterator[tuple[str, str]]:
    """Yield each call and result, with its colour."""
    for message in messages:
        if isinstance(message, ToolMessage):
            yield f"Result: {message.text}", "red" if message.status == "error" else "green"
        for call in getattr(message, "tool_calls", ()):
            arguments = ", ".join(f"{key}={value!r}" for key, value in call["args"].items())
            yield f"Call: {call['name']}({arguments})", "cyan"


def _written(messages: Sequence[BaseMessage]) -> list[str]:
    reports = [m.response_metadata[KEY] for m in messages if isinstance(m, AIMessage)]
    return [
        "\n".join([attempt["text"], *map(json.dumps, attempt["native_calls"])]).strip()
        or "(the server passed on nothing)"
        for report in reports
        for attempt in transcript_of(report)
    ]
