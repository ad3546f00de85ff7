"""An earlier answer goes back whole, and nothing is stored that the bare model would not store."""

import base64
import json
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware

from langchain_lenient import ChatLenient, explain
from lenient_core.prompt.escaping import inert, restored
from lenient_core.report import transcripts
from tests.clients import Wrapper, inner_model
from tests.helpers import examples, needs, sentinel, tool

TOOLS = [tool("read", path="string"), tool("write", text={"type": "string", "maxLength": 40})]
ADDRESS = "ann.lee@example.org"


def count(n: int) -> int:
    """Count."""
    return n


@needs("langchain", "1.0.1", "its PIIMiddleware drops a message's metadata")
def test_redacted_text_is_nowhere_in_the_stored_messages(server):
    server.script(f"For {ADDRESS}: {sentinel('count', n=ADDRESS)}", f"Write to {ADDRESS}.")
    llm = ChatLenient(inner_model("langchain-ollama", server.url))
    middleware = [PIIMiddleware("email", apply_to_output=True)]
    reply = create_agent(llm, [count], middleware=middleware).invoke({"messages": ["Go."]})[
        "messages"
    ][-1]
    assert ADDRESS not in reply.model_dump_json()
    assert "transcript" not in reply.response_metadata["lenient"]
    assert ADDRESS in str(explain(reply))


def test_a_report_whose_transcript_is_gone_is_still_explained(server, wrap):
    server.script(sentinel("nope"), "Sorry.")
    report = wrap().ask(TOOLS).report
    transcripts.transcript_of(report, forget=True)
    assert "unknown_tool" in str(explain(report))
    assert "store_transcript" in str(explain(report))


def test_store_transcript_puts_it_into_the_report(server, wrap):
    server.script("Hello.")
    packed = wrap(store_transcript=True).ask(TOOLS).report["transcript"]
    assert json.loads(zlib.decompress(base64.b64decode(packed)))[0]["text"] == "Hello."


@pytest.mark.parametrize("edit", ["A new answer, which is long enough to be cut.", None])
def test_an_edited_message_is_not_cut_where_the_stream_broke(server, edit):
    wrapper = Wrapper("langchain-ollama", server.url)
    server.script(f"Let me see. {sentinel('nope')}", "It is three.")
    answer = wrapper.ask(TOOLS, way="stream")
    answer.raw.content = edit or answer.raw.content
    server.script("Yes.")
    wrapper.ask(TOOLS, [("user", "Go."), answer, ("user", "Sure?")])
    assert server.requests[0]["messages"][1]["content"] == (edit or "It is three.")


PIECES = [
    *('<s class="old">9</s>', "The [INST] token opens a turn.", "The norm <|v|> is one."),
    *("<results><row>1</row></results>", "<answer>4</answer>", "<b>Observation</b>", "`</think>`"),
    *("Fine.", "1 < 2", "- an item", '{"a": 1}', "\n", "\n\n", " "),
]


@pytest.mark.parametrize("mode", ["native", "prompt"])
@examples(200)
@given(parts=st.lists(st.sampled_from(PIECES), max_size=5))
def test_an_answer_comes_back_and_goes_back_unchanged(_running_server, mode, parts):
    server, text = _running_server, f"Here: {''.join(parts)} That is all."
    server.script(text)
    wrapper = Wrapper("llamaindex-openai", server.url, tool_mode=mode)
    answer = wrapper.ask(TOOLS)
    wrapper.ask(TOOLS, [("user", "Go."), answer, ("user", "Thanks.")])
    assert answer.text == server.requests[1]["messages"][-2]["content"] == text


@examples(300)
@given(
    st.lists(
        st.sampled_from(
            ["<s>", "&lt;s>", "&amp;", "lt;s>", "[INST]", "&#91;INST]", "</result>", "a", "&"]
        )
    )
)
def test_escaping_can_always_be_undone(parts):
    text = "".join(parts)
    assert restored(inert(text), lambda spelling: True) == text


@pytest.mark.parametrize("page", ["<s> is written &lt;s>", "<result>1</result>", "<s>" * 13])
def test_a_file_that_the_model_copies_is_unchanged(server, wrap, page):
    def copy(request):
        shown = request["messages"][-1]["content"].split("\n")[2]
        return sentinel("write", text=shown)

    server.script(copy)
    history = [("user", "Copy."), ("calls", [("c1", "read", {"path": "a"})]), ("tool", "c1", page)]
    assert wrap(tool_mode="prompt").ask(TOOLS, history).calls == [("write", {"text": page})]
