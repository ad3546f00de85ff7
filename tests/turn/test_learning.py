"""One wrapper serves every conversation for weeks: no bad moment spoils a later turn."""

import asyncio
import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from lenient_core.turn import learning
from tests.clients import inner_model
from tests.helpers import sentinel, tool
from tests.server import NO_TOOLS, Fail, Handler, Say, constraint_of

TOOLS = [tool("add", a="integer", b="integer")]
ADD, ADDED = sentinel("add", a=1, b=2), [("add", {"a": 1, "b": 2})]
AFTER = [("user", "Add."), ("calls", [("c1", "add", {"a": 5, "b": 6})]), ("tool", "c1", "11")]


@pytest.fixture(params=["langchain-ollama", "llamaindex-openai"])
def client(request):
    return request.param


@pytest.fixture
def wait(monkeypatch):
    """Return a function that lets so many seconds pass for the wrapper."""
    passed = []
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(passed))
    monkeypatch.setattr(learning, "time", clock)
    return passed.append


def ollama(family, *capabilities):
    shown = {"capabilities": ["completion", *capabilities], "details": {"family": family}}
    return {
        "/v1/models": {"data": [{"id": "weak", "owned_by": "library"}]},
        "/api/show": shown | {"template": family},
        "/api/ps": {"models": [{"name": "weak:latest", "context_length": 4096}]},
    }


def refusing(fault):
    return lambda request: fault if request.get("tools") else ADD


def first_mode(server, wrapper, history="Go.", tools=TOOLS):
    """Take a turn, and say how its first request offered the tools."""
    before = len(server.requests)
    assert wrapper.ask(tools, history).calls == ADDED
    return "native" if server.requests[before].get("tools") else "prompt"


def family(answer):
    return answer.report["learnt"].get("family", {}).get("value")


def test_one_stray_refusal_changes_nothing(server, wrap):
    server.script(Fail(400, "E77"), ADD, ADD, Fail(400, "E77"), ADD, Fail(400, "E77"), ADD)
    wrapper = wrap()
    assert [first_mode(server, wrapper) for _ in range(5)] == ["native"] * 5


async def test_nor_do_two_at_the_same_moment(server, wrap):
    together = threading.Barrier(2)

    def refused(request):
        together.wait(10)
        return Fail(400, "E77")

    server.script(refused, refused, ADD)
    wrapper = wrap()
    await asyncio.gather(wrapper.aask(TOOLS, "One."), wrapper.aask(TOOLS, "Two."))
    assert first_mode(server, wrapper, "Three.") == "native"


def test_a_wording_that_is_only_quoted_from_the_request_teaches_nothing(server, wrap):
    said = "My model does not support tools."
    server.script(Fail(400, f"Bad input: {said}"), ADD)
    wrapper = wrap()
    assert [first_mode(server, wrapper, text) for text in (said, "Go.")] == ["native"] * 2


def test_a_misplaced_system_message_costs_no_other_conversation_its_own(server, wrap):
    server.script(Fail(400, "system messages are not supported after a tool message"), ADD)
    wrapper = wrap()
    wrapper.ask(TOOLS, [("system", "Hi."), *AFTER])
    wrapper.ask(TOOLS, [("system", "Hi."), ("user", "Go.")])
    assert server.requests[-1]["messages"][0]["role"] == "system"


@pytest.mark.parametrize("message", ["E77", "Conversation roles must alternate"])
def test_one_users_odd_history_changes_nothing(server, wrap, message):
    server.script(refusing(Fail(400, message)))
    wrapper = wrap()
    assert [first_mode(server, wrapper, AFTER) for _ in range(3)] == ["native"] * 3
    assert first_mode(server, wrapper) == "native"


@pytest.mark.parametrize(
    ("fault", "modes", "with_other_tools"),
    [
        (NO_TOOLS, ["native", "prompt", "prompt"], "prompt"),
        (Fail(400, "E77"), ["native", "native", "native"], "native"),
        (Fail(400, "invalid JSON schema"), ["native", "prompt", "prompt"], "native"),
        (Fail(500, "E77"), ["native", "native", "native"], "native"),
    ],
)
def test_a_step_is_remembered_on_evidence_and_for_a_while(
    server, wrap, wait, fault, modes, with_other_tools
):
    server.script(refusing(fault))
    wrapper = wrap()
    assert [first_mode(server, wrapper) for _ in modes] == modes
    assert first_mode(server, wrapper, tools=[*TOOLS, tool("ping")]) == with_other_tools
    wait(learning.STEPS_LAST)
    assert first_mode(server, wrapper) == "native"


def test_a_model_that_is_swapped_behind_its_name_is_noticed(server, wrap, wait):
    server.script(refusing(NO_TOOLS), pages=ollama("gemma3", "tools"))
    wrapper = wrap()
    assert family(wrapper.ask(TOOLS)) == "gemma"
    server.script(ADD, pages=ollama("qwen3", "tools"))
    wait(learning.FACTS_LAST)
    answer = wrapper.ask(TOOLS)
    assert (family(answer), answer.report["mode"]) == ("qwen3", "native")


@pytest.mark.parametrize("chat", [ADD, Fail(503, "Loading model")])
def test_a_probe_that_met_a_loading_server_is_made_again(server, wrap, chat):
    server.script(chat, pages=dict.fromkeys(ollama("qwen3"), Fail(503, "Loading model")))
    wrapper = wrap()
    with pytest.raises(Exception, match="Loading") if chat != ADD else nullcontext():
        wrapper.ask(TOOLS)
    server.script(ADD, pages=ollama("qwen3"))
    assert family(wrapper.ask(TOOLS)) == "qwen3"


def test_pages_that_always_fail_are_soon_left_alone(server, wrap):
    server.script(ADD, pages=dict.fromkeys(ollama("qwen3"), Fail(500, "no")))
    wrapper = wrap()
    for _ in range(6):
        wrapper.ask(TOOLS)
    assert len(server.probes) == 2


@pytest.mark.parametrize("way", ["whole", "async"])
def test_a_dripping_probe_holds_no_turn_and_overwrites_nothing(
    server, wrap, wait, way, monkeypatch
):
    def drip(handler):
        handler.server.probes.append(handler.path)
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n")
        while not over.wait(0.02):
            handler.wfile.write(b" ")
        handler.close_connection = True

    async def ask():
        return await wrapper.aask(TOOLS) if way == "async" else wrapper.ask(TOOLS)

    async def turns():
        await ask()
        monkeypatch.setattr(learning, "PROBE_SECONDS", 0.2)
        monkeypatch.setattr(Handler, "do_GET", drip)
        server.script(ADD)
        wait(learning.FACTS_LAST)
        return [await ask(), await ask()]

    over, wrapper = threading.Event(), wrap()
    server.script(ADD, pages=ollama("qwen3"))
    try:
        assert [*map(family, asyncio.run(turns()))] == ["qwen3"] * 2
    finally:
        over.set()
    assert len(server.probes) == 1


async def test_turns_that_begin_together_share_one_probe(server, wrap):
    server.script(ADD, pages=ollama("qwen3"))
    wrap().ask(TOOLS)
    alone, threaded, gathered = len(server.probes), wrap(), wrap()
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: threaded.ask(TOOLS), range(20)))
    answers += await asyncio.gather(*(gathered.aask(TOOLS) for _ in range(20)))
    assert (len(server.probes), {*map(family, answers)}) == (3 * alone, {"qwen3"})


async def test_a_turn_that_is_cancelled_while_it_probes_leaves_that_to_the_next(server, wrap):
    server.script(ADD, pages=ollama("qwen3"))
    wrapper = wrap()
    task = asyncio.create_task(wrapper.aask(TOOLS))
    while not server.probes:
        await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert family(await wrapper.aask(TOOLS)) == "qwen3"


@pytest.mark.parametrize("status", [400, 500])
def test_an_outage_in_unknown_words_costs_three_requests(server, wrap, status):
    server.script(Fail(status, "the gnomes choked"), Fail(status, "again"))
    with pytest.raises(Exception, match="gnomes"):
        wrap().ask(TOOLS, [("system", "Hi."), ("user", "Go.")], tool_choice="any")
    last = server.requests[-1]
    assert (len(server.requests), last.get("tools") or None) == (3, None)
    assert [message["role"] for message in last["messages"]] == ["user"]


@pytest.mark.parametrize(
    "message",
    [
        "Requested token count exceeds the model's maximum context length of 4096 tokens.",
        "The input (9000 tokens) is longer than the model's limit.",
        "This request would exceed the token limit.",
        "Prompt too long for this deployment",
        "input length 9000 > max_model_len 4096",
        "Please reduce the length of the messages.",
        "n_keep: 9000 >= n_ctx: 4096",
        "This model can only handle 4096 tokens, you sent 9000",
        "Range of input length should be [1, 30720]",
        "Ran out of context",
    ],
)
def test_an_overflow_costs_one(server, wrap, message):
    server.script(Fail(400, message))
    with pytest.raises(Exception, match="400"):
        wrap().ask(TOOLS)
    assert len(server.requests) == 1


@pytest.mark.parametrize("failures", [2, 9])
def test_an_error_in_the_middle_of_a_stream_shows_the_prose_once(
    server, wrap, monkeypatch, failures
):
    def with_error(parts):
        def failing(handler, request, say, size):
            made = list(parts(handler, request, say, size))
            fault = Fail(500, "E77", {"code": 500}).body(handler.path.startswith("/api"))
            return [*made[:3], fault] if len(server.requests) <= failures else made

        return failing

    for protocol in ("ollama", "openai"):
        monkeypatch.setattr(Handler, protocol, with_error(getattr(Handler, protocol)))
    said = "It is three, as I said."
    server.script(lambda r: f'{{"answer": "{said}"}}' if constraint_of(r) else said)
    wrapper, shown = wrap(), []
    try:
        for step in wrapper.start(TOOLS, "Go.", "stream"):
            shown.append(step.text if wrapper.langchain else step.delta)
    except Exception as error:
        shown.append("!" * ("E77" in str(error)))
    assert "".join(shown) == (said if failures == 2 else f"{said[:9]}!")


@pytest.mark.parametrize("way", ["whole", "stream"])
def test_prose_that_a_parsers_error_quotes_is_no_answer(server, wrap, way):
    server.script(Fail(500, "error parsing tool call: raw='We need to add.', err=invalid"), ADD)
    answer = wrap().ask(TOOLS, way=way)
    assert (answer.calls, answer.text) == (ADDED, "")


def test_valid_calls_outlive_a_fallback_that_is_down(server, wrap, client):
    server.script(lambda r: ADD + sentinel("nope") if r["model"] == "weak" else Fail(503, "down"))
    answer = wrap(max_retries=0, fallback=inner_model(client, server.url, "big")).ask(TOOLS)
    [error] = answer.report["errors"]
    assert (answer.calls, error["request"], error["status"]) == (ADDED, "fallback", 503)


def test_a_soak_ends_in_native_mode(server, wrap):
    """Fifty conversations share a wrapper, while the server fails at random and restarts twice."""
    draw, lock, requests = random.Random(1), threading.Lock(), Counter()

    def flaky(request):
        job, turn = map(int, re.findall(r"job (\d+)\.(\d)", str(request["messages"]))[-1])
        call = sentinel("add", a=job, b=turn)
        faults = [Fail(400, "E77"), Fail(500, "E77"), Fail(503, "E77"), Say(call[:30], then="drop")]
        with lock:
            requests[job, turn] += 1
            restarting = requests.total() % 90 > 80
            server.pages = dict.fromkeys(pages, faults[2]) if restarting else pages
            return faults[2] if restarting else draw.choice(faults + [call] * 10)

    def converse(job):
        history, right = [], 0
        for turn in range(3):
            asked = [*history, ("user", f"job {job}.{turn}")]
            try:
                answer = wrapper.ask(TOOLS, asked, ["whole", "stream"][job % 2])
            except Exception as error:
                assert re.search("E77|peer closed|Connection error", str(error)), error
                continue
            assert answer.calls == [("add", {"a": job, "b": turn})]
            history, right = [*asked, answer, ("tool", answer.ids[0], "ok")], right + 1
        return right

    pages, wrapper = ollama("qwen3", "tools"), wrap(inner={"timeout": 60})
    server.script(flaky, chunk=40, pages=pages)
    with ThreadPoolExecutor(50) as pool:
        assert sum(pool.map(converse, range(50))) > 80
    assert max(requests.values()) <= 3
    server.script(ADD, pages=pages)
    answer = wrapper.ask(TOOLS)
    assert (answer.report["mode"], answer.report["steps"], family(answer)) == (
        "native",
        [],
        "qwen3",
    )
