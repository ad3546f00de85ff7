"""A long conversation through the proxy, to an Ollama with a small default context."""

from contextlib import suppress

import pytest

from tests.context.ollama import CRASH, QUESTION, TOOLS, Ollama
from tests.proxy.harness import PATHS, TRANSLATED, Sdk, new_model

pytestmark = pytest.mark.filterwarnings("ignore:The conversation overflows")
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


@pytest.mark.parametrize("route", PATHS)
def test_a_size_that_crashes_is_not_sent_again(server, proxy_url, route):
    ollama = ollama_at(server, reply=lambda request: CRASH if ollama.size > 4096 else "Done.")
    sdk, model = Sdk(route, proxy_url), new_model()
    with suppress(Exception):
        sdk.ask(None, LONG, model=model)
    assert sdk.ask(None, "Hi.", model=model).text == "Done."
    assert ollama.loads == [4096, 16384, 4096]
