"""What a client does beside calls, it does wrapped."""

import copy
import pickle
import subprocess
import sys
from dataclasses import replace

import pytest
from langchain_core import exceptions
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool as as_tool
from llama_index.llms.ollama import Ollama
from pydantic import BaseModel

from benchmarks.instant import InstantChat
from langchain_lenient import ChatLenient
from lenient_core import Family, Options, Wording
from llamaindex_lenient import LenientLLM
from tests.clients import OPENAIS, Wrapper, inner_model
from tests.helpers import sentinel, tool
from tests.server import Say

TOOLS = [tool("add", a="integer", b="integer")]
ADD = sentinel("add", a=1, b=2)


class Count(BaseModel):
    count: int


@pytest.fixture
def openai(server):
    return lambda **settings: inner_model("langchain-openai", server.url, **settings)


@pytest.mark.parametrize("client", OPENAIS)
@pytest.mark.parametrize("choice", [None, "any"])
@pytest.mark.parametrize("reply", [Say(refusal="I will not."), Say(finish="content_filter")])
def test_a_refusal_or_a_filter_is_not_asked_round(server, wrap, way, reply, choice):
    server.script(replace(reply, text=" " * (way == "astream")), ADD)
    answer = wrap().ask(TOOLS, way=way, tool_choice=choice)
    assert (answer.calls, answer.text.strip(), len(server.requests)) == ([], "", 1)


def test_a_refused_structured_output_raises_what_it_does_bare(server, openai):
    server.script(Say(refusal="I will not."))
    errors = []
    for llm in (openai(), ChatLenient(openai())):
        with pytest.raises(Exception, match="I will not") as caught:
            llm.with_structured_output(Count).invoke("Go.")
        errors.append(caught.type)
    assert (errors[1], len(server.requests)) == (errors[0], 2)


@pytest.mark.skipif(not hasattr(exceptions, "IncompleteStreamError"), reason="a later LangChain's")
@pytest.mark.parametrize("tools", [TOOLS, []])
def test_a_cut_stream_raises_where_it_does_bare(server, openai, tools):
    class Strict(type(openai())):
        def _requires_finish_signal(self):
            return True  # as on OpenAI's own API

    server.script(Say("It is", finish=None))
    llm = ChatLenient(Strict(model="weak", base_url=f"{server.url}/v1", api_key="none"))
    with pytest.raises(exceptions.IncompleteStreamError):
        list(llm.bind_tools(tools).stream("Go."))


def test_disabled_params_are_not_sent(server, openai):
    server.script(Say(calls=[("Count", {"count": 1})]))
    llm = ChatLenient(openai(disabled_params={"parallel_tool_calls": None, "tool_choice": None}))
    assert llm.with_structured_output(Count, method="function_calling").invoke("Go.").count == 1
    assert not {"parallel_tool_calls", "tool_choice"} & server.requests[0].keys()


@pytest.mark.parametrize("client", ["langchain-ollama", *OPENAIS])
def test_a_model_that_is_named_in_the_call(server, wrap):
    server.script(ADD)
    report = wrap().ask(TOOLS, model="qwen3").report
    assert server.requests[0]["model"] == report["model"] == "qwen3"
    assert report["learnt"]["family"]["value"] == "qwen3"


def test_the_models_name_is_the_runs(openai):
    assert ChatLenient(openai(name="planner")).get_name() == "planner"


@pytest.mark.parametrize("way", ["whole", "stream"])
def test_logprobs_stay_with_the_text_that_they_describe(server, openai, way):
    wrapper = Wrapper("langchain-openai", server.url)
    server.script(Say("It is three.", logprobs=True), Say(ADD, logprobs=True))
    kept, dropped = (wrapper.ask(TOOLS, way=way).raw.response_metadata for _ in range(2))
    assert "".join(each["token"] for each in kept["logprobs"]["content"]) == "It is three."
    assert (dropped["logprobs"], dropped["finish_reason"]) == (None, "tool_calls")
    assert dropped.get("normalized_finish_reason", "tool_call") == "tool_call"


@pytest.mark.parametrize("tools", [{"tools": TOOLS}, {}])
def test_llm_output(server, openai, tools):
    server.script("Hello.")
    bare, wrapped = (
        llm.generate([[HumanMessage("Go.")]], **tools) for llm in (openai(), ChatLenient(openai()))
    )
    assert wrapped.llm_output == bare.llm_output
    assert wrapped.generations[0][0].generation_info == bare.generations[0][0].generation_info


def test_a_setting_can_be_set_and_the_repr_names_the_model(server, wrap):
    server.script(ADD)
    wrapper = wrap()
    wrapper.llm.temperature = 0.3
    wrapper.ask(TOOLS)
    assert server.requests[0].get("options", server.requests[0])["temperature"] == 0.3
    assert "'weak'" in repr(wrapper.llm)
    assert "secret" not in f"{wrapper.llm!r} {wrapper.llm}"


def test_a_bound_wrapper_can_be_copied_and_pickled():
    @as_tool
    def add(a: int, b: int) -> int:
        """Add."""

    bound = ChatLenient(InstantChat(chunks=[sentinel("add", a="1", b=2)]), family="glm").bind_tools(
        [add]
    )
    bound.invoke("Go.")
    for each in (copy.deepcopy(bound), pickle.loads(pickle.dumps(bound))):
        assert each.invoke("Go.").tool_calls[0]["args"] == {"a": 1, "b": 2}


@pytest.mark.parametrize("name", ["qwen3", "glm", "kimi", "deepseek-v4", "gemma", "default"])
def test_a_wrapper_with_a_family_can_be_pickled(name):
    family = replace(Family.named(name), wording=Wording(go_on="Weiter."))
    llm = LenientLLM(Ollama(model="weak", context_window=4096), family=family)
    assert pickle.loads(pickle.dumps(llm)).options.family == family


KEY = """
from langchain_ollama import ChatOllama
from langchain_lenient import ChatLenient
from lenient_core.coercers import rename
llm = ChatLenient(ChatOllama(model="m"), family="qwen3", unguarded=["a", "b", "c"],
                  coercers={"a": rename(x=%r)}, guards=["auto", lambda reply, talk: None])
print(llm._get_llm_string(**llm.bind_tools([{"name": "a"}]).kwargs))
"""


def test_the_cache_key_is_the_same_in_every_process():
    def keys(*targets):
        code = "".join(KEY % target for target in targets)
        return subprocess.check_output([sys.executable, "-c", code], text=True).split()

    first, other = keys("y", "z")
    assert keys("y") == [first]
    assert first != other


def test_usage_is_one_prompt_and_the_reply_that_stands(server, wrap, way):
    server.script(Say(sentinel("sub"), input_tokens=100), Say(ADD, input_tokens=160))
    answer = wrap().ask(TOOLS, way=way)
    assert (answer.tokens, answer.report["extra_tokens"]) == (105, 165)


async def _later(*args):
    pass


@pytest.mark.parametrize(
    "option", [{"on_event": _later}, {"coercers": {"a": _later}}, {"guards": [_later]}]
)
def test_an_async_function_is_refused_at_once(option):
    with pytest.raises(ValueError, match="never awaited"):
        Options(**option)


def test_a_lone_name_is_a_list_of_one():
    options = Options(exact="pay", unguarded="next_page")
    assert (options.exact, options.unguarded) == ({"pay"}, {"next_page"})


def test_on_failure_is_named_if_it_returns_no_text(server, wrap):
    server.script(sentinel("sub"))
    with pytest.raises(TypeError, match="on_failure must return"):
        wrap(on_failure=lambda report: None).ask(TOOLS)
