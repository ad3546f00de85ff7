"""What a request says and sets, beyond the caller's own messages."""

import pytest
from llama_index.llms.ollama import Ollama

from lenient_core.models.sources import is_tiny
from lenient_core.prompt.call_formats import PLAIN, TINY
from llamaindex_lenient import LenientLLM
from tests.clients import Wrapper, function_tool
from tests.helpers import sentinel, tool
from tests.server import constraint_of

TOOLS = [tool("add", None, "Add two numbers", a="integer", b="integer")]
ADD, ADDED = sentinel("add", a=1, b=2), [("add", {"a": 1, "b": 2})]
LACKING = sentinel("add", a=4172)
OLLAMAS = ["langchain-ollama", "llamaindex-ollama"]


def penalties(server):
    return [request.get("options", {}).get("repeat_penalty") for request in server.requests]


def with_options(client, **options):
    return options if client.startswith("langchain") else {"additional_kwargs": options}


@pytest.mark.parametrize("client", OLLAMAS)
@pytest.mark.parametrize(("mode", "wanted"), [("prompt", [1, 1]), ("native", [None, 1])])
def test_the_penalty_is_off_in_prompt_mode_and_in_retries(server, client, way, mode, wanted):
    server.script(LACKING, ADD)
    wrapper = Wrapper(client, server.url, with_options(client, top_k=7), tool_mode=mode)
    assert wrapper.ask(TOOLS, way=way).calls == ADDED
    assert penalties(server) == wanted
    assert [request["options"]["top_k"] for request in server.requests] == [7, 7]


@pytest.mark.parametrize("client", OLLAMAS)
@pytest.mark.parametrize("own", [{"repeat_penalty": 1.3}, {"repeat_last_n": 8}])
def test_a_penalty_that_the_caller_has_tuned_stays(server, client, own):
    server.script(ADD)
    Wrapper(client, server.url, with_options(client, **own), tool_mode="prompt").ask(TOOLS)
    assert penalties(server) == [own.get("repeat_penalty")]


def test_the_penalty_is_left_alone_when_no_tool_may_be_called(server, wrap, client):
    server.script(ADD, "Hello.")
    wrapper = wrap(tool_mode="prompt")
    wrapper.ask(TOOLS)
    wrapper.ask(TOOLS, tool_choice="none")
    assert penalties(server) == [1 if client in OLLAMAS else None, None]


@pytest.mark.parametrize("own", [{}, {"repeat_penalty": 1.3}])
def test_options_given_with_a_langchain_request_are_kept(server, own):
    server.script(ADD)
    wrapper = Wrapper("langchain-ollama", server.url, tool_mode="prompt")
    wrapper.ask(TOOLS, options={"top_k": 7} | own)
    assert server.requests[0]["options"] == {"top_k": 7, "repeat_penalty": 1} | own


def test_llamaindex_requests_go_through_the_models_own_client(server):
    server.script(ADD)
    inner = Ollama("weak", base_url=server.url, context_window=4096)
    LenientLLM(inner, tool_mode="prompt").chat_with_tools([*map(function_tool, TOOLS)], "Go.")
    assert (inner._client is not None, inner.additional_kwargs) == (True, {})


def test_a_retry_asks_for_every_call_of_a_batch(server, wrap):
    server.script(sentinel("add", a="x", b=2) + sentinel("add", a="y", b=3), ADD + ADD)
    assert wrap().ask(TOOLS).calls == ADDED * 2
    schema = constraint_of(server.requests[1])
    assert (schema["minItems"], schema["maxItems"]) == (2, 2)
    assert "all the calls" in server.said(1)


def test_a_model_that_made_up_a_tool_is_not_urged_to_call(server, wrap):
    server.script(sentinel("book_flight"), "I cannot book flights.")
    assert wrap(tool_mode="prompt").ask(TOOLS).text == "I cannot book flights."
    assert '"available": ["add"]' in server.said(1)
    assert "Make the call" not in server.said(1)


def test_an_echo_of_the_correction_is_no_answer(server, wrap):
    echo = 'No tool was run.\n{"error":  "There is no tool named  \'poem\'.",  "available"'
    server.script(sentinel("poem"), echo, "Cats nap.")
    answer = wrap().ask(TOOLS)
    assert (answer.text, answer.reasons) == ("Cats nap.", ["unknown_tool", "no_call"])


def test_one_sentence_of_the_correction_does_not_pass_for_an_empty_answer(server, wrap):
    server.script(sentinel("nope"), "There is no tool named 'nope'.", sentinel("nope"))
    answer = wrap().ask(TOOLS)
    assert answer.report["outcome"] == "failed"
    assert answer.text.endswith("it asked for a tool that does not exist.")


def test_an_answer_may_begin_as_the_correction_does(server, wrap):
    server.script(sentinel("poem"), "No tool was run. Here is a poem of my own: cats nap.")
    assert wrap().ask(TOOLS).text.endswith("cats nap.")


@pytest.mark.parametrize(
    ("name", "tiny"),
    [
        *((name, True) for name in ("smollm2:360m", "gemma3:270m-it-qat", "Qwen/Qwen2.5-0.5B")),
        *((name, False) for name in ("smollm2:1.7b", "Qwen2.5-7B-Instruct-1M", "solar:10.7b")),
        *((name, False) for name in ("granite-3.1-1b-a400m", "minimax-m2", "gpt-4o-mini")),
    ],
)
def test_a_tiny_model_is_known_by_its_name(name, tiny):
    assert is_tiny({}, name) == tiny


def test_a_tiny_model_is_taught_by_example_until_it_has_a_result(server, client):
    server.script(LACKING, ADD, "Three.")
    wrapper = Wrapper(client, server.url, {"model": "smollm2:360m"}, tool_mode="prompt")
    answer = wrapper.ask(TOOLS)
    wrapper.ask(TOOLS, [("user", "Go."), answer, ("tool", answer.ids[0], "3")])
    prompts = [str(request["messages"][0]) for request in server.requests]
    assert ["User: Hi there!" in prompt for prompt in prompts] == [True, True, False]
    assert (TINY.form in server.said(1), PLAIN.form in server.said(1)) == (True, False)


READING = [tool("get_gate", flight="string"), tool("book_flight", flight="string")]
ASKED = [("user", "Which gate?"), ("calls", [("c1", "get_gate", {"flight": "482"})])]


def test_a_model_that_copies_its_calls_is_told_them_in_words(server, wrap):
    server.script("Gate K27.")
    wrap(family="smollm").ask(READING, [*ASKED, ("tool", "c1", "K27")])
    *_, call, result = (message["content"] for message in server.requests[0]["messages"])
    assert call == "I will use get_gate."
    assert result == "get_gate returned: K27\n\nNow answer my question in plain words."


@pytest.mark.parametrize("said", ["I will use get_gate.", "I will use get_gate again.\n"])
def test_its_own_announcement_is_not_shown_beside_ours(server, wrap, said):
    server.script("Gate K27.")
    history = [ASKED[0], (*ASKED[1], f"Sorry.\n{said}"), ("tool", "c1", "K27")]
    wrap(family="smollm").ask(READING, history)
    assert server.requests[0]["messages"][-2]["content"] == "Sorry.\nI will use get_gate."


@pytest.mark.parametrize(("name", "held"), [("get_gate", True), ("book_flight", False)])
def test_its_next_call_in_words_gets_a_grammar_only_if_the_tool_reads(server, wrap, name, held):
    server.script(f"I will use {name}.", "No.")
    wrap(family="smollm").ask(READING, [*ASKED, ("tool", "c1", "Error: use LH-482")])
    assert [bool(constraint_of(request)) for request in server.requests] == [False, held]
