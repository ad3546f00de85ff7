"""Faults, concurrency and long runs, on both wrappers."""

import asyncio
import gc
import re
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from llama_index.core.base.llms.types import ChatMessage

from benchmarks.instant import InstantChat, InstantLLM
from langchain_lenient import ChatLenient
from lenient_core.api import Memory
from llamaindex_lenient import LenientLLM
from tests.clients import function_tool, inner_model
from tests.helpers import THOROUGH, sentinel, tool
from tests.server import Fail, Say

TOOLS = [tool("run", command="string", timeout="integer")]
TOOLS[0]["function"]["parameters"]["required"] = ["command"]
HALF = "On it.\n<function=run><parameter=command>rm -r build</parameter>"


def error_without_wrapper(client, url, way, timeout):
    model = inner_model(client, url, timeout=timeout)
    if client.startswith("langchain"):
        whole, stream, asked = model.invoke, model.stream, "Go."
    else:
        whole, stream, asked = model.chat, model.stream_chat, [ChatMessage("Go.")]
    with pytest.raises(Exception) as raised:
        list(stream(asked)) if "stream" in way else whole(asked)
    return type(raised.value)


@pytest.mark.parametrize(
    "fault",
    [
        Say(HALF, then="drop"),
        Say(HALF, then="stall"),
        Fail(429, "slow down"),
        Fail(500, "out of memory"),
    ],
    ids=["dropped", "timeout", "429", "500"],
)
def test_the_caller_sees_the_inner_error(server, wrap, client, way, fault):
    stalls = getattr(fault, "then", "") == "stall"
    timeout = 0.3 if stalls else 10
    server.script(fault)
    expected = error_without_wrapper(client, server.url, way, timeout)
    server.script(fault)
    with pytest.raises(expected) as raised:
        wrap(inner={"timeout": timeout}).ask(TOOLS, way=way)
    assert type(raised.value) is expected
    assert not stalls or server.client_left.wait(5)
    assert len(server.requests) == 1


@pytest.mark.parametrize("way", ["stream", "astream"])
def test_a_stream_with_no_finish_signal_releases_no_partial_call(server, wrap, way):
    server.script(Say(HALF, finish=None))
    answer = wrap(max_retries=0).ask(TOOLS, way=way)
    assert (answer.calls, answer.reasons) == ([], ["cut_off"])


@pytest.fixture
def no_collector():
    """A connection must be closed by us, and not whenever the garbage collector next runs."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("way", ["async", "astream"])
async def test_cancellation_closes_the_connection(server, wrap, way, no_collector):
    server.script(Say(HALF, then="stall"))
    task = asyncio.create_task(wrap().aask(TOOLS, way=way))
    await asyncio.to_thread(server.stalled.wait, 5)
    await asyncio.sleep(0.05)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await asyncio.to_thread(server.client_left.wait, 3)


def skip_if_out_of_reach(client, way):
    if (client, way) == ("llamaindex-openai", "stream") and int(openai.VERSION.split(".")[0]) < 3:
        pytest.skip("this client never closes its sync stream, and openai 2 keeps it in a cycle")


def test_a_consumer_that_stops_reading_closes_the_connection(server, wrap, client, no_collector):
    skip_if_out_of_reach(client, "stream")
    server.script(Say(HALF, then="stall"))
    stream = wrap().start(TOOLS, "Go.", "stream")
    next(stream)
    stream.close()
    assert server.client_left.wait(3)


async def test_an_async_consumer_that_stops_reading_closes_the_connection(
    server, wrap, no_collector
):
    server.script(Say(HALF, then="stall"))
    stream = wrap().start(TOOLS, "Go.", "astream")
    stream = await stream if asyncio.iscoroutine(stream) else stream
    await anext(stream)
    await stream.aclose()
    assert await asyncio.to_thread(server.client_left.wait, 3)


@pytest.mark.parametrize("way", ["stream", "astream"])
def test_a_stream_is_closed_at_an_invented_result(server, wrap, client, way, no_collector):
    skip_if_out_of_reach(client, way)
    server.script(Say(sentinel("run", command="ls") + "<tool_response>a.txt, b", then="stall"))
    assert wrap(tool_mode="prompt").ask(TOOLS, way=way).calls == [("run", {"command": "ls"})]
    assert server.client_left.wait(3)


async def test_concurrent_turns_share_nothing(server, wrap):
    def echo(request):
        number = re.search(r"job (\d+)", str(request["messages"]))[1]
        retried = "No tool was run" in str(request["messages"])
        return sentinel("run" if retried or int(number) % 4 else "nope", command=number)

    server.script(echo, chunk=20)
    wrapper, jobs = wrap(inner={"timeout": 120}), range(200 if THOROUGH else 20)
    with ThreadPoolExecutor(200) as pool:
        threaded = list(pool.map(lambda n: wrapper.ask(TOOLS, f"job {n}", "stream"), jobs))
    gathered = await asyncio.gather(*(wrapper.aask(TOOLS, f"job {n}", "astream") for n in jobs))
    for answers in (threaded, gathered):
        assert [a.calls for a in answers] == [[("run", {"command": str(n)})] for n in jobs]
        assert [a.report["attempts"] for a in answers] == [1 if n % 4 else 2 for n in jobs]
    assert len({answer.ids[0] for answer in threaded + gathered}) == 2 * len(jobs)


@pytest.mark.parametrize("framework", ["langchain", "llamaindex"])
def test_turns_do_not_grow_in_memory(framework):
    chunks = ["On it. ", sentinel("Run", command="ls", timeout="5")]
    chat, llm = ChatLenient(InstantChat(chunks=chunks)), LenientLLM(InstantLLM(chunks=chunks))
    tools = [function_tool(TOOLS[0])]

    def blocks_after(turns):
        for number in range(turns):
            if framework == "langchain":
                assert chat.bind_tools(TOOLS).invoke(f"job {number}").tool_calls
            else:
                assert llm.get_tool_calls_from_response(llm.chat_with_tools(tools, f"job {number}"))
        gc.collect()
        return sys.getallocatedblocks()

    warm, turns = blocks_after(500 if THOROUGH else 150), 10_000 if THOROUGH else 400
    assert blocks_after(turns) - warm < min(1000, turns)  # One object kept a turn is too many.


@pytest.mark.parametrize("client", ["langchain-openai"])
@pytest.mark.parametrize("native", [False, True])
def test_an_endless_call_is_hung_up_on(server, wrap, native, monkeypatch):
    for module in ("reply.reading", "syntax.native", "syntax.scanning.candidates"):
        monkeypatch.setattr(f"lenient_core.{module}.MAX_CALL_SIZE", 20_000)
    endless = '{"a": "' + "x" * 100_000
    say = (
        Say(calls=[("add", endless)])
        if native
        else Say('<tool_call>{"name": "add", "arguments": ' + endless)
    )
    say.then = "stall"
    server.script(say, chunk=500)
    answer = wrap(max_retries=0).ask([tool("add", a="string")], way="stream")
    assert (answer.reasons, server.client_left.wait(5)) == (["too_large"], True)


def test_large_catalogs_are_not_all_kept():
    memory = Memory()
    kept = [weakref.ref(memory.catalog([tool("t", None, str(n) * 500_000)])) for n in range(30)]
    gc.collect()
    assert 0 < sum(ref() is not None for ref in kept) <= 8
