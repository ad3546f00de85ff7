"""What the first release promised, held against files that the release itself wrote."""

import sqlite3
from contextlib import closing
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver

from langchain_lenient import ChatLenient, explain
from tests.clients import inner_model
from tests.helpers import DIRECTIVE, sentinel

DATA = Path(__file__).parent / "data"
REPORT_FIELDS = {
    "after",
    "attempt",
    "attempts",
    "before",
    "calls",
    "catalog",
    "dialect",
    "fabricated",
    "id",
    "invention_streak",
    "kind",
    "message",
    "mode",
    "model",
    "name",
    "outcome",
    "path",
    "provider",
    "reason",
    "rejected",
    "repairs",
    "source",
    "suspects",
    "transcript",
    "version",
}
THREAD = {"configurable": {"thread_id": "1"}}


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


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
    assert fields >= REPORT_FIELDS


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
