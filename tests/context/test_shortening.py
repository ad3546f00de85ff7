"""Where there is no more room, the oldest results go, and the question stays."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lenient_core import Wording
from lenient_core.messages import Message, NativeCall
from lenient_core.turn.context.estimate import tokens_of
from lenient_core.turn.context.shortening import Shortener
from tests.clients import CLIENTS, OLLAMAS, OPENAIS
from tests.context.ollama import QUESTION, TOOLS, Ollama, history
from tests.helpers import examples, tool
from tests.server import Fail, Say

pytestmark = pytest.mark.filterwarnings("ignore:The conversation overflows")
FIXED = {"parameters": "num_ctx 4096"}
TOO_LONG = Fail(400, "request (13000 tokens) exceeds the available context size (4096 tokens)")
SIZES = st.sampled_from([0, 5, 80, 400, 3000])


@st.composite
def conversations(draw):
    messages = [Message("system", "rule " * draw(SIZES.filter(lambda size: size < 3000)))]
    for step in range(draw(st.integers(1, 12))):
        if not step or draw(st.integers(0, 4)) == 0:
            messages.append(Message("user", "why " * draw(SIZES)))
        calls = [
            NativeCall(f"{step}.{n}", "read", {"n": n}) for n in range(draw(st.integers(1, 3)))
        ]
        messages.append(Message("assistant", "So.", calls=calls, reasoning="hm " * draw(SIZES)))
        messages += [Message("tool", "rain, 12 " * draw(SIZES), call_id=call.id) for call in calls]
    return messages


def shortened(messages, budget):
    shortener = Shortener(messages, budget, Wording())
    shortener.shorten(0)
    return shortener.messages


@examples(500)
@given(conversations(), st.sampled_from([300, 3000, 8000, 40_000]))
def test_only_results_and_reasoning_change(messages, budget):
    before = copy.deepcopy(messages)
    after = shortened(messages, budget)
    assert messages == before
    assert [(m.role, m.calls, m.call_id) for m in after] == [
        (m.role, m.calls, m.call_id) for m in before
    ]
    for old, new in zip(before, after, strict=True):
        assert new.text == old.text or (old.role == "tool" and 0 < tokens_of(new) < tokens_of(old))
    if sum(map(tokens_of, before)) <= budget:
        assert after == before


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("mode", ["auto", "prompt"])
def test_the_question_and_the_latest_result_stay(server, wrap, mode):
    ollama = Ollama(server, **FIXED)
    with pytest.warns(UserWarning, match="oldest tool results were left out"):
        answer = wrap(tool_mode=mode).ask(TOOLS, history(18))
    assert (QUESTION in ollama.seen, ollama.whole_pages()[-1]) == (True, 17)
    assert answer.report["overflow"]["done"] == ["left_out_results"]


@pytest.mark.parametrize("client", OLLAMAS)
def test_a_result_that_alone_does_not_fit_loses_its_middle(server, wrap):
    ollama = Ollama(server, **FIXED)
    wrap().ask(TOOLS, history(1, words=9000))
    kept = (QUESTION, "Page 0 opens", "characters here were left out", "Page 0 ends")
    assert [part for part in kept if part not in ollama.seen] == []


@pytest.mark.parametrize("client", OLLAMAS)
def test_a_long_chat_before_the_question_costs_it_no_result(server, wrap):
    ollama = Ollama(server, **FIXED)
    chat = [("user", "Hello. " * 4000), ("assistant", "Hi.")]
    wrap().ask(TOOLS, [*chat, *history(3, words=300)[1:]])
    assert "left out" not in str(ollama.chats[0])


def test_old_reasoning_goes_before_any_result():
    messages = [Message("user", "Go.")]
    for n in range(4):
        calls = [NativeCall(str(n), "read", {})]
        messages += [Message("assistant", calls=calls, reasoning="hmm " * 500)]
        messages += [Message("tool", "rain " * 100, call_id=str(n))]
    after = shortened(messages, 1500)
    assert [m.text for m in after] == [m.text for m in messages]
    assert (after[1].reasoning, after[-2].reasoning) == ("", messages[-2].reasoning)


def test_images_and_reasoning_are_counted():
    assert tokens_of(Message("user", media=["image"] * 2)) > 1500
    assert tokens_of(Message("assistant", reasoning="word " * 1000)) > 1000


@pytest.mark.parametrize("client", ["langchain-ollama"])
def test_tools_that_fill_the_context_become_signatures(server, wrap):
    fields = {f"field_{letter}": "string" for letter in "abcdefgh"}
    tools = [*TOOLS, *(tool(f"tool_{n}", **fields) for n in range(24))]
    ollama = Ollama(server, **FIXED)
    answer = wrap(family="qwen3").ask(tools, history(2, words=50))
    assert answer.report["overflow"]["done"] == ["left_out_hint", "listed_signatures"]
    assert "tool_23(field_a: string" in ollama.seen


@pytest.mark.parametrize("client", ["langchain-ollama"])
def test_most_requests_begin_with_the_one_before(server, wrap):
    ollama, wrapper = Ollama(server), wrap(inner={"num_ctx": 8192})
    for steps in range(1, 41):
        wrapper.ask(TOOLS, history(steps, words=300))
    sent = [chat["messages"] for chat in ollama.chats]
    changed = [n for n in range(1, 40) if sent[n][: len(sent[n - 1])] != sent[n - 1]]
    assert 0 < len(changed) <= 4


def refusing_long_requests(request):
    return TOO_LONG if len(json.dumps(request)) > 16_000 else "Done."


@pytest.mark.parametrize("client", OPENAIS)
@pytest.mark.parametrize("overflow", ["auto", "warn"])
def test_a_servers_overflow_error_reaches_the_agent(server, wrap, overflow):
    server.script(refusing_long_requests)
    with pytest.raises(Exception, match="exceeds the available context"):
        wrap(overflow=overflow).ask(TOOLS, history(18))
    assert len(server.requests) == 1


@pytest.mark.parametrize("client", OPENAIS)
def test_or_is_answered_with_a_shorter_request(server, wrap):
    server.script(refusing_long_requests)
    answer = wrap(overflow="shorten").ask(TOOLS, history(18))
    assert (answer.text, answer.report["mode"]) == ("Done.", "native")
    assert QUESTION in server.said(-1) and "Page 17 opens" in server.said(-1)
    server.script(TOO_LONG)
    with pytest.raises(Exception, match="exceeds the available context"):
        wrap(overflow="shorten").ask(TOOLS, history(18))
    assert len(server.requests) <= 4


@pytest.mark.parametrize("client", ["langchain-ollama"])
def test_a_dropped_question_never_leads_to_prompt_mode(server, wrap):
    lost = Fail(500, "no user query found in messages")
    ollama = Ollama(server, reply=lambda request: "Done." if QUESTION in ollama.seen else lost)
    answer = wrap(probe=False).ask(TOOLS, history(18))
    assert (answer.text, answer.report["mode"]) == ("Done.", "native")
    with pytest.raises(Exception, match="no user query"):
        wrap(overflow="warn").ask(TOOLS, history(18))


@pytest.mark.parametrize("client", OLLAMAS)
def test_a_shortened_file_is_never_written_back(server, wrap):
    def copy_it(request):
        read = next(m["content"] for m in request["messages"] if m["role"] == "tool")
        return Say(calls=[("write_file", {"text": read})])

    Ollama(server, reply=copy_it, **FIXED)
    tools = [*TOOLS, tool("write_file", text="string")]
    answer = wrap(on_failure="pass").ask(tools, history(1, words=9000))
    assert (answer.calls, answer.report["outcome"]) == ([], "failed")


@pytest.mark.parametrize("client", ["langchain-ollama"])
def test_a_high_limit_on_the_reply_costs_no_result_that_fits(server, wrap):
    ollama = Ollama(server)
    wrap(inner={"num_ctx": 8192, "num_predict": 4096}).ask(TOOLS, history(7))
    assert ollama.whole_pages() == [*range(7)]


@pytest.mark.parametrize("client", ["langchain-ollama"])
def test_a_batch_of_many_large_results_leaves_the_question(server, wrap):
    ollama, (system, user, *steps) = Ollama(server, **FIXED), history(24)
    batch = ("calls", [step[1][0] for step in steps[::2]])
    wrap().ask(TOOLS, [system, user, batch, *steps[1::2]])
    assert (QUESTION in ollama.seen, ollama.whole_pages()[-1]) == (True, 23)


@pytest.mark.parametrize("client", ["langchain-ollama"])
def test_a_result_that_was_left_out_may_be_read_again(server, wrap):
    ollama = Ollama(server, reply=Say(calls=[("read", {"page": 0})]), **FIXED)
    told = history(18)
    assert wrap().ask(TOOLS, [*told[:4], *told[2:]]).calls == [("read", {"page": 0})]
    assert len(ollama.chats) == 1
