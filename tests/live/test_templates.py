"""The wrapper's requests, rendered in the chat templates that come with llama.cpp's source.

The model is scripted, and all else is real. As with a real server, a request that the template
refuses is an error.
"""

import copy
import json
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from scripts.serving import free_port, running
from tests.clients import Wrapper
from tests.helpers import sentinel, tool
from tests.server import Fail

# torch, transformers and langchain-community have many warnings of their own.
pytestmark = [pytest.mark.llama_cpp, pytest.mark.filterwarnings("default")]

TEMPLATES = [
    "Qwen-Qwen2.5-7B-Instruct",
    "Qwen-Qwen3-0.6B",
    "Qwen3-Coder",
    "Qwen3.5-4B",
    "meta-llama-Llama-3.1-8B-Instruct",
    "meta-llama-Llama-3.2-3B-Instruct",
    "mistralai-Mistral-Nemo-Instruct-2407",
    "Mistral-Small-3.2-24B-Instruct-2506",
    "mistralai-Ministral-3-14B-Reasoning-2512",
    "google-gemma-2-2b-it",
    "google-gemma-4-31B-it",
    "ibm-granite-granite-3.3-2B-Instruct",
    "ibm-granite-granite-4.0",
    "microsoft-Phi-3.5-mini-instruct",
    "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B",
    "deepseek-ai-DeepSeek-V3.1",
    "GLM-4.6",
    "moonshotai-Kimi-K2",
    "openai-gpt-oss-120b",
    "HuggingFaceTB-SmolLM3-3B",
]
TOOLS = [
    tool("find_parcel", None, "Find a parcel.", tracking_code="string"),
    tool("reroute_parcel", None, "Send a parcel elsewhere.", depot_number="integer"),
]
FIRST, SECOND = "lenient_" + "a" * 24, "lenient_" + "b" * 24
OPENING = [("system", "You work for Snailpost."), ("user", "Where are my parcels?")]
CALLS = [
    (FIRST, "find_parcel", {"tracking_code": "ZX81"}),
    (SECOND, "find_parcel", {"tracking_code": "QL84"}),
]
RESULTS = [("tool", FIRST, "It is in Bergen."), ("tool", SECOND, "It is in Tromso.")]
ONE = [*OPENING, ("calls", CALLS[:1]), RESULTS[0]]
BOTH = ["ZX81", "Bergen", "QL84", "Tromso"]
# A conversation, and what the model must be able to read besides the opening and the tools.
HISTORIES = {
    "first request": (OPENING, []),
    "after a result": (ONE, BOTH[:2]),
    "after a batch": ([*OPENING, ("calls", CALLS), *RESULTS], BOTH),
    "after two steps": ([*ONE, ("calls", CALLS[1:]), RESULTS[1]], BOTH),
    "after an answer": ([*ONE, ("assistant", "Found it."), ("user", "Move it.")], BOTH[:2]),
}


class Transformers:
    """Renders as vLLM and SGLang do. They tell a client the model's name, and not its template."""

    def __init__(self, path):
        self.template = path.read_text()
        self.pages = {
            "/v1/models": {"data": [{"id": "local", "root": path.stem, "owned_by": "vllm"}]}
        }

    def render(self, request):
        from transformers.utils.chat_template_utils import render_jinja_template

        messages = copy.deepcopy(request["messages"])
        for message in messages:
            message["content"] = message.get("content") or ""
            for call in message.get("tool_calls", ()):
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        settings = {"add_generation_prompt": True, "bos_token": "<s>", "eos_token": "</s>"}
        [text], _ = render_jinja_template(
            [messages], tools=request.get("tools"), chat_template=self.template, **settings
        )
        return text


class LlamaServer:
    """A real llama-server, which answers the probes and renders each request."""

    def __init__(self, http):
        self.http = http
        self.pages = {path: http.get(path).json() for path in ("/v1/models", "/props")}

    def render(self, request):
        response = self.http.post("/apply-template", json=request)
        if response.is_error:
            raise ValueError(response.json()["error"]["message"])
        return response.json()["prompt"]


@contextmanager
def llama_server_with(template, program, gguf, folder):
    model = folder / f"{template.stem}.gguf"  # A server tells its clients the file's name.
    model.symlink_to(gguf)
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [program, "-m", model, "--chat-template-file", template, "--host", "127.0.0.1"]
    command += ["--port", port, "-c", 4096, "-np", 1, "--no-warmup", "--fit", "off"]
    with (
        running([*map(str, command)], f"{url}/health", folder / "log"),
        httpx.Client(base_url=url, timeout=60, trust_env=False) as http,
    ):
        yield LlamaServer(http)


@pytest.fixture(params=["transformers", "llama-server"])
def renderer(request, name, templates, llama_server, gguf, tmp_path):
    template = Path(templates, f"{name}.jinja")
    if request.param == "transformers":
        yield Transformers(template)
    else:
        with llama_server_with(template, llama_server, gguf, tmp_path) as real:
            yield real


def rendered_turn(server, renderer, client, history):
    """Return the text of each request, or its error, in a turn that uses up every retry."""
    texts = []

    def model(request):
        try:
            texts.append(renderer.render(request))
        except Exception as error:
            texts.append(error)
            return Fail(400, str(error))
        return sentinel("reroute_parcel", depot_number=f"the one by gate {len(texts)}")

    server.script(model, pages=renderer.pages)
    Wrapper(client, server.url, {"model": "local"}).ask(TOOLS, history)
    return texts


@pytest.mark.parametrize("name", TEMPLATES)
def test_every_request_renders_and_shows_the_whole_conversation(server, renderer, name):
    # This template shows the system prompt only while the last message is the user's.
    system = [] if "Mistral-Nemo" in name else ["Snailpost"]
    faults = []
    for client in ("langchain-openai", "llamaindex-openai"):
        for label, (history, earlier) in HISTORIES.items():
            texts = rendered_turn(server, renderer, client, history)
            assert len(texts) > 1, "no retry was sent"
            wanted = [*system, "my parcels", "depot_number", *earlier]
            for index, text in enumerate(texts):
                # Only the first request must list every tool, and only later ones correct.
                also = "reroute_parcel" if index else "Find a parcel"
                where = f"{client}, {label}, request {index + 1}"
                if isinstance(text, Exception):
                    faults.append(f"{where} was refused: {text}")
                elif missing := [part for part in (*wanted, also) if part not in text]:
                    faults.append(f"{where} lacks {missing}")
    assert not faults, "\n".join(faults)
