"""Reasoning and a provider's own items come back from a reply, and go out with the next request."""

import json
from importlib.metadata import version

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from llama_index.core.base.llms.types import ChatMessage, TextBlock, ThinkingBlock, ToolCallBlock
from llama_index.llms.openai import OpenAIResponses

from langchain_lenient import ChatLenient
from llamaindex_lenient import LenientLLM
from tests.clients import OLLAMAS, OPENAIS, function_tool, inner_model
from tests.helpers import sentinel, tool
from tests.models.quirks import roles
from tests.models.test_probes import listing, llama_cpp, ollama
from tests.server import Say

TOOLS = [tool("add", a="integer", b="integer")]
ARGS = {"a": 1, "b": 2}
THINKS = Say(calls=[("add", ARGS)], thinking="A sum.")
USER = ("user", "Add 1 and 2.")
FIELDS = ("thinking", "reasoning", "reasoning_content")


def thoughts(request):
    return [(key, m[key]) for m in request["messages"] for key in FIELDS if m.get(key)]


def after_a_step(wrapper, way="whole"):
    first = wrapper.ask(TOOLS, [USER], way)
    return [USER, first, ("tool", first.ids[0], "3")]


def test_a_call_filed_under_reasoning_is_seen(server, wrap, way):
    server.script(Say(thinking=sentinel("add", **ARGS)))
    answer = wrap().ask(TOOLS, way=way)
    assert (answer.calls, answer.reasons) == ([("add", ARGS)], ["drafted"])


@pytest.mark.parametrize("client", OPENAIS)
@pytest.mark.parametrize(
    ("pages", "field"),
    [(llama_cpp("a"), "reasoning_content"), (listing("vllm"), "reasoning"), (ollama(), "reasoning"), ({}, None)],
)  # fmt: skip
@pytest.mark.parametrize("way", ["whole", "astream"])
def test_reasoning_goes_back_within_a_loop_to_a_server_that_takes_it(
    server, wrap, way, pages, field
):
    server.script(THINKS, "Three.", pages=pages)
    wrapper = wrap()
    history = after_a_step(wrapper, way)
    assert history[1].reasoning == "A sum."
    wrapper.ask(TOOLS, history)
    wrapper.ask(TOOLS, [*history, ("assistant", "Three."), USER])
    assert [*map(thoughts, server.requests[1:])] == [[(field, "A sum.")] if field else [], []]


@pytest.mark.parametrize("client", OPENAIS)
def test_reasoning_in_tags_goes_back_in_them(server, wrap):
    server.script(Say("<think>A sum.</think>Adding.", THINKS.calls), "Three.")
    wrapper = wrap()
    history = after_a_step(wrapper)
    wrapper.ask(TOOLS, history)
    assert history[1].text == "Adding."
    assert server.requests[1]["messages"][1]["content"] == "<think>A sum.</think>Adding."


@pytest.fixture
def sends_reasoning(client):
    if client == "langchain-ollama" and version("langchain-ollama") == "1.0.0":
        pytest.skip("this ChatOllama sends no reasoning back, wrapped or bare")


@pytest.mark.usefixtures("sends_reasoning")
@pytest.mark.parametrize("client", OLLAMAS)
@pytest.mark.parametrize(
    "options", [{}, {"family": "gpt-oss"}, {"family": "mistral"}, {"tool_mode": "prompt"}]
)
def test_a_message_that_is_rebuilt_keeps_its_reasoning(server, wrap, options):
    batch = [("add", ARGS), ("add", {"a": 3, "b": 4})]
    server.script(Say("Adding.", batch, thinking="Two sums."), "Done.")
    wrapper = wrap(**options)
    first = wrapper.ask(TOOLS, [USER], "stream")
    wrapper.ask(TOOLS, [USER, first, *(("tool", each, "3") for each in first.ids)])
    assert thoughts(server.requests[1]) == [("thinking", "Two sums.")]


@pytest.mark.usefixtures("sends_reasoning")
@pytest.mark.parametrize("slip", [("add", {"a": "one", "b": 2}), ("add", {"a": 1})])
def test_a_correction_is_no_user_message_while_there_is_reasoning_to_keep(server, wrap, slip):
    server.script(THINKS, Say(calls=[slip], thinking="Again."), "Three.", pages=llama_cpp("a"))
    wrapper = wrap()
    assert wrapper.ask(TOOLS, after_a_step(wrapper)).text == "Three."
    assert roles(server.requests[2]) == ["user", "assistant", "tool", "assistant", "tool"]
    assert [text for _, text in thoughts(server.requests[2])] == ["A sum.", "Again."]
    assert "No tool was run" in server.requests[2]["messages"][-1]["content"]


@pytest.mark.parametrize("family", ["default", "mistral"])
def test_a_message_that_needs_no_change_goes_out_as_it_was_given(server, wrap, client, family):
    wrapper, call_id = wrap(family=family, hint=False), "abcde1234"
    server.script("Three.")
    if wrapper.langchain:
        history = [
            SystemMessage("Be brief.", additional_kwargs={"__openai_role__": "developer"}),
            HumanMessage([{"type": "text", "text": text} for text in "ab"], name="ada"),
            AIMessage("", name="adder", tool_calls=[{"id": call_id, "name": "add", "args": ARGS}]),
            ToolMessage([{"type": "text", "text": "3"}], tool_call_id=call_id),
        ]
        for llm in (wrapper.llm.llm, wrapper.llm):
            llm.bind_tools(TOOLS).invoke(history)
    else:
        args = ARGS if client in OLLAMAS else json.dumps(ARGS)  # as each client keeps them
        call = ToolCallBlock(tool_call_id=call_id, tool_name="add", tool_kwargs=args)
        history = [
            ChatMessage(blocks=[TextBlock(text=text) for text in "ab"]),
            ChatMessage(role="assistant", blocks=[ThinkingBlock(content="Hm."), call]),
            ChatMessage("3", role="tool", additional_kwargs={"tool_call_id": call_id}),
        ]
        for llm in (wrapper.llm.llm, wrapper.llm):
            llm.chat_with_tools([*map(function_tool, TOOLS)], chat_history=[*history])
    bare, wrapped = (request["messages"] for request in server.requests)
    assert wrapped[-1].pop("tool_name", None) == ("add" if client in OLLAMAS else None)
    assert wrapped == bare


@pytest.mark.parametrize("client", ["llamaindex-openai"])
def test_arguments_that_were_kept_as_a_dict_reach_an_openai_server_as_text(server, wrap):
    call = ToolCallBlock(tool_call_id="abcde1234", tool_name="add", tool_kwargs=ARGS)
    history = [
        ChatMessage("1 + 2?"),
        ChatMessage(role="assistant", blocks=[call]),
        ChatMessage("3", role="tool", additional_kwargs={"tool_call_id": "abcde1234"}),
    ]
    server.script("Three.")
    wrap(hint=False).llm.chat_with_tools([*map(function_tool, TOOLS)], chat_history=history)
    [sent] = server.requests[0]["messages"][1]["tool_calls"]
    assert sent["function"]["arguments"] == json.dumps(ARGS)


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def message(number, text, phase, *annotations):
    part = {"type": "output_text", "text": text, "annotations": [*annotations]}
    item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed"}
    return item | {"phase": phase, "content": [part]}


def call(**args):
    item = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "add"}
    return item | {"arguments": json.dumps(args)}


THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": []}
CITATION = {"type": "url_citation", "url": "u", "title": "Sums", "start_index": 0, "end_index": 2}
PROSE = [message(1, "See <b> and `x`\n", "commentary", CITATION), message(2, "Now.", "commentary")]


@pytest.fixture(params=["values", "messages"])
def second_input(request, server):
    """Runs an agent on the Responses API, whole or streamed, and gives its last request's items."""

    def run(wrap, *replies, **settings):
        done = Say(items=[message(9, "Three.", "final_answer")])
        server.script(*(Say(items=items) for items in replies), done)
        model = inner_model("langchain-openai", server.url, use_responses_api=True, **settings)
        agent = create_agent(wrap(model), [add])
        assert list(agent.stream({"messages": [USER]}, stream_mode=request.param))
        return server.requests[-1]["input"]

    return run


@pytest.mark.parametrize("version", ["responses/v1", "v1", "v0"])
def test_the_responses_api_gets_back_what_it_gets_bare(second_input, version):
    items = [THOUGHT, *(PROSE[:1] if version == "v0" else PROSE), call(**ARGS)]
    bare = second_input(lambda model: model, items, output_version=version)
    assert second_input(ChatLenient, items, output_version=version) == bare
    assert {"rs_1", "msg_1", "fc_1"} <= {item.get("id") for item in bare}


def test_a_repaired_call_keeps_its_item(second_input):
    _, thought, called, result = second_input(ChatLenient, [THOUGHT, call(a="1", b=2)])
    assert (thought["id"], called["id"], result["output"]) == ("rs_1", "fc_1", "3")
    assert json.loads(called["arguments"]) == ARGS


@pytest.mark.skipif(version("langchain-openai") == "1.0.0", reason="it knows no phases")
def test_a_call_in_the_text_leaves_its_item_without_the_markup(second_input):
    said = message(1, "Adding." + sentinel("add", **ARGS), "commentary")
    _, thought, prose, called, _ = second_input(ChatLenient, [THOUGHT, said])
    assert (thought["id"], prose["id"], prose["phase"]) == ("rs_1", "msg_1", "commentary")
    assert ([part["text"] for part in prose["content"]], called["name"]) == (["Adding."], "add")


def test_the_items_of_a_rejected_reply_are_not_sent_back(second_input):
    rejected = [THOUGHT | {"id": "rs_0"}, call(a="one") | {"id": "fc_0"}]
    sent = second_input(ChatLenient, rejected, [THOUGHT, call(**ARGS)])
    assert [item["id"] for item in sent if "id" in item] == ["rs_1", "fc_1"]


@pytest.mark.parametrize("way", ["whole", "stream"])
def test_llamaindex_keeps_the_items_and_citations_of_the_responses_api(server, way):
    def use(wrap):
        thought = THOUGHT | {"summary": [{"type": "summary_text", "text": "A sum."}]}
        server.script(Say(items=[thought, PROSE[0], call(**ARGS)]))
        given = {"api_base": f"{server.url}/v1", "api_key": "none", "context_window": 9000}
        llm = wrap(OpenAIResponses("gpt-4o", **given))
        chat = llm.chat_with_tools if way == "whole" else llm.stream_chat_with_tools
        reply = chat([*map(function_tool, TOOLS)], "Add.")
        reply = reply if way == "whole" else list(reply)[-1]
        ids = [
            b.additional_information["id"] for b in reply.message.blocks if type(b) is ThinkingBlock
        ]
        return ids, reply.message.content, reply.additional_kwargs.get("annotations")

    bare = use(lambda llm: llm)
    assert (use(LenientLLM), bare[0]) == (bare, ["rs_1"])
