"""LangChain's own conformance suites, with scripted answers where a model's skill is needed."""

import json

import pytest
from langchain_tests.integration_tests import ChatModelIntegrationTests
from langchain_tests.unit_tests import ChatModelUnitTests

from langchain_lenient import ChatLenient
from tests.clients import inner_model
from tests.helpers import sentinel
from tests.server import text_of

# The suites hand every constructor a `timeout` and the like.
pytestmark = pytest.mark.filterwarnings("ignore:ChatLenient ignores")

CALLS = {
    "magic_function_no_args": {},
    "magic_function": {"input": 3},
    "get_weather": {"location": "San Francisco"},
    "greeting_generator": {"answer_style": "pirate"},
    "unicode_customer": {"customer_name": "你好 こんにちは", "description": "A company"},
    "my_adder_tool": {"a": 3, "b": 4},
    "JokeDict": {"setup": "Why?", "punchline": "Because."},
    "Joke": {"setup": "Why?", "punchline": "Because."},
}


def skilful_model(request):
    """Calls the first tool on offer, in text, unless it has just been given a result."""
    last = request["messages"][-1]
    if last["role"] == "tool" or "<function_results>" in text_of(last):
        return "There you are."
    if "response_format" in request:
        return json.dumps(CALLS["Joke"])
    offered = json.dumps(request.get("tools") or request["messages"][0])
    name = next((name for name in CALLS if f'"{name}"' in offered or f"{name}(" in offered), None)
    if name and "Reply with only a JSON object" in offered:
        return json.dumps(CALLS[name])
    return sentinel(name, **CALLS[name]) if name else "Hello there, and welcome."


class Wrapped:
    url = "http://127.0.0.1:1"

    @property
    def chat_model_class(self):
        return ChatLenient

    @property
    def chat_model_params(self):
        return {"llm": inner_model("langchain-openai", self.url)}


class TestUnit(Wrapped, ChatModelUnitTests):
    pass


@pytest.mark.filterwarnings("ignore:Received a Pydantic BaseModel V1")  # as from bare ChatOpenAI
class TestIntegration(Wrapped, ChatModelIntegrationTests):
    @pytest.fixture(autouse=True)
    def _scripted(self, server):
        server.script(skilful_model)
        self.url = server.url

    @pytest.fixture
    def vcr(self):
        """Use no cassettes. The recorder that the oldest suite pins cannot load today's aiohttp."""

    @property
    def supports_json_mode(self):
        return True

    @property
    def model_override_value(self):
        return "other"
