"""The bare and the wrapped client get the same right reply, and must give the same result.

They must also send the same requests. `without_differences` takes out what docs/frameworks.md
lists under "Differences from the bare client", and nothing else.
"""

import asyncio
import functools
import json
import operator

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from llama_index.core import PromptTemplate
from llama_index.core.agent.workflow import FunctionAgent
from pydantic import BaseModel

from langchain_lenient import ChatLenient
from llamaindex_lenient import LenientLLM
from tests.bare import generated
from tests.clients import inner_model
from tests.helpers import examples, needs
from tests.server import Say

LANGCHAINS = ["langchain-ollama", "langchain-openai"]
LLAMAINDEXES = ["llamaindex-ollama", "llamaindex-openai"]
PROSE = st.sampled_from(["", "Here it is.", "Voilà: 3 < 4."])
# The bare clients give these.
pytestmark = pytest.mark.filterwarnings("ignore:Pydantic serializer", "ignore:This API is in beta")
NEW_LLAMAINDEX = needs(
    "llama-index-core", "0.14.6", "the oldest bare client is not matched exactly"
)
NEW_OLLAMA = needs("langchain-ollama", "1.0.1", "the oldest bare client takes no ProviderStrategy")


def without_differences(request):
    messages = []
    for message in request["messages"]:
        message = {key: value for key, value in message.items() if key != "tool_name"}
        # A forced call is asked for in words where the server ignores `tool_choice`.
        message["content"] = (message.get("content") or "").partition("\n\nYou must call")[0]
        if "tool_call_id" in message:  # Ollama gives no ids, so each side makes its own.
            message["tool_call_id"] = None
        messages.append(message)
    return {key: value for key, value in request.items() if value} | {"messages": messages}


def both(server, client, replies, use, *, same_requests=True):
    """Return what `use` gives with the bare client, and with the wrapped one."""
    wrapper = ChatLenient if client in LANGCHAINS else LenientLLM
    results, requests = [], []
    for wrap in (lambda llm: llm, wrapper):
        server.script(*replies, chunk=11)
        result = use(wrap(inner_model(client, server.url)))
        results.append(asyncio.run(result) if asyncio.iscoroutine(result) else result)
        requests.append([*map(without_differences, server.requests)])
    assert len(requests[1]) == len(requests[0])
    assert requests[1] == requests[0] or not same_requests
    return results


def drawn(data, kinds, kind, client):
    make, cases = kinds[kind]
    case = data.draw(cases)
    if client == "langchain-ollama":  # Bare, it turns a text that looks like JSON into an object.
        assume(
            not any(str(v).strip()[:1] in tuple("[{") for v in case.args.values() if type(v) is str)
        )
    return make, case


async def run(runnable, way):
    if way == "invoke":
        return runnable.invoke("Go.")
    if way == "batch":
        return runnable.batch(["Go."])[0]
    if way == "ainvoke":
        return await runnable.ainvoke("Go.")
    return (
        list(runnable.stream("Go."))
        if way == "stream"
        else [c async for c in runnable.astream("Go.")]
    )


WAYS = st.sampled_from(["invoke", "batch", "ainvoke", "stream", "astream"])
ANY_TOOL = generated.LANGCHAIN_TOOLS | generated.LANGCHAIN_SCHEMAS


@pytest.mark.parametrize("client", LANGCHAINS)
@pytest.mark.parametrize("kind", ANY_TOOL)
@examples(50)
@given(data=st.data(), way=WAYS, prose=PROSE)
def test_a_langchain_call(_running_server, client, kind, data, way, prose):
    make, case = drawn(data, ANY_TOOL, kind, client)
    tools = [make(case, [])]

    async def use(llm):
        result = await run(llm.bind_tools(tools), way)
        return functools.reduce(operator.add, result) if "stream" in way else result

    bare, wrapped = both(_running_server, client, [Say(prose, [("act", case.args)])], use)
    calls = [[(call["name"], call["args"]) for call in each.tool_calls] for each in (bare, wrapped)]
    assert json.dumps(calls[1]) == json.dumps(calls[0])
    assert (wrapped.content, wrapped.usage_metadata) == (bare.content, bare.usage_metadata)
    assert wrapped.additional_kwargs.get("refusal") == bare.additional_kwargs.get("refusal")
    said = {key: wrapped.response_metadata.get(key) for key in bare.response_metadata}
    assert said | {"model_provider": ""} == bare.response_metadata | {"model_provider": ""}


@pytest.mark.parametrize("client", LANGCHAINS)
@pytest.mark.parametrize("kind", generated.LANGCHAIN_TOOLS)
@examples(30)
@given(data=st.data(), answer=generated.TEXTS.map("It says {!r}.".format))
def test_a_langgraph_agent(_running_server, client, kind, data, answer):
    make, case = drawn(data, generated.LANGCHAIN_TOOLS, kind, client)
    assume("<" not in answer)

    def use(llm):
        state = create_agent(llm, [make(case, received := [])]).invoke({"messages": ["Go."]})
        return repr(received), [message.content for message in state["messages"]]

    bare, wrapped = both(_running_server, client, [Say(calls=[("act", case.args)]), answer], use)
    assert wrapped == bare
    assert bare[0] != "[]"


@pytest.mark.parametrize("client", LLAMAINDEXES)
@pytest.mark.parametrize("kind", generated.LLAMAINDEX_TOOLS)
@examples(50)
@given(data=st.data(), streaming=st.booleans(), prose=PROSE)
def test_a_llamaindex_agent(_running_server, client, kind, data, streaming, prose):
    make, case = drawn(data, generated.LLAMAINDEX_TOOLS, kind, client)
    try:  # LlamaIndex leaves a function's own validators out of the tool's model.
        make(case, []).metadata.fn_schema.model_validate(case.args)
    except ValueError:
        assume(False)

    async def use(llm):
        agent = FunctionAgent(tools=[make(case, received := [])], llm=llm, streaming=streaming)
        return str(await agent.run(user_msg="Go.")), received

    replies = [Say(prose, [("act", case.args)]), "Done."]
    bare, wrapped = both(_running_server, client, replies, use)
    assert wrapped == bare
    assert len(bare[1]) == 1


@pytest.mark.parametrize("client", LLAMAINDEXES)
@examples(50)
@given(
    data=st.data(),
    way=st.sampled_from(["chat", "achat", "stream_chat", "astream_chat"]),
    prose=PROSE,
)
def test_a_llamaindex_call(_running_server, client, data, way, prose):
    make, case = drawn(data, generated.LLAMAINDEX_TOOLS, "with a model", client)
    tools = [make(case, [])]

    async def use(llm):
        result = getattr(llm, f"{way}_with_tools")(tools, user_msg="Go.")
        result = await result if way.startswith("a") else result
        if "stream" in way:
            result = ([each async for each in result] if way[0] == "a" else list(result))[-1]
        calls = [(c.tool_name, c.tool_kwargs) for c in llm.get_tool_calls_from_response(result)]
        return calls, result.message.content or "", dict(result.raw)["usage"]

    bare, wrapped = both(_running_server, client, [Say(prose, [("act", case.args)])], use)
    assert wrapped == bare


def as_asked(value):
    """Answer as a call if a tool is offered, and else as JSON text."""

    def reply(request):
        names = [each["function"]["name"] for each in request.get("tools") or ()]
        return Say(calls=[(names[0], value)]) if names else json.dumps(value, indent=1)

    return [reply]


def plain(value):
    return value.model_dump() if isinstance(value, BaseModel) else value


@pytest.mark.parametrize("client", LANGCHAINS)
@pytest.mark.parametrize("method", ["function_calling", "json_schema", "json_mode"])
@pytest.mark.parametrize("kind", generated.LANGCHAIN_SCHEMAS)
@examples(30)
@given(data=st.data(), way=WAYS, extra=st.sampled_from([{}, {"remark": "Sure."}]))
def test_a_structured_object(_running_server, client, method, kind, data, way, extra):
    make, case = drawn(data, generated.LANGCHAIN_SCHEMAS, kind, client)
    schema = make(case, [])

    async def use(llm):
        result = await run(llm.with_structured_output(schema, method=method), way)
        return result[-1] if "stream" in way else result

    assume(case.args or "stream" not in way)  # Bare, the stream of an empty object is empty.
    bare, wrapped = both(_running_server, client, as_asked(case.args | extra), use)
    assert (type(wrapped), plain(wrapped)) == (type(bare), plain(bare))


@pytest.mark.parametrize("client", LANGCHAINS)
@pytest.mark.parametrize("as_dict", [False, True])
@examples(50)
@given(root=generated.roots())
def test_a_structured_value_of_any_type(_running_server, client, as_dict, root):
    kind, value = root
    schema = kind.model_json_schema() | {"title": "Answer"} if as_dict else kind
    if as_dict and client == "langchain-openai":  # LangChain converts only an object's schema.
        schema = {"name": "Answer", "schema": schema}

    def use(llm):
        result = llm.with_structured_output(schema, include_raw=True).invoke("Go.")
        return result["raw"].content, result["raw"].tool_calls, result["parsed"]

    bare, wrapped = both(_running_server, client, as_asked(value), use)
    assert wrapped == bare


@NEW_OLLAMA
@pytest.mark.parametrize("client", LANGCHAINS)
@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
@examples(40)
@given(data=st.data())
def test_an_agents_structured_answer(_running_server, client, strategy, data):
    # A `ProviderStrategy` shows us only the JSON schema, so its class allows no more than that.
    kind = "model" if strategy is ToolStrategy else "JSON schema"
    _, case = drawn(data, generated.LANGCHAIN_SCHEMAS, kind, client)
    schema = case.model()

    def use(llm):
        state = create_agent(llm, response_format=strategy(schema)).invoke({"messages": ["Go."]})
        return state["structured_response"]

    is_same = strategy is ToolStrategy or client == "langchain-ollama"  # Bare, OpenAI's is strict.
    bare, wrapped = both(_running_server, client, as_asked(case.args), use, same_requests=is_same)
    assert wrapped == bare


@NEW_LLAMAINDEX
@pytest.mark.parametrize("client", LLAMAINDEXES)
@examples(80)
@given(data=st.data(), asynchronous=st.booleans())
def test_structured_predict(_running_server, client, data, asynchronous):
    objects = generated.cases(aliases=True).map(lambda case: (case.model(), case.args))
    kind, value = data.draw(objects | generated.roots() if "ollama" in client else objects)

    def use(llm):
        predict = llm.astructured_predict if asynchronous else llm.structured_predict
        return predict(kind, PromptTemplate("Go."))

    bare, wrapped = both(_running_server, client, as_asked(value), use)
    assert wrapped == bare
