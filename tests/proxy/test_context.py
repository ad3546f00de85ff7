"""A long conversation through the proxy, to an Ollama with a small default context."""

import json
from dataclasses import replace

import httpx
import pytest

from tests.context.ollama import CRASH, QUESTION, TOOLS, Ollama
from tests.proxy.harness import PATHS, TLS, TRANSLATED, Sdk, new_model
from tests.server import Fail

pytestmark = pytest.mark.filterwarnings("ignore:The conversation overflows")
CRASH_IN_STREAM = replace(CRASH, in_stream=True)
LONG = [
    {"role": "user", "content": QUESTION},
    {"role": "assistant", "content": "rain " * 9000},
    {"role": "user", "content": "Well?"},
]


def ollama_at(server, **settings):
    ollama = Ollama(server, **settings)
    server.pages["/api/version"] = {"version": "0.33.0"}
    return ollama


@pytest.mark.parametrize("tools", [TOOLS, None])
@pytest.mark.parametrize("route", [*PATHS, *TRANSLATED])
def test_every_route_makes_room(server, proxy_url, route, tools, stream):
    ollama, sdk, model = ollama_at(server), Sdk(route, proxy_url), new_model()
    assert sdk.ask(tools, LONG, stream=stream, model=model).text == "Done."
    assert QUESTION in ollama.seen
    sdk.ask(None, "Hi.", model=model)
    assert ollama.loads == [4096, 16384]


@pytest.mark.parametrize("crash", [CRASH, CRASH_IN_STREAM], ids=["status", "in stream"])
@pytest.mark.parametrize("route", [*PATHS, *TRANSLATED])
def test_a_size_that_crashes_is_not_sent_again(server, proxy_url, route, stream, crash):
    ollama = ollama_at(server, reply=lambda request: crash if ollama.size > 4096 else "Done.")
    sdk, model = Sdk(route, proxy_url), new_model()
    assert sdk.ask(None, LONG, stream=stream, model=model).text == "Done."
    assert sdk.ask(None, "Hi.", model=model).text == "Done."
    assert ollama.loads == [4096, 16384, 4096]


def test_another_error_under_our_size_is_handed_on(server, proxy_url, stream):
    ollama = ollama_at(server, reply=Fail(429, "slow down"))
    body = {"model": new_model(), "messages": LONG, "stream": stream}
    response = httpx.post(f"{proxy_url}/api/chat", json=body, verify=TLS, trust_env=False)
    assert (response.status_code, response.json()) == (429, {"error": "slow down"})
    assert len(ollama.chats) == 1


def test_a_crash_after_the_first_words_is_handed_on_and_still_costs_the_size(server, proxy_url):
    crashing = replace(CRASH_IN_STREAM, after="It was")
    ollama = ollama_at(server, reply=lambda request: crashing if ollama.size > 4096 else "Done.")
    body = {"model": new_model(), "messages": LONG, "stream": True}
    response = httpx.post(f"{proxy_url}/api/chat", json=body, verify=TLS, trust_env=False)
    first, *_, last = map(json.loads, response.iter_lines())
    assert (first["message"]["content"], last) == ("It was", {"error": CRASH.message})
    assert Sdk("ollama", proxy_url).ask(None, "Hi.", model=body["model"]).text == "Done."
    assert (len(ollama.chats), ollama.loads) == (2, [4096, 16384, 4096])
