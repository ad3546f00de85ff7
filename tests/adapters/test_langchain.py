"""ChatLenient in real agents, and among LangChain's own machinery."""

import copy
import json
import subprocess
import sys
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler, get_usage_metadata_callback
from langchain_core.language_models import FakeListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.rate_limiters import BaseRateLimiter
from langchain_core.tools import InjectedToolArg, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import create_react_agent
from pydantic import BaseModel, field_validator

from langchain_lenient import ChatLenient, ToolCallError, explain
from lenient_core import Options
from lenient_core.options import OptionKeywords
from lenient_core.tools import catalog
from tests import widgets
from tests.adapters.resumed_agent import resume
from tests.clients import inner_model
from tests.helpers import DIRECTIVE, sentinel
from tests.server import INPUT_TOKENS, OUTPUT_TOKENS, Fail, Say, constraint_of

pytestmark = pytest.mark.filterwarnings("ignore:.*(create_react_agent|astream_events|beta|v3)")

ADD = sentinel("add", a="1", b=2)
SCRIPT = [f"Adding.\n{ADD}\n<tool_response>seventy</tool_response>It is seventy.", "It is 3."]
THREAD = {"configurable": {"thread_id": "1"}}
ASKED = {"messages": [("user", "Add 1 and 2.")]}


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


class Address(BaseModel):
    city: str

    @field_validator("city")
    @classmethod
    def capitalised(cls, city):
        if not city.istitle():
            raise ValueError("must start with a capital")
        return city


class Person(BaseModel):
    name: str
    address: Address


ADA = {"name": "Ada", "address": {"city": "London"}}


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.heard = []

    def on_llm_new_token(self, token, **kwargs):
        self.heard.append(token)

    def on_llm_end(self, response, **kwargs):
        self.heard.append(response)


@pytest.fixture(params=["langchain-ollama", "langchain-openai"])
def inner(request, server):
    return lambda **settings: inner_model(request.param, server.url, **settings)


@pytest.fixture(params=[create_agent, create_react_agent])
def agent(request, server, inner):
    server.script(*SCRIPT, chunk=100)
    return request.param(ChatLenient(inner()), [add], checkpointer=InMemorySaver())


def assert_clean(seen):
    assert [part for part in ("<tool_", "seventy") if part in repr(seen)] == []
    assert "It is 3." in repr(seen)


def test_messages_mode_callbacks_and_checkpoints_are_clean(agent):
    listener = Listener()
    with get_usage_metadata_callback() as usage:
        chunks = list(
            agent.stream(ASKED, THREAD | {"callbacks": [listener]}, stream_mode="messages")
        )
    for seen in (chunks, listener.heard, list(agent.checkpointer.list(THREAD))):
        assert_clean(seen)
    assert [m.text for m in agent.get_state(THREAD).values["messages"][1:]] == [
        "Adding.\n",
        "3",
        "It is 3.",
    ]
    assert usage.usage_metadata["weak"]["total_tokens"] == 2 * (INPUT_TOKENS + OUTPUT_TOKENS)


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
async def test_events_are_clean(agent, version):
    if version == "v3" and not hasattr(ChatLenient, "_achat_model_stream_v3"):
        pytest.skip("this langchain-core has no v3 events")
    events = agent.astream_events(ASKED, THREAD, version=version)
    assert_clean([event async for event in (await events if version == "v3" else events)])
    messages = agent.get_state(THREAD).values["messages"]
    assert [m.text for m in messages[1:]] == ["Adding.\n", "3", "It is 3."]
    assert messages[1].usage_metadata["total_tokens"] == INPUT_TOKENS + OUTPUT_TOKENS
    assert messages[1].response_metadata["lenient"]["fabricated"] == 1


def test_a_checkpoint_resumes_in_another_process_with_its_directive(server, tmp_path, pytestconfig):
    server.script(*SCRIPT)
    path = str(tmp_path / "thread.db")
    resume(server.url, path, ASKED)
    command = [sys.executable, "-m", "tests.adapters.resumed_agent", server.url, path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert done.stdout.strip() == "It is 3.", done.stderr
    assert DIRECTIVE in server.said(1)
    assert b"seventy" not in Path(path).read_bytes()


def test_a_message_stored_in_format_version_1_still_opens(server):
    stored = AIMessage(
        **json.loads((Path(__file__).parents[1] / "data/message_v1.json").read_text())
    )
    assert "seventy" in str(explain(stored))
    server.script("It is 3.")
    result = ToolMessage("3", tool_call_id=stored.tool_calls[0]["id"])
    llm = ChatLenient(inner_model("langchain-ollama", server.url), replay="text")
    llm.bind_tools([add]).invoke([HumanMessage("Add."), stored, result])
    assert DIRECTIVE in server.said(0)
    assert "<function_results>" in server.said(0)


@pytest.mark.parametrize("tool_mode", ["native", "prompt"])
def test_widgets_are_named_and_the_workspace_gets_their_ids(server, inner, tool_mode):
    received = []

    @tool(args_schema=widgets.TOOLS[0]["function"]["parameters"])
    def widget_create(name, spec):
        """Create a widget."""
        return {"id": f"id-of-{spec['kind']}"}

    @tool
    def workspace_create(name: str, widget_ids: list[str]):
        """Create a workspace."""
        received.append(widget_ids)

    invented = (
        '<function_results><result name="widget_create">{"id": "fake", "name": "ghost"}</result>'
    )
    server.script(
        sentinel("widget_create", type="markdown", text="Hi") + invented,
        sentinel("create_chart_widget", type="chart", title="Sales"),
        sentinel("workspace_create", name="Home", widgets=["markdown-hi", "chart-sales", "ghost"]),
        "Done.",
    )
    llm = ChatLenient(inner(), coercers=widgets.COERCERS, tool_mode=tool_mode)
    create_agent(llm, [widget_create, workspace_create]).invoke(ASKED)
    assert received == [["id-of-markdown", "id-of-chart", "ghost"]]


def test_an_agent_compiles_its_catalog_once(agent, monkeypatch):
    compiled = []
    monkeypatch.setattr(
        catalog, "regular", lambda s, real=catalog.regular: compiled.append(s) or real(s)
    )
    agent.invoke(ASKED, THREAD)
    assert len(compiled) <= 1


def test_tools_as_users_bring_them(server, inner):
    def function(n: int):
        """A function."""

    class Model(BaseModel):
        n: int

    class Typed(TypedDict):
        n: int

    mcp = {
        "name": "mcp",
        "inputSchema": {"type": "object", "properties": {"n": {"type": "integer"}}},
    }
    server.script("".join(sentinel(name, n="1") for name in ("function", "Model", "Typed", "mcp")))
    reply = ChatLenient(inner()).bind_tools([function, Model, Typed, mcp]).invoke("Go.")
    assert [call["args"] for call in reply.tool_calls] == [{"n": 1}] * 4
    with pytest.raises(ValueError, match="Two tools are named"):
        ChatLenient(inner()).bind_tools([function, function])


class Node(BaseModel):
    value: int
    children: list["Node"] = []


def test_a_recursive_model_is_repaired_at_every_depth(server, inner):
    server.script(sentinel("Node", value=1, children=[{"value": 2, "children": [{"value": "3"}]}]))
    (call,) = ChatLenient(inner()).bind_tools([Node]).invoke("Go.").tool_calls
    assert call["args"]["children"][0]["children"] == [{"value": 3}]


@pytest.mark.parametrize("extra", [{"user": "admin"}, {"dry_run": True}])
def test_injected_and_undeclared_arguments_are_refused(server, inner, extra):
    @tool
    def wipe(disk: str, user: Annotated[str, InjectedToolArg]):
        """Wipe a disk."""

    server.script(sentinel("wipe", disk="a", **extra))
    reply = ChatLenient(inner(), tool_mode="prompt", max_retries=0).bind_tools([wipe]).invoke("Go.")
    assert (reply.tool_calls, reply.response_metadata["lenient"]["rejected"][0]["reason"]) == (
        [],
        "forbidden_key",
    )
    assert "wipe(disk: string)" in server.said(0)


@pytest.mark.parametrize("method", ["function_calling", "json_schema", "json_mode"])
async def test_structured_output(server, inner, method):
    model = ChatLenient(inner()).with_structured_output(Person, method=method)
    server.script(json.dumps(ADA).replace("London", "london"), json.dumps(ADA))
    assert model.invoke("Who?") == Person(**ADA)
    assert "must start with a capital" in server.said(1)
    assert [bool(constraint_of(r)) for r in server.requests][1:] == [True]
    assert bool(server.requests[0].get("tools")) == (method == "function_calling")
    assert (
        list(model.stream("Who?"))
        == [each async for each in model.astream("Who?")]
        == [Person(**ADA)]
    )


@pytest.mark.filterwarnings("ignore:Pydantic serializer")  # from the oldest bare ChatOpenAI
def test_structured_output_is_asked_for_as_the_wrapped_model_would(server, inner):
    def model(request):
        return Say(calls=[("Person", ADA)]) if request.get("tools") else json.dumps(ADA)

    server.script(model)
    for llm in (inner(), ChatLenient(inner())):
        assert llm.with_structured_output(Person).invoke("Who?") == Person(**ADA)
    assert [bool(constraint_of(request)) for request in server.requests] == [True, True]
    server.script(Fail(400, "response_format is not supported"), model)
    assert ChatLenient(inner()).with_structured_output(Person).invoke("Who?") == Person(**ADA)


def test_a_failed_structured_output_is_a_parsing_error_only_with_include_raw(server, inner):
    server.script("No idea.")
    result = ChatLenient(inner()).with_structured_output(Person, include_raw=True).invoke("Who?")
    assert result["parsed"] is None and isinstance(result["parsing_error"], ToolCallError)
    assert "No idea." in str(explain(result["raw"]))
    with pytest.raises(ToolCallError):
        ChatLenient(inner()).with_structured_output(Person).invoke("Who?")


def test_an_agent_with_a_response_format(server, inner):
    server.script("She is Ada.", json.dumps(ADA))
    result = create_agent(ChatLenient(inner()), response_format=Person).invoke(ASKED)
    assert result["structured_response"] == Person(**ADA)


def test_the_callers_response_format_turns_unmarked_parsing_off(server):
    server.script(text := '{"name": "add", "arguments": {"a": 1, "b": 2}}')
    llm = ChatLenient(inner_model("langchain-ollama", server.url, format="json"))
    assert llm.bind_tools([add]).invoke("Go.").text == text


def test_the_inner_models_callbacks_cache_and_limiter_are_honoured(server, inner):
    class Limiter(BaseRateLimiter):
        acquired = 0

        def acquire(self, *, blocking=True):
            self.acquired += 1

        async def aacquire(self, *, blocking=True):
            self.acquire()

    server.script(sentinel("nope"), ADD)
    listener, limiter, cache = Listener(), Limiter(), InMemoryCache()
    llm = ChatLenient(inner(callbacks=[listener], cache=cache, rate_limiter=limiter))
    assert (
        llm.bind_tools([add]).invoke("Go.").tool_calls
        == llm.bind_tools([add]).invoke("Go.").tool_calls
    )
    assert (len(server.requests), limiter.acquired, len(listener.heard)) == (2, 2, 2)
    for other in (inner(cache=cache, model="other"), inner(cache=cache, top_p=0.5)):
        ChatLenient(other).bind_tools([add]).invoke("Go.")
    assert len(server.requests) == 4


async def test_batches(server, inner):
    server.script(ADD)
    llm = ChatLenient(inner()).bind_tools([add])
    replies = llm.batch(["a", "b"]) + await llm.abatch(["c", "d"])
    assert len({reply.tool_calls[0]["id"] for reply in replies}) == 4


def test_any_chat_model_can_be_wrapped():
    fakes = [
        FakeListChatModel(responses=[sentinel("nope"), ADD]),
        FakeListChatModel(responses=[ADD], disable_streaming=True),
        GenericFakeChatModel(messages=iter([ADD])),
    ]
    for fake in fakes:
        assert list(ChatLenient(fake).bind_tools([add]).stream("Go."))[-1].tool_calls[0][
            "args"
        ] == {"a": 1, "b": 2}
    whole_only = ChatLenient(FakeListChatModel(responses=["Hi"], disable_streaming=True))
    assert "".join(chunk.text for chunk in whole_only.stream("Go.")) == "Hi"


def test_bindings_are_unwrapped_and_other_runnables_refused(server, inner):
    server.script(ADD)
    assert ChatLenient(inner().bind_tools([add])).invoke("Go.").tool_calls
    with pytest.raises(TypeError, match="must be a LangChain chat model, not RunnableSequence"):
        ChatLenient(inner() | str)


def test_an_inner_model_that_always_streams_does_not_complete_a_cut_call(server):
    server.script(Say(calls=[("add", '{"a": 1, "b": 2')], finish="length"))
    llm = ChatLenient(inner_model("langchain-openai", server.url, streaming=True), max_retries=0)
    assert llm.bind_tools([add]).invoke("Go.").tool_calls == []


def test_require_finish_signal_is_honoured(server, inner):
    exceptions = pytest.importorskip("langchain_core.exceptions")
    if not hasattr(exceptions, "IncompleteStreamError"):
        pytest.skip("this langchain-core has no require_finish_signal")
    llm = ChatLenient(inner(require_finish_signal=True)).bind_tools([add])
    server.script("Whole.", Say("Half", finish=None))
    assert "".join(chunk.text for chunk in llm.stream("Go.")) == "Whole."
    with pytest.raises(exceptions.IncompleteStreamError):
        list(llm.stream("Go."))


def test_images_survive_prompt_mode_and_a_retry_and_nothing_is_mutated(server, inner):
    def image(data):
        return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}

    messages = [
        HumanMessage([{"type": "text", "text": "See."}, image("QUFB")]),
        AIMessage("", tool_calls=[{"id": "c1", "name": "add", "args": {"a": 1, "b": 2}}]),
        ToolMessage([image("QkJC")], tool_call_id="c1"),
    ]
    before = copy.deepcopy(messages)
    server.script(sentinel("nope"), "A cat.")
    ChatLenient(inner(), tool_mode="prompt").bind_tools([add]).invoke(messages)
    assert [data in json.dumps(r) for r in server.requests for data in ("QUFB", "QkJC")] == [
        True
    ] * 4
    assert messages == before


def test_the_servers_reasoning_is_forwarded_unparsed(server):
    server.script(Say("Hi.", thinking=ADD))
    llm = ChatLenient(inner_model("langchain-ollama", server.url, reasoning=True)).bind_tools([add])
    reply = llm.invoke("Go.")
    assert (reply.additional_kwargs["reasoning_content"], reply.tool_calls) == (ADD, [])


def test_secrets_stay_out_of_traces(server):
    model = inner_model("langchain-ollama", "http://me:hunter2@127.0.0.1:1")
    llm = ChatLenient(model, fallback=model)
    assert "hunter2" not in repr((llm, llm.to_json(), llm._get_invocation_params()))


def test_the_keywords_that_editors_show_are_the_options():
    assert OptionKeywords.__annotations__.keys() == Options.model_fields.keys()
    with pytest.raises(ValueError, match="Did you mean 'tool_mode'"):
        ChatLenient(FakeListChatModel(responses=[]), toolmode="prompt")
