"""What the first release promised, held against files that the release itself wrote."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver

from langchain_lenient import ChatLenient, explain
from langchain_lenient.cli import main
from lenient_core import Options
from tests.clients import inner_model
from tests.helpers import DIRECTIVE, sentinel
from tests.released import surface

DATA = Path(__file__).parent / "data"
RELEASED = json.loads((DATA / "surface_v1.json").read_text())
THREAD = {"configurable": {"thread_id": "1"}}


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def test_every_name_keeps_its_parameters():
    today = surface()
    for name, released in RELEASED["names"].items():
        assert [each for each in released if each not in today[name]] == [], name
        by_position = [each for each in released if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert today[name][: len(by_position)] == by_position, name


def test_every_option_keeps_its_default():
    assert {name: repr(getattr(Options(), name)) for name in RELEASED["options"]} == RELEASED[
        "options"
    ]


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_every_flag_is_still_taken(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    offered = capsys.readouterr().out
    assert [flag for flag in RELEASED["flags"][command] if flag not in offered] == []


def test_a_report_keeps_its_fields(server):
    server.script(sentinel("nope"), sentinel("add", a="1", b=2))
    llm = ChatLenient(inner_model("langchain-ollama", server.url), store_transcript=True)
    llm = llm.bind_tools([add])
    report = llm.invoke("Go.").response_metadata["lenient"]
    fields = {
        *report,
        *report["calls"][0],
        *report["rejected"][0],
        *report["calls"][0]["repairs"][0],
    }
    assert fields >= set(RELEASED["report"])


def test_a_checkpoint_opens_and_goes_on(server):
    server.script("It is 3.")
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as database:
        database.executescript((DATA / "checkpoint_v1.sql").read_text())
        llm = ChatLenient(inner_model("langchain-ollama", server.url), replay="text")
        agent = create_agent(llm, [add], checkpointer=SqliteSaver(database))
        messages = agent.invoke(None, THREAD)["messages"]
    assert [message.text for message in messages[1:]] == ["Adding.\n", "3", "It is 3."]
    assert (DIRECTIVE in server.said(0), "seventy" in str(explain(messages[1]))) == (True, True)
    assert str(explain(messages)).startswith("Turns: 2.")
