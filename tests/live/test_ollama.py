"""A real Ollama and a real SmolLM2-1.7B. Nothing here depends on the model's exact wording."""

import pytest
from langchain.agents import create_agent
from langchain_core.tools import Tool
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from llama_index.core import PromptTemplate
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.ollama import Ollama
from ollama import ResponseError
from pydantic import BaseModel

from langchain_lenient import ChatLenient
from llamaindex_lenient import LenientLLM

pytestmark = pytest.mark.live

PLAIN, WITH_TEMPLATE = "smollm2-1.7b", "smollm2-1.7b-tools"
QUESTION = "What is the temperature in Oslo?"
ASKED = {"messages": [("user", QUESTION)]}
FEW_STEPS = {"recursion_limit": 10}  # A model that goes round in circles must fail, not hang.
SENTENCE = (
    "Extract the person: Ada Lovelace lives in the city of London, in the country of England."
)


def get_temperature(city: str) -> str:
    """Get the current temperature in a city."""
    return f"It is 37 degrees in {city}."


class Address(BaseModel):
    city: str
    country: str


class Person(BaseModel):
    """A person and where they live."""

    name: str
    address: Address


def assert_is_ada(person):
    assert ("Ada" in person.name, person.address.city) == (True, "London")


@pytest.fixture
def chat(ollama_url):
    return lambda name: ChatOllama(model=name, base_url=ollama_url, temperature=0, num_predict=200)


@pytest.fixture
def llm(ollama_url):
    settings = {
        "context_window": 4096,
        "request_timeout": 300,
        "additional_kwargs": {"num_predict": 200},
    }
    return LenientLLM(Ollama(PLAIN, base_url=ollama_url, temperature=0, **settings))


def test_without_the_wrapper_the_agent_fails(chat):
    with pytest.raises(ResponseError, match="does not support tools"):
        create_agent(chat(PLAIN), [get_temperature]).invoke(ASKED)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("model", "mode"), [(PLAIN, "prompt"), (WITH_TEMPLATE, "native")])
def test_an_agent_answers_from_its_tool(chat, model, mode, streamed):
    agent = create_agent(ChatLenient(chat(model)), [get_temperature])
    if streamed:
        steps = list(agent.stream(ASKED, FEW_STEPS, stream_mode=["messages", "values"]))
        assert "<" not in "".join(step[0].text for kind, step in steps if kind == "messages")
        messages = [step for kind, step in steps if kind == "values"][-1]["messages"]
    else:
        messages = agent.invoke(ASKED, FEW_STEPS)["messages"]
    assert "Oslo" in messages[1].tool_calls[0]["args"]["city"]
    assert messages[1].response_metadata["lenient"]["mode"] == mode
    assert "37" in messages[-1].text


def test_the_openai_route_refuses_tools_and_takes_a_constraint(ollama_url):
    inner = ChatOpenAI(model=PLAIN, base_url=f"{ollama_url}/v1", api_key="none", temperature=0)
    llm = ChatLenient(inner)
    agent = create_agent(llm, [get_temperature])
    assert "37" in agent.invoke(ASKED, FEW_STEPS)["messages"][-1].text
    result = llm.with_structured_output(Person, method="json_schema", include_raw=True).invoke(
        SENTENCE
    )
    assert_is_ada(result["parsed"])


def test_with_structured_output(chat):
    assert_is_ada(ChatLenient(chat(PLAIN)).with_structured_output(Person).invoke(SENTENCE))


def test_an_agent_with_a_response_format(chat):
    agent = create_agent(ChatLenient(chat(PLAIN)), response_format=Person)
    state = agent.invoke({"messages": [("user", SENTENCE)]}, FEW_STEPS)
    assert_is_ada(state["structured_response"])


def test_structured_predict(llm):
    assert_is_ada(llm.structured_predict(Person, PromptTemplate(SENTENCE)))


async def test_a_function_agent_answers_from_its_tool(llm):
    result = await FunctionAgent(tools=[get_temperature], llm=llm).run(QUESTION, max_iterations=5)
    assert result.tool_calls[0].tool_name == "get_temperature"
    assert "37" in str(result)


def test_a_plain_tool_runs_in_an_agent(chat):
    plain = Tool("get_temperature", get_temperature, "Get the current temperature in a city.")
    messages = create_agent(ChatLenient(chat(PLAIN)), [plain]).invoke(ASKED, FEW_STEPS)["messages"]
    assert "37 degrees in Oslo" in messages[2].text


def test_a_list_as_structured_output(chat):
    schema = {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 3}
    model = ChatLenient(chat(PLAIN)).with_structured_output(schema)
    assert "Oslo" in model.invoke("Give a JSON list of the capitals of Norway and Sweden.")
