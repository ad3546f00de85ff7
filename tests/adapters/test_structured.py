"""Tools, then a structured answer; and previews, in both frameworks."""

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.tools import StructuredTool
from llama_index.core import PromptTemplate
from llama_index.core.agent.workflow import AgentStream, FunctionAgent
from pydantic import BaseModel

from langchain_lenient import ChatLenient
from llamaindex_lenient import LenientLLM
from tests.clients import inner_model
from tests.helpers import sentinel, tool
from tests.server import Say, constraint_of


class Weather(BaseModel):
    city: str
    summary: str


def get_weather(city: str) -> str:
    """Tell the weather."""
    return "light rain"


LOOK = sentinel("get_weather", city="Oslo")
OSLO = Weather(city="Oslo", summary="light rain all day long")
FILLED = OSLO.model_dump_json()
ASKED = {"messages": [("user", "How is Oslo?")]}
LANGCHAINS = ["langchain-ollama", "langchain-openai"]
LLAMAINDEXES = ["llamaindex-ollama", "llamaindex-openai"]


@pytest.fixture(params=[ToolStrategy, ProviderStrategy])
def structured(request, server, client):
    def run(tools=(get_weather,), way="whole", **inner):
        llm = ChatLenient(inner_model(client, server.url, **inner))
        agent = create_agent(llm, tools, response_format=request.param(Weather))
        steps = agent.stream(ASKED, stream_mode=["values", "messages"][: 1 + (way == "stream")])
        return [state for mode, state in steps if mode == "values"][-1]["structured_response"]

    return run


@pytest.mark.parametrize("client", LANGCHAINS)
@pytest.mark.parametrize("tools", [[get_weather], []])
def test_an_answer_that_fits_needs_no_second_phase_even_in_a_fence(server, structured, tools):
    server.script(f"```json\n{FILLED}\n```")
    assert (structured(tools), len(server.requests)) == (OSLO, 1)


@pytest.mark.parametrize("client", ["langchain-openai"])
def test_an_answer_beside_a_call_waits_for_the_result(server, structured):
    server.script(LOOK + sentinel("Weather", city="Oslo", summary="sun"), "Rain in Oslo.", FILLED)
    assert structured() == OSLO


@pytest.mark.parametrize("client", ["langchain-ollama"])
def test_a_tool_that_the_caller_runs_is_no_schema(server, client):
    declared = StructuredTool(name="note", description="Take a note.", args_schema=Weather)
    server.script("Hello.")
    llm = ChatLenient(inner_model(client, server.url)).bind_tools([declared, get_weather])
    assert (llm.invoke("Hi.").text, len(server.requests[0]["tools"])) == ("Hello.", 2)


@pytest.mark.parametrize("client", ["langchain-openai"])
def test_a_frontier_model_gets_the_request_as_it_was_made(server, structured):
    server.script(lambda r: FILLED if constraint_of(r) else Say(calls=[("Weather", FILLED)]))
    assert structured(model="gpt-4o") == OSLO
    assert constraint_of(server.requests[0]) or server.requests[0]["tool_choice"] == "required"


WRITE = [tool("write_file", path="string", content="string")]
CONTENT = "A line of the file.\n" * 8


def assert_grows(contents, final):
    assert len(set(contents)) > 3
    assert all(final.startswith(each) for each in contents)
    assert (contents, contents[-1]) == (sorted(contents), final)


@pytest.mark.parametrize("native", [False, True])
def test_previews_reach_on_event_and_change_nothing(server, wrap, client, way, native):
    args, events = {"Path": "a", "content": CONTENT}, []
    server.script(Say(calls=[("WriteFile", args)]) if native else sentinel("WriteFile", **args))
    answer = wrap(previews=True, on_event=events.append).ask(WRITE, way=way)
    assert (answer.calls, answer.text) == ([("write_file", {"path": "a", "content": CONTENT})], "")
    previews = [event for event in events if event.type == "preview"]
    assert (previews[-1].name, previews[-1].args) == answer.calls[0]
    if not (native and "ollama" in client):  # Ollama sends a native call whole.
        assert_grows([each.args.get("content", "") for each in previews], CONTENT)


@pytest.mark.parametrize(
    "first",
    [sentinel("write_file", content=CONTENT), sentinel("write_file", path="<path>", content="a")],
)
def test_the_previews_of_a_reply_that_does_not_stand_are_withdrawn(server, wrap, first):
    events = []
    server.script(first, "I have no path.")
    assert wrap(previews=True, on_event=events.append).ask(WRITE, way="stream").calls == []
    assert [e.type for e in events if e.type in ("preview", "discard")][-2:] == [
        "preview",
        "discard",
    ]


def write_file(path: str, content: str) -> str:
    """Write a file."""
    return "ok"


@pytest.mark.parametrize("client", LANGCHAINS)
async def test_previews_in_langgraphs_custom_stream(server, client):
    agent = create_agent(ChatLenient(inner_model(client, server.url), previews=True), [write_file])
    for asynchronous in (False, True):
        server.script(sentinel("write_file", path="a", content=CONTENT), "Done.")
        if asynchronous:
            events = [event async for event in agent.astream(ASKED, stream_mode="custom")]
        else:
            events = list(agent.stream(ASKED, stream_mode="custom"))
        assert_grows([event["args"].get("content", "") for event in events], CONTENT)


@pytest.mark.parametrize("client", LLAMAINDEXES)
async def test_previews_in_a_llamaindex_agent(server, client):
    server.script(sentinel("write_file", path="a", content=CONTENT), "Done.")
    llm = LenientLLM(inner_model(client, server.url), previews=True)
    handler = FunctionAgent(tools=[write_file], llm=llm).run(user_msg="Go.")
    raws = [e.raw async for e in handler.stream_events() if isinstance(e, AgentStream)]
    previews = [raw["lenient_preview"] for raw in raws if "lenient_preview" in (raw or {})]
    assert_grows([each["args"].get("content", "") for each in previews], CONTENT)
    assert str(await handler) == "Done."


async def test_structured_output_grows(server, client):
    server.script(FILLED)
    if client in LANGCHAINS:
        llm = ChatLenient(inner_model(client, server.url), previews=True)
        model = llm.with_structured_output(Weather)
        streams = [list(model.stream("Oslo?")), [each async for each in model.astream("Oslo?")]]
        assert model.invoke("Oslo?") == OSLO
    else:
        llm = LenientLLM(inner_model(client, server.url), previews=True)
        asked = (Weather, PromptTemplate("Oslo?"))
        streams = [list(llm.stream_structured_predict(*asked))]
        streams.append([each async for each in await llm.astream_structured_predict(*asked)])
    for objects in streams:
        assert_grows([getattr(each, "summary", None) or "" for each in objects], OSLO.summary)
        assert objects[-1] == OSLO


def test_strict_mode_reaches_the_server(server):
    server.script(FILLED)
    llm = ChatLenient(inner_model("langchain-openai", server.url))
    assert llm.with_structured_output(Weather, strict=True).invoke("Oslo?") == OSLO
    sent = server.requests[0]["response_format"]["json_schema"]
    assert (sent["strict"], sent["schema"]["additionalProperties"]) == (True, False)
    assert "must call" not in server.said(0)
