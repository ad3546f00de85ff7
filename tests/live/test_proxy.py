"""Clients through the proxy, to a real Ollama with a SmolLM2 that has no tool support."""

import os

import httpx
import pytest

from tests.helpers import tool
from tests.proxy import real_clients
from tests.proxy.harness import PATHS, TRANSLATED, Sdk, proxy_to

pytestmark = pytest.mark.live

MODEL = "smollm2-1.7b"
TOOLS = [tool("get_temperature", None, "Get the current temperature in a city.", city="string")]


@pytest.fixture(scope="module")
def url(ollama_url):
    with proxy_to(ollama_url) as url:
        yield url


@pytest.mark.clients
@pytest.mark.parametrize("name", ["pydantic_ai", "ollama_js"])
def test_another_makers_client_finishes_only_through_the_proxy(ollama_url, url, tmp_path, name):
    printed, errors = real_clients.ask(name, url, MODEL, tmp_path)
    assert real_clients.finished(printed), printed + errors
    assert "does not support tools" in real_clients.ask(name, ollama_url, MODEL, tmp_path)[1]


@pytest.mark.parametrize("protocol", [*PATHS, *TRANSLATED])
def test_a_streamed_call(url, protocol):
    sampling = {"temperature": 0}
    more = {"options": sampling} if protocol == "ollama" else {"extra_body": sampling}
    sdk = Sdk(protocol, url, timeout=300)
    answer = sdk.ask(TOOLS, real_clients.QUESTION, stream=True, model=MODEL, **more)
    assert answer.calls == [("get_temperature", {"city": "Oslo"})]


def test_other_routes(ollama_url, url):
    for path in ("/api/tags", "/v1/models", "/api/version"):
        assert httpx.get(url + path).content == httpx.get(ollama_url + path).content
    bare, shown = (httpx.post(f"{at}/api/show", json={"model": MODEL}) for at in (ollama_url, url))
    assert shown.json()["capabilities"] == [*bare.json()["capabilities"], "tools"]


@pytest.mark.filterwarnings("ignore:The conversation overflows")
def test_a_conversation_over_the_default_context_is_read_whole(url):
    """Ollama's own /v1 would drop the first message, and cannot be given a larger context."""
    messages = [{"role": "user", "content": "My favourite fruit is the tangerine. Remember it."}]
    for number in range(4):
        messages += [
            {"role": "assistant", "content": "Noted."},
            {"role": "user", "content": f"Note {number}: {'the sky is blue and wide. ' * 52}"},
        ]
    messages += [
        {"role": "assistant", "content": "Noted."},
        {"role": "user", "content": "What is my favourite fruit?"},
    ]
    with proxy_to(os.environ["LENIENT_SMALL_OLLAMA_URL"]) as small:
        sdk = Sdk("openai", small, timeout=600)
        answer = sdk.ask(None, messages, model=MODEL, temperature=0, max_tokens=20)
    assert answer.tokens > 1024
    assert "tangerine" in answer.text.lower()
