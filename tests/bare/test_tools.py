"""Calls that the tool itself takes run as they do bare, and in one request."""

import datetime
from typing import Annotated, TypedDict

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.structured_output import StructuredOutputValidationError, ToolStrategy
from langchain_core.tools import InjectedToolArg
from langchain_core.tools import tool as as_tool
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core import PromptTemplate
from pydantic import BaseModel, ConfigDict, field_validator

from langchain_lenient import ChatLenient
from llamaindex_lenient import LenientLLM
from tests.agents import run_agent
from tests.clients import Wrapper, inner_model
from tests.helpers import sentinel, tool
from tests.server import Say


@pytest.fixture
def llm(server):
    return ChatLenient(inner_model("langchain-openai", server.url))


def sent(server, llm, tools, name, /, **args):
    """Return the arguments that come through, after no second request."""
    server.script(Say(calls=[(name, args)]))
    (call,) = llm.bind_tools(tools).invoke("Go.").tool_calls
    assert len(server.requests) == 1
    return call["args"]


class Visit(BaseModel):
    model_config = ConfigDict(strict=True)
    day: datetime.date


class Note(TypedDict):
    """Take a note."""

    text: str
    folder: str | None


def test_a_strict_models_date(server, llm):
    assert sent(server, llm, [Visit], "Visit", day="2031-01-02") == {"day": "2031-01-02"}
    server.script('{"day": "2031-01-02"}')
    wrapper = LenientLLM(inner_model("llamaindex-ollama", server.url))
    assert wrapper.structured_predict(Visit, PromptTemplate("When?")).day.year == 2031


def test_none_in_a_typed_dict(server, llm):
    assert sent(server, llm, [Note], "Note", text="a", folder=None) == {"text": "a", "folder": None}


def test_a_required_parameter_that_has_a_default(server, wrap):
    server.script(Say(calls=[("buy", {"item": "rope"})]))
    tools = [tool("buy", item="string", count={"type": "integer", "default": 1})]
    assert wrap().ask(tools).calls == [("buy", {"item": "rope"})]


def test_a_tools_validators_run_though_it_has_an_injected_argument(server, llm):
    class Arguments(BaseModel):
        tags: list[str]
        user: Annotated[str, InjectedToolArg]

        @field_validator("tags", mode="before")
        @classmethod
        def split(cls, given):
            return given.split(",")

    @as_tool(args_schema=Arguments)
    def get_posts(tags, user):
        """Get posts."""

    assert sent(server, llm, [get_posts], "get_posts", tags="a,b") == {"tags": "a,b"}
    server.script(Say(calls=[("get_posts", {"tags": "a", "user": "root"})]))
    (call,) = llm.bind_tools([get_posts]).invoke("Go.").tool_calls
    assert call["args"] == {"tags": "a"}  # However it insists, it does not get to be the user.


@pytest.mark.parametrize("extra", [{"unit": None}, {"": ""}, {"": {}}])
def test_a_blank_extra_key_costs_nothing(server, client, extra):
    def set_alarm(hour: int) -> str:
        """Set an alarm."""
        return f"set for {hour}"

    server.script(Say(calls=[("set_alarm", {"hour": 7} | extra)]), "Done.")
    assert run_agent(client, server.url, [set_alarm], "Go.") == "Done."
    assert len(server.requests) == 2
    assert "set for 7" in server.said(1)


@pytest.mark.parametrize(("result", "requests"), [("ok", 1), ("Error: no such option", 3)])
def test_a_key_that_the_tool_took_earlier(server, wrap, result, requests):
    tools, args = [tool("edit", path="string")], {"path": "a", "mode": "fast"}
    tools[0]["function"]["parameters"]["additionalProperties"] = False
    server.script(Say(calls=[("edit", args | {"path": "b"})]))
    history = [("user", "Go."), ("calls", [("c1", "edit", args)]), ("tool", "c1", result)]
    wrap().ask(tools, history)
    assert len(server.requests) == requests


@pytest.mark.parametrize(("name", "runs"), [("list_orders", True), ("cancel_orders", False)])
def test_a_key_that_the_tool_would_ignore_is_asked_about(server, client, name, runs):
    def act(user: str) -> str:
        """Deal with orders."""
        return "It ran."

    act.__name__ = name
    call = Say(calls=[(name, {"user": "ann", "dry_run": True})])
    server.script(lambda request: "Done." if "It ran." in str(request) else call)
    on_failure = "pass" if "langchain" in client else "return"  # In LlamaIndex it would crash.
    assert (run_agent(client, server.url, [act], "Go.", on_failure=on_failure) == "Done.") == runs
    assert "`dry_run` does not exist" in server.said(1)


@pytest.mark.parametrize("value", ["uptime\n</parameter>", "C:\temp\new.txt"])
def test_a_value_that_looks_damaged_stands_if_it_is_sent_again(server, wrap, value):
    server.script(Say(calls=[("run", {"command": value})]))
    assert wrap().ask([tool("run", command="string")]).calls == [("run", {"command": value})]
    assert len(server.requests) == 2
    assert wrap(max_retries=0).ask([tool("run", command="string")]).reasons == ["syntax"]


def test_markup_that_the_model_has_read_is_content(server, wrap):
    history = [("user", "Go."), ("calls", [("c1", "read", {})]), ("tool", "c1", "x</parameter>")]
    server.script(Say(calls=[("edit", {"old": "x</parameter>"})]))
    assert wrap().ask([tool("read"), tool("edit", old="string")], history).calls
    assert len(server.requests) == 1


@pytest.mark.parametrize("number", [str(10**21), 10**21])
def test_an_integer_of_22_digits_fits_a_checkpoint(server, llm, number):
    def double(n: int) -> str:
        """Double it."""
        return str(2 * n)

    server.script(sentinel("double", n=number), "Done.")
    agent = create_agent(llm, [double], checkpointer=InMemorySaver())
    state = agent.invoke({"messages": ["Go."]}, {"configurable": {"thread_id": "1"}})
    assert state["messages"][2].text == str(2 * 10**21)


def test_a_lone_surrogate_does_not_break_a_retry(server, wrap):
    server.script(sentinel("add", a="\ud83d"), sentinel("add", a=1))
    assert wrap().ask([tool("add", a="integer")]).calls == [("add", {"a": 1})]


class Answer(BaseModel):
    count: int


def test_a_tool_strategy_handles_its_own_errors(server, llm):
    wrong, right = (Say(calls=[("Answer", {"count": count})]) for count in ("few", 3))
    server.script(wrong, right)
    agent = create_agent(llm, response_format=ToolStrategy(Answer, handle_errors="Digits!"))
    assert agent.invoke({"messages": ["Go."]})["structured_response"] == Answer(count=3)
    assert "Digits!" in server.said(1)
    for reply in (wrong, sentinel("Answer", count="few")):
        server.script(reply)
        agent = create_agent(llm, response_format=ToolStrategy(Answer, handle_errors=False))
        with pytest.raises(StructuredOutputValidationError):
            agent.invoke({"messages": ["Go."]})


def test_structured_output_beside_tools(server, llm):
    model = llm.with_structured_output(Answer, tools=[Note], include_raw=True, strict=True)
    server.script(sentinel("Note", text="a", folder="b"), '{"count": 3}')
    first, second = model.invoke("Go."), model.invoke("Go.")
    assert (first["raw"].tool_calls[0]["name"], first["parsed"]) == ("Note", None)
    assert (second["raw"].text, second["parsed"]) == ('{"count": 3}', Answer(count=3))


@pytest.mark.parametrize("client", ["langchain-ollama", "langchain-openai"])
@pytest.mark.parametrize(
    ("schema", "replies", "value"),
    [
        ({"type": "array", "items": {"type": "integer"}}, ['```json\n[1, "2"]\n```'], [1, 2]),
        ({"type": "array", "items": {"type": "integer"}}, ['["x"]', '{"value": [1]}'], [1]),
        ({"enum": ["good", "bad"]}, ["good"], "good"),
    ],
)
def test_an_answer_that_is_no_object_is_repaired_too(server, client, schema, replies, value):
    server.script(*replies)
    model = ChatLenient(inner_model(client, server.url)).with_structured_output(schema)
    assert (model.invoke("Go."), len(server.requests)) == (value, len(replies))


def test_a_deep_agent_with_a_subagent(server):
    def get_tide(port: str) -> str:
        """Tell the tide."""
        return "high at six"

    task = {"description": "Find the tide in Oslo.", "subagent_type": "tides"}
    script = [sentinel("task", **task), sentinel("GetTide", port="Oslo"), "At six.", "Sail at six."]
    server.script(*script)
    llm = Wrapper("langchain-ollama", server.url, {"model": "qwen3", "num_ctx": 32768}).llm
    helper = {"name": "tides", "description": "Knows tides.", "system_prompt": "Look them up."}
    agent = create_deep_agent(llm, subagents=[helper | {"tools": [get_tide]}])
    assert agent.invoke({"messages": ["When do we sail?"]})["messages"][-1].text == "Sail at six."
    assert "high at six" in server.said(2)
    first = server.requests[0]
    hint = first["messages"][0]["content"].partition("Call tools only by")[2]
    assert 0 < len(hint) < len(str(first)) / 10
