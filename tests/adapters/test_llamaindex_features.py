"""What LlamaIndex offers on a model, with the wrapper in its place."""

import json

import pytest
from llama_index.core import Document, SummaryIndex
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent
from llama_index.core.tools import FunctionTool, QueryEngineTool
from llama_index.llms.openai_like import OpenAILike
from llama_index_instrumentation import get_dispatcher
from llama_index_instrumentation.event_handlers import BaseEventHandler

from llamaindex_lenient import LenientLLM
from tests.clients import Wrapper, inner_model
from tests.helpers import sentinel, tool
from tests.server import Say


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


TOOLS = [FunctionTool.from_defaults(add)]


@pytest.fixture(params=["llamaindex-ollama", "llamaindex-openai"])
def inner(request, server):
    return lambda **settings: inner_model(request.param, server.url, **settings)


async def test_a_workflow_runs_as_it_does_bare_and_takes_a_stray_key(server, inner):
    handoff = {"to_agent": "adder", "reason": "sums"}
    for llm, more in ((inner(), {}), (LenientLLM(inner()), {}), (LenientLLM(inner()), {"sum": 1})):
        calls = [("handoff", handoff | more), ("add", {"a": 1, "b": 2})]
        server.script(*(Say(calls=[call]) for call in calls), "It is 3.")
        agents = [
            FunctionAgent(name="desk", description="Routes.", llm=llm, can_handoff_to=["adder"]),
            FunctionAgent(name="adder", description="Adds.", llm=llm, tools=[add]),
        ]
        result = await AgentWorkflow(agents, root_agent="desk").run(user_msg="Go.")
        assert (result.current_agent_name, str(result)) == ("adder", "It is 3.")
        assert len(server.requests) == 3


@pytest.mark.parametrize("args", [{"question": "holidays"}, {"input": "holidays", "top_k": 3}])
@pytest.mark.parametrize("wrap", [lambda llm: llm, LenientLLM])
async def test_a_query_engine_takes_a_wrong_or_an_extra_key(server, inner, wrap, args):
    is_asked = wrap is LenientLLM and "top_k" in args  # The tool would ignore that key.
    server.script(*[Say(calls=[("handbook", args)])] * (1 + is_asked), "Thirty.", "You get thirty.")
    llm = wrap(inner())
    index = SummaryIndex.from_documents([Document(text="Staff get thirty days.")])
    handbook = QueryEngineTool.from_defaults(index.as_query_engine(llm=llm), name="handbook")
    assert (
        str(await FunctionAgent(tools=[handbook], llm=llm).run(user_msg="Go.")) == "You get thirty."
    )
    assert "holidays" in server.said(1 + is_asked)


def test_a_dict_round_trips_with_no_key_in_it(server, inner):
    llm = LenientLLM(inner(temperature=0.25), max_retries=1, exact=["add"], guards=["silent"])
    saved = json.dumps(llm.to_dict())
    key = {"api_key": "again"} if hasattr(llm, "api_key") else {}
    loaded = LenientLLM.from_dict(json.loads(saved), **key)
    assert (loaded.options, loaded.temperature, "secret-key" in saved) == (llm.options, 0.25, False)
    assert (type(loaded.llm), type(LenientLLM.from_json(llm.to_json()).llm)) == (type(llm.llm),) * 2


@pytest.mark.parametrize(
    "settings",
    [
        {"api_base": "http://me:hush@127.0.0.1:1/v1"},
        {"api_base": "http://127.0.0.1:1/v1?code=hush"},
        {"default_headers": {"X-Team": "hush"}},
        {"additional_kwargs": {"extra_headers": {"Authorization": "hush"}}},
        {"additional_kwargs": {"extra_body": {"providers": [{"apiKey": "hush"}]}}},
        {"additional_kwargs": {"extra_query": {"code": "hush"}}},
    ],
)
def test_no_secret_is_saved_wherever_it_was_given(settings):
    given = {"model": "m", "api_base": "http://127.0.0.1:1/v1", "api_key": "hush", "max_tokens": 9}
    llm = LenientLLM(OpenAILike(**given | settings))
    assert "hush" not in llm.to_json() + repr(llm)
    loaded = LenientLLM.from_dict(llm.to_dict())
    assert (loaded.api_base, loaded.max_tokens) == ("http://127.0.0.1:1/v1", 9)


def test_what_only_sounds_secret_is_saved():
    body = {"add_bos_token": False, "schema": {"properties": {"query": {"type": "string"}}}}
    hidden = {"passwd": "hush", "proxy": "me:hush@127.0.0.1:1"}
    llm = LenientLLM(OpenAILike(model="m", additional_kwargs={"extra_body": body | hidden}))
    kept = llm.to_dict()["llm"]["additional_kwargs"]["extra_body"]
    assert kept == body | {"proxy": "127.0.0.1:1"}


def test_options_that_are_code_must_be_given_again(inner):
    saved = LenientLLM(inner(), on_event=print).to_dict()
    with pytest.raises(ValueError, match="cannot hold: on_event"):
        LenientLLM.from_dict(saved)
    assert LenientLLM.from_dict(saved, on_event=print).options.on_event is print


def test_settings_are_read_and_copied(inner):
    llm = LenientLLM(inner(temperature=0.25))
    copy = llm.model_copy(update={"temperature": 0.5})
    assert (llm.model, llm.temperature, copy.llm.temperature) == ("weak", 0.25, 0.5)


def test_retries_reach_the_instrumentation(server, way, monkeypatch):
    class Listener(BaseEventHandler):
        def handle(self, event, **kwargs):
            if event.class_name() == "LenientEvent":
                heard.append((event.data["type"], event.data["reason"]))

    heard = []
    monkeypatch.setattr(get_dispatcher(), "event_handlers", [Listener()])
    server.script(sentinel("nope"), sentinel("add", a=1, b=2))
    Wrapper("llamaindex-ollama", server.url).ask([tool("add", a="integer", b="integer")], way=way)
    assert heard == [("rejection", "unknown_tool"), ("retry", "unknown_tool")]
