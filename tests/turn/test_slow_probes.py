"""A probe belongs to no turn."""

import asyncio
import os
import threading
from contextlib import suppress

import pytest

from lenient_core.turn import learning
from tests.server import Fail
from tests.turn.test_learning import ADD, ADDED, TOOLS, family, ollama


@pytest.fixture(params=["langchain-ollama", "llamaindex-openai"])
def client(request):
    return request.param


@pytest.fixture
def answers(server):
    """The server's pages hang until this is set."""
    may_answer = threading.Event()
    pages = {
        path: lambda question, page=page: may_answer.wait(20) and page
        for path, page in ollama("gemma3").items()
    }
    server.script(ADD, pages=pages)
    yield may_answer
    may_answer.set()
    for thread in threading.enumerate():  # It would ask the next test's server.
        if thread.name == "lenient-probe":
            thread.join(5)


async def until_probed(server):
    while not server.probes:
        await asyncio.sleep(0.001)


@pytest.mark.parametrize("own_loops", [False, True])
def test_turns_with_a_short_timeout_get_through(server, wrap, answers, monkeypatch, own_loops):
    async def turns(count):
        for _ in range(count):
            with suppress(TimeoutError):
                await asyncio.wait_for(wrapper.aask(TOOLS), 0.15)

    monkeypatch.setattr(learning, "PROBE_SECONDS", 0.3)
    wrapper = wrap()
    for count in [1] * 4 if own_loops else [4]:
        asyncio.run(turns(count))
    assert server.requests
    assert len(server.probes) <= (3 if own_loops else 1)


async def test_cancelling_the_turn_that_began_it_leaves_the_others_informed(server, wrap, answers):
    wrapper = wrap()
    first = asyncio.create_task(wrapper.aask(TOOLS))
    await until_probed(server)
    second = asyncio.create_task(wrapper.aask(TOOLS))
    await asyncio.sleep(0.01)
    first.cancel()
    answers.set()
    answer = await second
    assert (family(answer), answer.report["mode"]) == ("gemma", "prompt")


def test_one_that_is_left_in_a_stopped_loop_is_made_anew(server, wrap, answers):
    wrapper, loop = wrap(), asyncio.new_event_loop()
    left = loop.create_task(wrapper.aask(TOOLS))
    loop.run_until_complete(until_probed(server))
    answers.set()
    assert family(wrapper.ask(TOOLS)) == "gemma"
    assert loop.run_until_complete(left).calls == ADDED
    loop.close()


def test_so_is_one_that_is_left_in_the_parent_of_a_fork(server, wrap, answers, monkeypatch):
    wrapper = wrap()
    left = threading.Thread(target=wrapper.ask, args=[TOOLS])
    left.start()
    asyncio.run(until_probed(server))
    server.pages = ollama("gemma3")
    with monkeypatch.context() as child:
        child.setattr(os, "getpid", lambda: 0)
        assert family(wrapper.ask(TOOLS)) == "gemma"
    answers.set()
    left.join()


def test_a_hung_server_is_not_asked_on_every_turn(server, wrap, answers, monkeypatch):
    monkeypatch.setattr(learning, "PROBE_SECONDS", 0.1)
    server.replies = [Fail(503, "busy")]
    wrapper = wrap()
    for _ in range(3):
        with pytest.raises(Exception, match="busy"):
            wrapper.ask(TOOLS)
    assert len(server.probes) == 1


def test_no_turn_waits_for_longer_than_its_client_would(server, wrap, answers, monkeypatch):
    monkeypatch.setattr(learning, "PROBE_SECONDS", 60)
    answer = wrap(inner={"timeout": 0.3}).ask(TOOLS)
    assert (answer.calls, family(answer)) == (ADDED, None)
