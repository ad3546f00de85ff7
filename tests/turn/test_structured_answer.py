"""Tools, then an answer in a schema: "no" is an answer, and a refusal does not become data."""

import json

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from llama_index.core.agent.workflow import FunctionAgent
from pydantic import BaseModel

from langchain_lenient import ChatLenient, ToolCallError
from llamaindex_lenient import LenientLLM
from tests.clients import inner_model
from tests.helpers import sentinel
from tests.server import Say, constraint_of


class Ticket(BaseModel):
    title: str


class Found(BaseModel):
    open_tickets: list[Ticket]


def search(word: str) -> str:
    """Search the tickets."""
    return "[]"


LOOK, NONE = sentinel("search", word="vpn"), Found(open_tickets=[])
FILLED, CANNOT = NONE.model_dump_json(), '{"cannot_answer": "It is private."}'
REFUSAL = "Valitettavasti en voi auttaa tässä."
LANGCHAINS = ["langchain-ollama", "langchain-openai"]


def run(server, client, strategy, way="whole", **options):
    llm = ChatLenient(inner_model(client, server.url), **options)
    agent = create_agent(llm, [search], response_format=strategy(Found))
    modes = ["values", "messages"][: 1 + (way == "stream")]
    steps = agent.stream({"messages": [("user", "Any tickets?")]}, stream_mode=modes)
    return [state for mode, state in steps if mode == "values"][-1]


@pytest.mark.parametrize("client", LANGCHAINS)
@pytest.mark.parametrize("way", ["whole", "stream"])
@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
class TestAnAgent:
    def test_that_gives_the_schema_by_itself_needs_no_more_requests(
        self, server, client, strategy, way
    ):
        own = Say(calls=[("Found", NONE.model_dump())]) if strategy is ToolStrategy else FILLED
        server.script(LOOK, lambda request: own if "open_tickets" in str(request) else "None.")
        assert run(server, client, strategy, way)["structured_response"] == NONE
        first, second = server.requests
        assert second["messages"][: len(first["messages"])] == first["messages"]
        assert first["tools"] == second["tools"]
        assert (constraint_of(first), first.get("tool_choice")) == (None, None)

    @pytest.mark.parametrize("reply", ["I couldn't find any open tickets.", "None. Which team?"])
    def test_that_finds_nothing_gives_that_as_data(self, server, client, strategy, way, reply):
        server.script(LOOK, reply, FILLED)
        assert run(server, client, strategy, way)["structured_response"] == NONE
        assert [bool(constraint_of(request)) for request in server.requests] == [False, False, True]
        assert reply in server.said(2)


@pytest.mark.parametrize("client", LANGCHAINS)
@pytest.mark.parametrize("second", [CANNOT, "No."])
def test_a_refusal_is_handed_on_as_it_is_unwrapped(server, client, second):
    server.script(REFUSAL, second)
    state = run(server, client, ToolStrategy)
    assert (state.get("structured_response"), state["messages"][-1].text) == (None, REFUSAL)
    assert "cannot_answer" in json.dumps(constraint_of(server.requests[1])["anyOf"])
    server.script(REFUSAL, second)
    with pytest.raises(ToolCallError, match=REFUSAL):
        run(server, client, ToolStrategy, on_failure="raise")


def test_an_answer_that_fits_keeps_its_spelling(server):
    server.script(written := '{\n  "open_tickets": [ ]\n}')
    assert run(server, LANGCHAINS[1], ProviderStrategy)["messages"][-1].text == written


def test_half_an_answer_never_becomes_data(server):
    server.script(Say("There are the ti", finish="length"), FILLED)
    assert run(server, LANGCHAINS[0], ToolStrategy).get("structured_response") is None


@pytest.mark.parametrize("client", LANGCHAINS)
def test_with_no_tools_words_go_into_the_schema_or_raise(server, client):
    model = ChatLenient(inner_model(client, server.url)).with_structured_output(Found)
    server.script("I couldn't find any.", FILLED)
    assert model.invoke("Any?") == NONE
    server.script(REFUSAL, CANNOT)
    with pytest.raises(ToolCallError, match=REFUSAL):
        model.invoke("Any?")


@pytest.mark.parametrize("client", ["llamaindex-ollama", "llamaindex-openai"])
@pytest.mark.parametrize("streaming", [False, True])
async def test_output_cls(server, client, streaming, recwarn):
    llm = LenientLLM(inner_model(client, server.url))
    agent = FunctionAgent(tools=[search], llm=llm, output_cls=Found, streaming=streaming)
    server.script(LOOK, "I couldn't find any open tickets.", FILLED)
    assert (await agent.run(user_msg="Any?")).get_pydantic_model(Found) == NONE
    assert len(server.requests) == 3
    server.script(REFUSAL, CANNOT)
    assert not (await agent.run(user_msg="Any?")).structured_response
    assert "It is private" in str(recwarn.pop(UserWarning).message)
