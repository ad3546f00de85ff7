"""Agents read three times what a real Ollama holds by default. It says what the model was shown."""

import json
import os

import httpx
import pytest
from langchain.agents import create_agent
from langchain_ollama import ChatOllama
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.llms.ollama import Ollama
from ollama import AsyncClient

from langchain_lenient import ChatLenient
from llamaindex_lenient import LenientLLM
from tests.clients import _langchain_message, _llamaindex_message
from tests.context.ollama import QUESTION, history

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore:The conversation overflows")]
MODEL, DEFAULT, PAGES = "smollm2-1.7b-tools", 1024, range(8)
READ = history(len(PAGES), words=3 * DEFAULT // len(PAGES))[1:]


def read(page: int) -> str:
    """Read one page."""
    return "It is blank."


@pytest.fixture
def url(ollama_url):
    return os.environ["LENIENT_SMALL_OLLAMA_URL"]


class Watch:
    """Keeps the last request, and has the server render it."""

    def __init__(self, url):
        self.url, self.last = url, None

    def __call__(self, request):
        if request.url.path == "/api/chat":
            self.last = json.loads(request.content)

    async def later(self, request):
        self(request)

    def shown(self):
        body = self.last | {"_debug_render_only": True, "stream": False}
        reply = httpx.post(f"{self.url}/api/chat", json=body, timeout=300).json()
        prompt = reply["_debug_info"]["rendered_template"]
        return QUESTION in prompt, [n for n in PAGES if f"Page {n} opens" in prompt]


def langgraph_sees(url, wrap, **settings):
    watch = Watch(url)
    hooks = {"event_hooks": {"request": [watch]}}
    llm = ChatOllama(model=MODEL, base_url=url, num_predict=8, sync_client_kwargs=hooks, **settings)
    agent = create_agent(wrap(llm), [read], interrupt_before=["tools"])
    agent.invoke({"messages": [*map(_langchain_message, READ)]})
    return watch.shown()


async def llamaindex_sees(url, size):
    watch = Watch(url)
    client = AsyncClient(url, timeout=600, event_hooks={"request": [watch.later]})
    settings = {"context_window": size, "additional_kwargs": {"num_predict": 8}}
    llm = LenientLLM(Ollama(MODEL, url, async_client=client, **settings), max_retries=0)
    agent = FunctionAgent(llm=llm, tools=[read])
    memory = ChatMemoryBuffer.from_defaults(token_limit=100_000)
    await agent.run(chat_history=[*map(_llamaindex_message, READ)], memory=memory)
    return watch.shown()


def lenient(llm):
    return ChatLenient(llm, max_retries=0)


def test_the_bare_model_loses_the_question(url):
    assert not langgraph_sees(url, lambda llm: llm)[0]


def test_a_fixed_size_holds_the_question_and_the_latest_result(url):
    has_question, pages = langgraph_sees(url, lenient, num_ctx=DEFAULT)
    assert (has_question, pages[-1]) == (True, PAGES[-1])


async def test_so_it_does_in_llamaindex(url):
    has_question, pages = await llamaindex_sees(url, DEFAULT)
    assert (has_question, pages[-1]) == (True, PAGES[-1])


def test_with_no_size_the_model_sees_everything(url):
    assert langgraph_sees(url, lenient) == (True, [*PAGES])
