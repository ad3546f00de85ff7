"""What LangChain and LangGraph offer on a model, bare and wrapped side by side."""

import datetime
import json
import pickle
import sys
from pathlib import Path

import pytest
from langchain.agents import create_agent, middleware
from langchain.chat_models import init_chat_model
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import OutputParserException
from langchain_core.runnables import ConfigurableField
from langchain_core.tools import tool
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from langgraph_supervisor import create_supervisor

import lenient_core
import llamaindex_lenient
from langchain_lenient import ChatLenient, ToolCallError, explain
from tests.clients import inner_model
from tests.helpers import sentinel
from tests.server import INPUT_TOKENS, OUTPUT_TOKENS, Fail, Say

pytestmark = pytest.mark.filterwarnings("ignore:.*create_react_agent")

ASKED = {"messages": [("user", "Add 1 and 2.")]}
THREAD = {"configurable": {"thread_id": "1"}}
ADD = Say(calls=[("add", {"a": 1, "b": 2})])


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool
def ping() -> str:
    """Ping."""
    return "pong"


@pytest.fixture(params=["langchain-ollama", "langchain-openai"])
def inner(request, server):
    return lambda **settings: inner_model(request.param, server.url, **settings)


def bare_and_wrapped(server, inner, replies, use):
    """Return what `use` makes of the model, which must be the same with the wrapper as without."""
    results = []
    for wrap in (lambda model: model, ChatLenient):
        server.script(*replies)
        results.append((use(wrap(inner())), len(server.requests)))
    assert results[0] == results[1]
    return results[0][0]


def told(state):
    return [(message.type, message.text) for message in state["messages"]]


def selection(request):
    chosen = {"tools": ["add"]}
    return (
        Say(calls=[(request["tools"][0]["function"]["name"], chosen)])
        if request.get("tools")
        else json.dumps(chosen)
    )


MIDDLEWARE = {
    "call limits": lambda model: [
        middleware.ModelCallLimitMiddleware(run_limit=5),
        middleware.ToolCallLimitMiddleware(run_limit=5),
    ],
    "tool retry": lambda model: [middleware.ToolRetryMiddleware()],
    "pii": lambda model: [middleware.PIIMiddleware("email")],
    "todo list": lambda model: [middleware.TodoListMiddleware()],
    "context editing": lambda model: [middleware.ContextEditingMiddleware()],
    "tool selector": lambda model: [middleware.LLMToolSelectorMiddleware(model=model)],
    "tool emulator": lambda model: [middleware.LLMToolEmulator(model=model)],
}


@pytest.mark.parametrize("name", MIDDLEWARE)
def test_built_in_middleware(server, inner, name):
    replies = {
        "tool selector": [selection, ADD, selection, "It is 3."],
        "tool emulator": [ADD, "3", "It is 3."],
    }.get(name, [ADD, "It is 3."])

    def use(model):
        return told(
            create_agent(model, [add, ping], middleware=MIDDLEWARE[name](model)).invoke(ASKED)
        )

    assert bare_and_wrapped(server, inner, replies, use)[-2:] == [("tool", "3"), ("ai", "It is 3.")]


def test_summarization_by_a_fraction_of_the_context(server):
    llm = ChatLenient(inner_model("langchain-ollama", server.url, num_ctx=2000))
    if not getattr(llm, "profile", None):
        pytest.skip("this langchain-core has no model profiles")
    summarise = middleware.SummarizationMiddleware(
        llm, trigger=("fraction", 0.1), keep=("messages", 1)
    )
    server.script("They talked.", "It is 3.")
    history = [("user", "word " * 200), ("assistant", "Yes."), ("user", "Add 1 and 2.")]
    create_agent(llm, [add], middleware=[summarise]).invoke({"messages": history})
    assert ("They talked." in server.said(1), "word word" in server.said(1)) == (True, False)


def test_a_human_edits_a_call(server, inner):
    def use(model):
        human = middleware.HumanInTheLoopMiddleware({"add": True})
        agent = create_agent(model, [add], middleware=[human], checkpointer=InMemorySaver())
        assert agent.invoke(ASKED, THREAD)["__interrupt__"]
        edit = {"type": "edit", "edited_action": {"name": "add", "args": {"a": 5, "b": 2}}}
        return told(agent.invoke(Command(resume={"decisions": [edit]}), THREAD))

    assert bare_and_wrapped(server, inner, [ADD, "It is 7."], use)[-2][1].endswith("7")


def test_a_supervisor_hands_off(server, inner):
    def use(model):
        team = create_supervisor([create_agent(model, [add], name="adder")], model=model)
        return told(team.compile().invoke(ASKED))[-1]

    replies = [Say(calls=[("transfer_to_adder", {})]), ADD, "It is 3.", "Three."]
    assert bare_and_wrapped(server, inner, replies, use) == ("ai", "Three.")
    server.script(sentinel("transfer_to_adder", task="Add them."), *replies[1:])
    assert use(ChatLenient(inner(), tool_mode="prompt")) == ("ai", "Three.")
    assert len(server.requests) == 4


async def test_mcp_tools(server):
    script = str(Path(__file__).with_name("mcp_server.py"))
    servers = {"sites": {"transport": "stdio", "command": sys.executable, "args": [script]}}
    model = inner_model("langchain-openai", server.url)
    async with MultiServerMCPClient(servers).session("sites") as session:
        tools = await load_mcp_tools(session)

        async def results(llm, *replies):
            server.script(*replies)
            state = await create_agent(llm, tools).ainvoke(ASKED)
            return [text for kind, text in told(state) if kind == "tool"]

        counting = Say(calls=[("visitors", {"site": "a", "verbose": True})])
        purging = Say(calls=[("purge", {"site": "a", "dry_run": True})])
        assert await results(model, counting, purging, "Done.") == ["4217", "purged a"]
        assert await results(ChatLenient(model), counting, purging, "Done.") == ["4217"]
    assert "readOnlyHint" not in json.dumps(server.requests)


def test_batch_and_images(server, inner):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUFB"}}

    def use(model):
        replies = model.bind_tools([add]).batch([[("user", [image])]] * 2)
        return [reply.tool_calls[0]["args"] for reply in replies], server.requests

    assert bare_and_wrapped(server, inner, [ADD], use)[0] == [{"a": 1, "b": 2}] * 2


def test_settings_are_read_and_copied(server, inner):
    llm = ChatLenient(inner(temperature=0.25))
    copy = llm.model_copy(update={"temperature": 0.5, "max_retries": 0, "tags": ["a"]})
    assert (llm.temperature, copy.temperature) == (0.25, 0.5)
    assert getattr(llm, "model", None) == getattr(llm.llm, "model", None)
    assert (copy.options.max_retries, copy.tags, hasattr(llm, "nothing")) == (0, ["a"], False)
    server.script("Hi.")
    copy.invoke("Go.")
    assert server.requests[0].get("options", server.requests[0])["temperature"] == 0.5


@pytest.mark.parametrize("made", ["fields", "init", "init with no model"])
async def test_a_configurable_model(server, made):
    ollama = {"model_provider": "ollama", "base_url": server.url}
    model = {
        "fields": lambda: inner_model("langchain-ollama", server.url).configurable_fields(
            model=ConfigurableField("model")
        ),
        "init": lambda: init_chat_model("weak", configurable_fields=["model"], **ollama),
        "init with no model": lambda: init_chat_model(**ollama),
    }[made]()
    llm, config = ChatLenient(model), {"configurable": {"model": "other"}}
    server.script(sentinel("add", a=1, b=2), "It is 3.")
    assert told(create_agent(llm, [add]).invoke(ASKED, config))[-2] == ("tool", "3")
    assert [chunk async for chunk in llm.bind_tools([add]).astream("Go.", config)]
    assert {request["model"] for request in server.requests} == {"other"}


def test_a_tools_own_types_cost_a_retry_and_not_a_step(server, inner):
    @tool
    def book(day: datetime.date) -> str:
        """Book a day."""

    server.script(sentinel("book", day="tomorrow"), sentinel("book", day="2024-05-01"))
    (call,) = ChatLenient(inner()).bind_tools([book]).invoke("Go.").tool_calls
    assert (call["args"], "YYYY-MM-DD" in server.said(1)) == ({"day": "2024-05-01"}, True)


def test_fallbacks_fire_if_failure_is_raised(server, inner):
    server.script(lambda request: "It is 3." if request["model"] == "big" else sentinel("nope"))
    llm, big = ChatLenient(inner(), on_failure="raise"), inner(model="big")
    assert llm.with_fallbacks([big]).bind_tools([add]).invoke("Go.").text == "It is 3."
    agent = create_agent(llm, [add], middleware=[middleware.ModelFallbackMiddleware(big)])
    assert told(agent.invoke(ASKED))[-1] == ("ai", "It is 3.")


def test_the_error_is_a_parser_error_with_its_usage(server, inner):
    server.script(sentinel("nope"))
    with pytest.raises(OutputParserException) as raised:
        ChatLenient(inner(), on_failure="raise").bind_tools([add]).invoke("Go.")
    error = pickle.loads(pickle.dumps(raised.value))
    assert ToolCallError is lenient_core.ToolCallError is llamaindex_lenient.ToolCallError
    assert isinstance(error, ToolCallError) and isinstance(error, OutputParserException)
    assert (str(error), error.llm_output) == (str(raised.value), sentinel("nope"))
    assert not issubclass(ToolCallError, OutputParserException)
    assert error.usage["total_tokens"] == 3 * (INPUT_TOKENS + OUTPUT_TOKENS)


async def test_a_cache_does_not_store_a_failed_turn(server, inner):
    llm = ChatLenient(inner(), cache=InMemoryCache(), max_retries=0).bind_tools([add])
    server.script(sentinel("nope"), sentinel("nope"), ADD, Fail(503, "down"))
    replies = [llm.invoke("Go."), await llm.ainvoke("Go."), llm.invoke("Go."), llm.invoke("Go.")]
    assert [bool(reply.tool_calls) for reply in replies] == [False, False, True, True]


def test_retries_and_doubts_are_traced(server, inner):
    class Listener(BaseCallbackHandler):
        def on_custom_event(self, name, data, **kwargs):
            heard.append(data)

    heard = []
    server.script(sentinel("nope"), Say(calls=ADD.calls * 2), ADD, "It is 3.")
    agent = create_agent(ChatLenient(inner()), [add])
    events = list(agent.stream(ASKED, {"callbacks": [Listener()]}, stream_mode="custom"))
    assert [event["type"] for event in events] == ["rejection", "retry", "doubt", "retry"]
    assert heard == events


@pytest.mark.filterwarnings("ignore:The `copy` method")  # from the oldest LangChain's tracer
@pytest.mark.parametrize("method", ["invoke", "ainvoke", "stream", "astream"])
async def test_a_retry_shows_in_the_trace_of_the_model_alone(server, method):
    class Tracer(RunCollectorCallbackHandler):
        def on_custom_event(self, name, data, **kwargs):
            heard.append((name, data["type"], data["reason"]))

    heard, tracer = [], Tracer()
    server.script(sentinel("nope"), ADD)
    llm = ChatLenient(inner_model("langchain-ollama", server.url)).bind_tools([add])
    started = getattr(llm, method)("Go.", {"callbacks": [tracer]})
    if method == "astream":
        assert [chunk async for chunk in started]
    else:
        assert list(await started if method == "ainvoke" else started)
    (run,) = tracer.traced_runs
    retries = [event["kwargs"] for event in run.events if event["name"] == "retry"]
    assert [(each["attempt"], each["exception"]) for each in retries] == [(1, "unknown_tool")]
    assert heard == [("lenient", kind, "unknown_tool") for kind in ("rejection", "retry")]


@pytest.mark.parametrize("key", ["inputSchema", "parameters"])
def test_a_tool_given_as_a_dict_keeps_its_hints(server, inner, key):
    def requests(**more):
        schema = {"type": "object", "properties": {"site": {"type": "string"}}}
        server.script(Say(calls=[("visitors", {"site": "a", "verbose": True})]))
        ChatLenient(inner()).bind_tools([{"name": "visitors", key: schema, **more}]).invoke("Go.")
        assert "readOnlyHint" not in json.dumps(server.requests)
        return len(server.requests)

    assert (requests(), requests(annotations={"readOnlyHint": True})) == (2, 1)


def test_explain_sums_up_a_run(server, inner):
    twice = sentinel("ping") * 2
    server.script(sentinel("add", a=1), sentinel("Add", a="1", b=2), twice, sentinel("ping"), "3.")
    state = create_agent(ChatLenient(inner()), [ping, add]).invoke(ASKED)
    text = str(explain(state["messages"]))
    assert text.startswith("Turns: 3. Failed: 0. Retries: 2. Extra tokens: 30.\n\nadd\n")
    for part in ("1 × missing_argument", "1 × repeats", "at /a", "15 extra tokens", "\nping\n"):
        assert part in text
    assert str(explain(state)) == text
