"""A real llama-server, and the same small SmolLM2 in this process. Its template shows no tools."""

import functools
import operator

import pytest
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from llama_index.core.tools import FunctionTool
from llama_index.llms.openai_like import OpenAILike
from pydantic import BaseModel

from langchain_lenient import ChatLenient
from llamaindex_lenient import LenientLLM

# torch, transformers and langchain-community have many warnings of their own.
pytestmark = [pytest.mark.llama_cpp, pytest.mark.filterwarnings("default")]

QUESTION = "What is the temperature in Oslo?"
# Left to itself, a model this small makes its call again.
NOW_ANSWER = f"Now answer my question in plain words: {QUESTION}"
SAMPLING = {"temperature": 0, "max_tokens": 40}


def get_temperature(city: str) -> str:
    """Get the current temperature in a city."""
    return f"It is 37 degrees in {city}."


class Person(BaseModel):
    """A person and where they live."""

    name: str
    city: str


@pytest.fixture(scope="module")
def served(llama_cpp_url):
    # With no name given, the client calls the model gpt-3.5-turbo.
    return ChatOpenAI(base_url=llama_cpp_url, api_key="none", **SAMPLING)


@pytest.fixture(scope="module")
def bindings(gguf):
    from langchain_community.chat_models import ChatLlamaCpp

    return ChatLlamaCpp(model_path=gguf, n_ctx=2048, n_batch=512, verbose=False, **SAMPLING)


@pytest.fixture(scope="module")
def pipeline(weights):
    import transformers
    from langchain_huggingface import ChatHuggingFace, HuggingFacePipeline

    settings = {"max_new_tokens": 40, "do_sample": False, "return_full_text": False}
    loaded = transformers.pipeline("text-generation", weights, dtype="float32", **settings)
    return ChatHuggingFace(llm=HuggingFacePipeline(pipeline=loaded, model_id=weights))


@pytest.fixture(params=["served", "bindings", "pipeline"])
def model(request):
    return request.getfixturevalue(request.param)


def test_without_the_wrapper_no_tool_is_called(model):
    assert model.bind_tools([get_temperature]).invoke(QUESTION).tool_calls == []


def test_a_call_goes_out_and_its_result_comes_back(model):
    llm = ChatLenient(model)
    reply = functools.reduce(operator.add, llm.bind_tools([get_temperature]).stream(QUESTION))
    [call] = reply.tool_calls
    assert (call["name"], call["args"], reply.text) == ("get_temperature", {"city": "Oslo"}, "")
    assert reply.response_metadata["lenient"]["mode"] == "prompt"

    result = tool(get_temperature).invoke(call)
    history = [("user", QUESTION), reply, result, ("user", NOW_ANSWER)]
    assert "37" in llm.bind_tools([get_temperature], tool_choice="none").invoke(history).text


@pytest.mark.parametrize("client", ["served", "bindings"])
def test_with_structured_output(request, client):
    llm = ChatLenient(request.getfixturevalue(client)).with_structured_output(Person)
    person = llm.invoke("Extract the person: Ada Lovelace lives in the city of London.")
    assert ("Ada" in person.name, person.city) == (True, "London")


def test_a_call_through_llamaindex(llama_cpp_url):
    chat = {"is_chat_model": True, "is_function_calling_model": True, "timeout": 600}
    inner = OpenAILike(model="local", api_base=llama_cpp_url, api_key="none", **chat, **SAMPLING)
    tools = [FunctionTool.from_defaults(get_temperature)]
    assert str(LenientLLM(inner).predict_and_call(tools, QUESTION)) == "It is 37 degrees in Oslo."
