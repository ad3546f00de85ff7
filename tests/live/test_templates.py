"""The wrapper's requests, rendered in the chat templates that come with llama.cpp's source.

The model is scripted, and all else is real. As with a real server, a request that the template
refuses is an error.
"""

import copy
import json
import os
import re
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from lenient_core.models import template_source
from scripts.serving import free_port, running
from tests.clients import OPENAIS, Wrapper
from tests.helpers import sentinel, tool
from tests.server import Fail, Say

# torch, transformers and langchain-community have many warnings of their own.
pytestmark = [pytest.mark.llama_cpp, pytest.mark.filterwarnings("default")]

TEMPLATES = sorted(Path(os.environ.get("LENIENT_TEMPLATES", __file__)).glob("*.jinja"))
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
ANSWERED = [("assistant", "Found it."), ("user", "Move it.")]
BOTH = ["ZX81", "Bergen", "QL84", "Tromso"]
# A conversation, and what the model must be able to read besides the tools and the question.
HISTORIES = {
    "first request": (OPENING, ["Snailpost"]),
    "no system message": (OPENING[1:], []),
    "after a result": (ONE, ["Snailpost", *BOTH[:2]]),
    "after a result, with no system message": (ONE[1:], BOTH[:2]),
    "after a batch": ([*OPENING, ("calls", CALLS), *RESULTS], ["Snailpost", *BOTH]),
    "after two steps": ([*ONE, ("calls", CALLS[1:]), RESULTS[1]], ["Snailpost", *BOTH]),
    "after prose and a call": (
        [*OPENING, ("calls", CALLS[:1], "I will look."), RESULTS[0]],
        BOTH[:2],
    ),
    "after an answer": ([*ONE, *ANSWERED], ["Snailpost", *BOTH[:2]]),
    "a late system message": (
        [*ONE, ANSWERED[0], ("system", "It is Tuesday."), ANSWERED[1]],
        ["Snailpost", "Tuesday", *BOTH[:2]],
    ),
}


def as_page(render, page):
    def answer(request):
        try:
            return page(render(request))
        except Exception as error:
            return Fail(400, str(error))

    return answer


class Transformers:
    """Renders as vLLM does, which tells a client the model's name and not its template."""

    def __init__(self, path):
        self.template = path.read_text()
        self.pages = {
            "/v1/models": {"data": [{"id": "local", "root": path.stem, "owned_by": "vllm"}]},
            "/tokenize": as_page(self.render, lambda text: {"tokens": [*text.encode()]}),
            "/detokenize": lambda request: {"prompt": bytes(request["tokens"]).decode()},
        }

    def render(self, request):
        from transformers.utils.chat_template_utils import render_jinja_template

        messages = copy.deepcopy(request["messages"])
        for message in messages:
            message["content"] = message.get("content") or ""
            if "reasoning" in message:
                message["reasoning_content"] = message["reasoning"]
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
        self.pages["/apply-template"] = as_page(self.render, lambda text: {"prompt": text})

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


@pytest.fixture(scope="module", params=TEMPLATES, ids=lambda path: path.stem)
def template(request):
    return request.param


@pytest.fixture(scope="module", params=["transformers", "llama-server"])
def renderer(request, template, llama_server, gguf, tmp_path_factory):
    with ExitStack() as stack:
        chosen = Transformers(template)
        if request.param == "llama-server":
            folder = tmp_path_factory.mktemp("model")
            chosen = stack.enter_context(llama_server_with(template, llama_server, gguf, folder))
        if not prompt_of(chosen, {"messages": [{"role": "user", "content": "Hi."}]}):
            pytest.skip("this template cannot be rendered here at all")
        yield chosen


def prompt_of(renderer, request):
    try:
        return renderer.render(request)
    except Exception:
        return ""


def rendered_turn(server, renderer, wrapper, history, thinking=""):
    """Return the prompt of each request, or "" if it was refused, with every retry used up."""
    texts = []

    def model(request):
        texts.append(prompt_of(renderer, request))
        wrong = ("reroute_parcel", {"depot_number": f"the one by gate {len(texts)}"})
        if request.get("tools"):
            return (
                Say(calls=[wrong], thinking=thinking) if texts[-1] else Fail(400, "Template error")
            )
        return sentinel(wrong[0], **wrong[1]) if texts[-1] else Fail(400, "Template error")

    server.script(model, pages=renderer.pages)
    wrapper.ask(TOOLS, history)
    assert len(texts) > 1, "no correction was sent"
    return texts


def default_system_words(renderer, **more):
    """The words that the bare request has if it brings no system message, and only then."""
    system, user = ({"role": role, "content": text} for role, text in OPENING)
    without, given = (
        prompt_of(renderer, {"messages": messages, **more}) for messages in ([user], [system, user])
    )
    return {word for word in re.findall("[A-Za-z]{4,}", without) if given and word not in given}


@pytest.mark.parametrize("client", OPENAIS)
def test_every_request_renders_and_shows_the_whole_conversation(server, renderer, client):
    wrapper = Wrapper(client, server.url, {"model": "local"})
    default, faults = default_system_words(renderer, tools=TOOLS), []
    # Where we teach a form of our own, the default's words on how to call would be wrong.
    defaults = {True: default, False: default & default_system_words(renderer)}
    for label, (history, parts) in HISTORIES.items():
        wanted = ["my parcels", "Find a parcel", "depot_number", *parts]
        for index, text in enumerate(rendered_turn(server, renderer, wrapper, history)):
            corrected = [f"by gate {index}"] if index else []
            native = bool(server.requests[index].get("tools"))
            system = () if history[0][0] == "system" else defaults[native]
            if missing := [part for part in (*wanted, *corrected, *system) if part not in text]:
                what = f"lacks {missing[:9]}" if text else "was refused"
                faults.append(f"{label}: request {index + 1} {what}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("client", OPENAIS)
def test_reasoning_is_shown_throughout_a_tool_loop(server, renderer, client):
    call = {"name": "find_parcel", "arguments": '{"tracking_code": "ZX81"}'}
    step = {"id": "call00001", "type": "function", "function": call}
    ideal = [
        {"role": "user", "content": "Where are my parcels?"},
        {"role": "assistant", "content": "", "reasoning_content": "Hmm", "tool_calls": [step]},
        {"role": "tool", "content": "It is in Bergen.", "tool_call_id": "call00001"},
    ]
    if "Hmm" not in prompt_of(renderer, {"messages": ideal, "tools": TOOLS}):
        pytest.skip("this template shows no reasoning")
    wrapper = Wrapper(client, server.url, {"model": "local"})
    server.script(
        Say(calls=[("find_parcel", call["arguments"])], thinking="Hmm"), pages=renderer.pages
    )
    first = wrapper.ask(TOOLS, OPENING)
    history = [*OPENING, first, ("tool", first.ids[0], "It is in Bergen.")]
    second, correction, *_ = rendered_turn(server, renderer, wrapper, history, thinking="Aha")
    assert ("Hmm" in second, "Hmm" in correction, "Aha" in correction) == (True, True, True)


def test_a_templates_source_tells_whether_it_shows_tools(template):
    """That is all there is to go by where Ollama uses a model's own template."""
    renderer = Transformers(template)
    prompt = prompt_of(renderer, {"messages": [{"role": "user", "content": "Hi."}], "tools": TOOLS})
    found = template_source.read({"template": renderer.template, "shows_tools": True})
    assert not prompt or found["shows_tools"] == ("Find a parcel" in prompt)
