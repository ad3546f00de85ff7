"""On Ollama, a conversation that outgrows the context gets a larger one."""

from dataclasses import replace

import pytest
from langchain_core.messages import ChatMessage
from ollama import ResponseError

from lenient_core import explain
from lenient_core.turn.context import room
from tests.clients import CLIENTS, Wrapper
from tests.context.ollama import CRASH, QUESTION, TOOLS, Ollama, history
from tests.server import Fail

pytestmark = pytest.mark.filterwarnings("ignore:The conversation overflows")
MODES = ["auto", "shorten", "warn"]


@pytest.fixture
def client():
    return "langchain-ollama"


def test_the_question_and_every_result_are_kept(server, wrap, way):
    ollama = Ollama(server)
    with pytest.warns(UserWarning, match="raised to 16384"):
        answer = wrap(inner={"temperature": 0.3}).ask(TOOLS, history(18), way)
    assert QUESTION in ollama.seen
    assert (ollama.whole_pages(), ollama.loads) == ([*range(18)], [4096, 16384])
    assert ollama.chats[0]["options"] == {"temperature": 0.3, "num_ctx": 16384}
    assert answer.report["overflow"]["done"] == ["made_room"]
    assert "made room" in str(explain(answer.raw))


def test_a_short_conversation_is_the_bare_request_alone(server, wrap):
    ollama = Ollama(server)
    assert "overflow" not in wrap().ask(TOOLS, history(1, words=50)).report
    assert (len(server.requests), ollama.chats[0].get("options") or {}) == (1, {})


@pytest.mark.parametrize("overflow", MODES)
def test_a_large_default_is_never_gone_below(server, wrap, overflow):
    ollama = Ollama(server, default=65536)
    assert "overflow" not in wrap(overflow=overflow).ask(TOOLS, history(18)).report
    assert (ollama.loads, ollama.whole_pages()) == ([65536], [*range(18)])


def test_another_callers_size_is_not_taken_for_the_default(server, wrap):
    ollama = Ollama(server)
    ollama.size = 65536
    wrap().ask(TOOLS, history(18))
    assert (ollama.loads, ollama.whole_pages()) == ([4096, 16384], [*range(18)])


def test_fifty_turns_of_two_wrappers_load_the_model_only_to_grow(server, wrap):
    ollama, wrappers = Ollama(server), [wrap(), wrap(max_retries=1)]
    for turn in range(50):
        tools, steps = TOOLS if turn % 3 else [], turn if turn % 5 else 0
        wrappers[turn % 2].ask(tools, history(steps, words=400))
        assert QUESTION in ollama.seen
    assert ollama.loads == [4096, 8192, 16384, 32768]


@pytest.mark.parametrize(
    ("options", "shown", "size"),
    [
        ({"max_context": 8192}, {}, 8192),
        ({"max_context": 0}, {}, 4096),
        ({}, {"model_info": {"llama.context_length": 6000}}, 6000),
        ({"inner": {"num_ctx": 3000}}, {}, 3000),
        ({}, {"parameters": "num_ctx 4096"}, 4096),
    ],
)
def test_where_there_is_no_more_room_old_results_go(server, wrap, options, shown, size):
    ollama = Ollama(server, **shown)
    wrap(**options).ask(TOOLS, history(18))
    assert QUESTION in ollama.seen
    assert (ollama.size, ollama.whole_pages()[-1]) == (size, 17)


def test_bound_options_are_read_and_kept(server, wrap):
    ollama = Ollama(server)
    wrap().ask(TOOLS, history(18), options={"num_ctx": 3000})
    assert (ollama.loads, QUESTION in ollama.seen) == ([3000], True)
    wrap(inner={"num_ctx": 3000}).ask(TOOLS, history(18), options={"num_gpu": 0, "top_k": 3})
    assert ollama.chats[-1]["options"] == {"num_gpu": 0, "top_k": 3, "num_ctx": 16384}
    assert server.requests[-2]["options"] == {"num_gpu": 0, "num_ctx": 16384}


def test_llamaindexs_additional_kwargs_are_read(server):
    ollama = Ollama(server)
    inner = {"context_window": 100_000, "additional_kwargs": {"num_ctx": 3000}}
    Wrapper("llamaindex-ollama", server.url, inner).ask(TOOLS, history(18))
    assert (ollama.loads, QUESTION in ollama.seen) == ([3000], True)


@pytest.mark.parametrize("overflow", MODES)
def test_a_size_that_fails_to_load_is_not_tried_again(server, wrap, overflow):
    ollama = Ollama(server, fails_from=16384)
    for _ in range(3):
        assert wrap(overflow=overflow).ask(TOOLS, history(18)).text == "Done."
    assert ollama.loads == ([4096] if overflow == "warn" else [4096, 16384, 4096])
    assert (QUESTION in ollama.seen) == (overflow != "warn")


@pytest.mark.parametrize("overflow", MODES)
def test_nor_is_one_that_crashes_in_mid_stream(server, wrap, overflow):
    crash = Fail(500, "an error was encountered while running the model: unexpected EOF")
    crash.in_stream = True
    ollama = Ollama(server, reply=lambda request: crash if ollama.size > 4096 else "Done.")
    for _ in range(2):
        answer = wrap(overflow=overflow).ask(TOOLS, history(18), "stream")
        assert (answer.text, answer.report["mode"]) == ("Done.", "native")
    assert ollama.loads == ([4096] if overflow == "warn" else [4096, 16384, 4096])


def test_a_model_that_leaves_the_gpu_is_warned_of(server, wrap):
    Ollama(server, gpu_up_to=8192)
    assert wrap().ask(TOOLS, history(8)).report["overflow"]["done"] == ["made_room"]
    with pytest.warns(UserWarning, match="no longer fits the GPU"):
        wrap().ask(TOOLS, history(18))


@pytest.mark.filterwarnings("error")
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize("overflow", MODES)
@pytest.mark.parametrize("client", ["langchain-ollama", "llamaindex-ollama"])
@pytest.mark.parametrize("shown", [{"details": {"format": "safetensors"}}, {"remote_host": "x"}])
def test_mlx_and_the_cloud_are_left_alone(server, wrap, shown, overflow):
    ollama = Ollama(server, **shown)
    assert "overflow" not in wrap(overflow=overflow).ask(TOOLS, history(18)).report
    assert len(server.requests) == 1
    assert all(f"Page {n} opens" in str(ollama.chats[0]) for n in range(18))


@pytest.mark.parametrize("client", CLIENTS[:2])
def test_a_developers_message_takes_the_role_that_ollama_knows(server, wrap):
    Ollama(server)
    llm = wrap(tool_mode="prompt").llm.bind_tools(TOOLS)
    llm.invoke([ChatMessage("Be brief.", role="developer"), ("user", QUESTION)])
    first = server.requests[0]["messages"][0]
    assert (first["role"], "read(page" in first["content"]) == ("system", True)


def test_a_size_that_crashes_a_request_with_no_tools_is_given_up_too(server, wrap, way):
    ollama = Ollama(server, reply=lambda request: CRASH if ollama.size > 4096 else "Done.")
    assert wrap().ask([], history(18), way).text == wrap().ask([], "Hi.").text == "Done."
    assert ollama.loads == [4096, 16384, 4096]


@pytest.mark.parametrize("tools", [TOOLS, []])
def test_llamaindex_with_no_size_of_its_own_gets_room_and_goes_back_too(server, tools, way):
    ollama = Ollama(server, reply=lambda request: CRASH if ollama.size > 4096 else "Done.")
    wrapper = Wrapper("llamaindex-ollama", server.url, {"additional_kwargs": {"num_ctx": None}})
    assert wrapper.ask(tools, history(18), way).text == "Done."
    assert [chat["options"]["num_ctx"] for chat in ollama.chats] == [16384, None]


@pytest.mark.parametrize("way", ["stream", "astream"])
def test_a_reply_that_has_begun_to_show_is_not_asked_for_again(server, wrap, way):
    ollama = Ollama(server, reply=replace(CRASH, in_stream=True, after="It was"))
    with pytest.raises(ResponseError, match="terminated"):
        wrap().ask([], history(18), way)
    assert len(ollama.chats) == 1


def test_a_busy_server_costs_no_size(server, wrap, monkeypatch):
    monkeypatch.setattr(room, "_SECONDS_TO_RETRY", 0)
    ollama = Ollama(server)
    server.replies = [ollama.chat, Fail(503, "server busy"), ollama.chat]
    for _ in range(2):
        wrap().ask(TOOLS, history(18))
    assert (ollama.size, ollama.whole_pages()) == (16384, [*range(18)])


@pytest.mark.parametrize(("client", "most"), [("langchain-openai", 32768), ("langchain-ollama", 0)])
def test_nothing_is_left_out_for_another_callers_small_size(server, wrap, most):
    ollama = Ollama(server, default=32768)
    ollama.size = 2048
    wrap(max_context=most).ask(TOOLS, history(8))
    assert ollama.whole_pages() == [*range(8)]


def test_a_size_that_the_modelfile_gets_later_outranks_ours(server, wrap):
    Ollama(server)
    wrap().ask(TOOLS, history(8))
    ollama = Ollama(server, default=65536, parameters="num_ctx 65536")
    wrap().ask(TOOLS, history(18))
    assert ollama.loads == [65536]


def test_a_very_small_default_is_learnt_also_where_the_reply_is_short(server, wrap):
    ollama = Ollama(server, default=1024)
    wrap(inner={"num_predict": 20}).ask(TOOLS, history(2))
    assert (ollama.loads, ollama.whole_pages()) == ([1024, 2048], [0, 1])
