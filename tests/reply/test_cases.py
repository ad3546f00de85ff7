"""Every case file: formats, damage, text that only looks like a call, and real traffic."""

import pytest

from lenient_core import Catalog, Options
from lenient_core.messages import NativeCall
from lenient_core.reply.reading import Context, Reading
from tests.clients import WAYS, Wrapper
from tests.helpers import (
    ALL_CASES,
    CASES,
    THOROUGH,
    assert_case_holds,
    called,
    pieces,
    reply_asks,
    report_asks,
)
from tests.server import Say


def reply_to(case, chunks):
    reading = Reading(Catalog(case["tools"]), Options(), Context())
    events = [event for chunk in chunks for event in reading.feed(chunk)]
    events += reading.finish(truncated=False)
    native = [NativeCall("id", c["name"], c["args"]) for c in case.get("native_calls", [])]
    reply = reading.conclude(native).reply
    assert "".join(event.text for event in events if event.type == "text") == reply.text
    return reply


@pytest.mark.parametrize("case", ALL_CASES, ids=lambda case: case["id"])
def test_a_case_holds_whole_and_at_every_chunk_size(case):
    text = case["text"]
    reply = reply_to(case, [text])
    assert_case_holds(case, called(reply), reply.text, reply_asks(reply))
    if case["kind"] == "not-a-call":
        assert (reply.rejected, reply.fabricated) == ([], 0)
    for size in range(1, 40) if THOROUGH else (1, 2, 3, 5, 8, 13, 21):
        assert reply_to(case, pieces(text, size)) == reply, size


@pytest.mark.parametrize("case", ALL_CASES[len(CASES) :], ids=lambda case: case["id"])
@pytest.mark.parametrize("client", ["langchain-openai", "llamaindex-ollama"])
def test_a_case_holds_through_both_wrappers(server, client, case):
    say = Say(case["text"], [(c["name"], c["args"]) for c in case.get("native_calls", [])])
    wrapper = Wrapper(client, server.url, max_retries=0)
    for way in WAYS[:2]:
        server.script(say, chunk=5)
        answer = wrapper.ask(case["tools"], way=way)
        assert_case_holds(case, answer.calls, answer.text, report_asks(answer.report))
