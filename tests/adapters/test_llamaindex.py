"""LenientLLM in real agents, and among LlamaIndex's own machinery."""

import json
import pickle

import pytest
from llama_index.core import Document, PromptTemplate, Settings, SummaryIndex
from llama_index.core.agent.workflow import (
    AgentOutput,
    AgentStream,
    AgentWorkflow,
    FunctionAgent,
    ReActAgent,
)
from llama_index.core.base.llms.types import ChatMessage, ImageBlock, TextBlock, ThinkingBlock
from llama_index.core.callbacks import CallbackManager, TokenCountingHandler
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.tools import FunctionTool, QueryEngineTool
from llama_index.core.workflow import Context
from pydantic import BaseModel

from benchmarks.instant import InstantLLM
from llamaindex_lenient import LenientLLM, ToolCallError, explain
from tests.clients import inner_model
from tests.helpers import sentinel
from tests.server import INPUT_TOKENS, OUTPUT_TOKENS, Say

ADD = sentinel("add", a="1", b="2")


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


TOOLS = [FunctionTool.from_defaults(add)]


class Address(BaseModel):
    city: str


class Person(BaseModel):
    name: str
    address: Address


@pytest.fixture(params=["llamaindex-ollama", "llamaindex-openai"])
def inner(request, server):
    return lambda **settings: inner_model(request.param, server.url, **settings)


async def run(agent, **settings):
    handler = agent.run(user_msg="Add 1 and 2.", **settings)
    events = [event async for event in handler.stream_events()]
    return events, await handler


@pytest.mark.parametrize("streaming", [True, False])
async def test_function_agent(server, inner, streaming, monkeypatch):
    server.script(f"Adding.\n{ADD}<tool_response>seventy</tool_response>", "It is 3.")
    counter = TokenCountingHandler(tokenizer=str.split)
    monkeypatch.setattr(Settings, "_callback_manager", CallbackManager([counter]))
    monkeypatch.setattr(Settings, "_llm", None)
    Settings.llm = LenientLLM(inner())
    memory = ChatMemoryBuffer.from_defaults(tokenizer_fn=str.split)
    events, result = await run(FunctionAgent(tools=[add], streaming=streaming), memory=memory)

    assert [m.content for m in memory.get_all()[1:]] == ["Adding.\n", "3", "It is 3."]
    streamed = [event for event in events if isinstance(event, AgentStream)]
    assert "".join(event.delta for event in streamed) == ("Adding.\nIt is 3." if streaming else "")
    seen = repr([memory.get_all(), [dict(vars(event)) for event in streamed]])
    assert [part for part in ("<tool_", "seventy") if part in seen] == []
    assert counter.total_llm_token_count == 2 * (INPUT_TOKENS + OUTPUT_TOKENS)
    first = next(event for event in events if isinstance(event, AgentOutput))
    assert (first.raw["lenient"]["fabricated"], result.raw["lenient"]["fabricated"]) == (1, 0)
    assert "seventy" in str(explain(first))


@pytest.mark.parametrize("tool_mode", ["native", "prompt"])
async def test_a_workflow_hands_off(server, inner, tool_mode):
    server.script(sentinel("handoff", to_agent="adder", reason="sums"), ADD, "It is 3.")
    llm = LenientLLM(inner(), tool_mode=tool_mode)
    agents = [
        FunctionAgent(name="desk", description="Routes.", llm=llm, can_handoff_to=["adder"]),
        FunctionAgent(name="adder", description="Adds.", llm=llm, tools=[add]),
    ]
    _, result = await run(AgentWorkflow(agents, root_agent="desk"))
    assert (result.current_agent_name, str(result)) == ("adder", "It is 3.")
    assert result.tool_calls[-1].tool_output.raw_output == 3


async def test_a_query_engine_as_a_tool(server, inner):
    server.script("Action: handbook\nAction Input: holidays", "Thirty days.", "You get thirty.")
    llm = LenientLLM(inner())
    index = SummaryIndex.from_documents([Document(text="Staff get thirty days.")])
    handbook = QueryEngineTool.from_defaults(index.as_query_engine(llm=llm), name="handbook")
    _, result = await run(FunctionAgent(tools=[handbook], llm=llm))
    assert str(result) == "You get thirty."
    assert ("holidays" in server.said(1), "Thirty days." in server.said(2)) == (True, True)


async def test_a_react_agent_behaves_as_it_does_unwrapped(server, inner):
    runs = []
    for llm in (inner(), LenientLLM(inner())):
        server.script(
            'Thought: Sum.\nAction: add\nAction Input: {"a": 1, "b": 2}',
            "Thought: Done.\nAnswer: 3",
        )
        _, result = await run(ReActAgent(tools=[add], llm=llm))
        runs.append((str(result), server.requests))
    assert runs[0] == runs[1]
    assert runs[0][0] == "3"


async def test_predict_and_call(server, inner):
    server.script(ADD + ADD)
    llm = LenientLLM(inner())
    assert str(llm.predict_and_call(TOOLS, "Go.")) == "3"
    assert (
        str(await llm.apredict_and_call(TOOLS, "Go.", allow_parallel_tool_calls=True)) == "3\n\n3"
    )


async def test_completion_passes_through(server, inner):
    server.script(ADD)
    llm = LenientLLM(inner(system_prompt="Be brief."))
    streams = [[*llm.stream_complete("a")], [r async for r in await llm.astream_complete("a")]]
    replies = [llm.complete("a"), await llm.acomplete("a"), *(stream[-1] for stream in streams)]
    assert [reply.text for reply in replies] == [ADD] * 4
    assert llm.predict(PromptTemplate("Go.")) == ADD
    assert server.said(-1) == "Be brief.\nGo."


async def test_structured_predict_in_all_its_forms(server, inner):
    ada, prompt = Person(name="Ada", address=Address(city="London")), PromptTemplate("Who is {x}?")
    server.script("She is Ada.", json.dumps({"name": "Ada", "city": "London"}))
    llm = LenientLLM(inner())
    assert [
        llm.structured_predict(Person, prompt, x="she"),
        await llm.astructured_predict(Person, prompt, x="she"),
        *llm.stream_structured_predict(Person, prompt, x="she"),
        *[each async for each in await llm.astream_structured_predict(Person, prompt, x="she")],
        llm.as_structured_llm(Person).complete("Who?").raw,
    ] == [ada] * 5
    server.script("No idea.")
    with pytest.raises(ToolCallError):
        llm.structured_predict(Person, prompt, x="she")


@pytest.mark.parametrize("setting", ["is_function_calling_model", "is_chat_model"])
async def test_models_that_cannot_call_functions_or_chat(server, setting):
    server.script(ADD, "It is 3.")
    llm = LenientLLM(inner_model("llamaindex-openai", server.url, **{setting: False}))
    _, result = await run(FunctionAgent(tools=[add], llm=llm))
    assert str(result) == "It is 3."
    assert not any(request.get("tools") for request in server.requests)
    assert "<function_results>\\n<result name=" in json.dumps(server.requests[1])


@pytest.mark.parametrize("extra", [{"ctx": "mine"}, {"dry_run": True}])
def test_injected_and_undeclared_arguments_are_refused(server, inner, extra):
    async def wipe(ctx: Context, disk: str):
        pass

    server.script(sentinel("wipe", disk="a", **extra))
    reply = LenientLLM(inner(), max_retries=0).chat_with_tools(
        [FunctionTool.from_defaults(wipe)], "Go."
    )
    assert reply.additional_kwargs["lenient"]["rejected"][0]["reason"] == "forbidden_key"


def test_thinking_and_images(server):
    server.script(sentinel("nope"), Say(ADD, thinking="Hm."))
    llm = LenientLLM(inner_model("llamaindex-ollama", server.url), tool_mode="prompt")
    image = ImageBlock(image=b"\x89PNG\r\n\x1a\n" + bytes(16))
    history = [ChatMessage(blocks=[TextBlock(text="See."), image])]
    steps = list(llm.stream_chat_with_tools(TOOLS, "And add.", chat_history=history))
    assert steps[0].additional_kwargs["thinking_delta"] == "Hm."
    assert steps[-1].message.blocks[0] == ThinkingBlock(content="Hm.")
    assert [len(request["messages"][1]["images"]) for request in server.requests] == [1, 1]
    assert len(history) == 1


def test_pickles_keep_working_and_dumps_hold_no_key(server):
    llm = LenientLLM(InstantLLM(chunks=[ADD]), max_retries=1)
    llm.predict_and_call(TOOLS, "Go.")
    assert str(pickle.loads(pickle.dumps(llm)).predict_and_call(TOOLS, "Go.")) == "3"
    assert "secret-key" not in LenientLLM(inner_model("llamaindex-openai", server.url)).to_json()
    with pytest.raises(TypeError, match="must be a LlamaIndex LLM"):
        LenientLLM("gemma3")


def test_the_fallback_is_left_alone_until_it_is_needed(server, inner):
    server.script(ADD)
    fallback = inner_model("llamaindex-ollama", server.url, "big", context_window=-1)
    LenientLLM(inner(), fallback=fallback).chat_with_tools(TOOLS, "Go.")
    assert [request["model"] for request in server.requests] == ["weak"]
