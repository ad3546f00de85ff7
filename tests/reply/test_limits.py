"""Input past a limit is refused by name, and input within them takes little memory."""

import subprocess
import sys
import tracemalloc

import pytest

from benchmarks.speed import SHAPES, chunks, stream
from lenient_core import Catalog, Options
from lenient_core.messages import NativeCall
from lenient_core.reply.reading import Context, Reading
from tests.helpers import reasons, tool

PROGRAM = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
from benchmarks.limits import OVER_LIMIT, refuse
print(*refuse(OVER_LIMIT[sys.argv[1]]()))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("a 17 MB tagged value", "too_large"),
        ("17 MB of small objects", "too_large"),
        ("a million open brackets", "too_deep"),
        ("a 17 MB JSON string", "too_large"),
        ("100,000 calls", "too_many_calls"),
    ],
)
def test_refused_by_name(name, reason, pytestconfig):
    command = [sys.executable, "-c", PROGRAM, name]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert done.stdout.strip() == reason, done.stderr


@pytest.mark.parametrize("shape", SHAPES)
def test_a_stream_keeps_no_object_for_each_chunk(shape):
    text = SHAPES[shape](20_000)
    stream(chunks(text[:500]))  # Patterns are compiled on first use.
    tracemalloc.start()
    try:
        stream(chunks(text))
        assert tracemalloc.get_traced_memory()[1] <= 10 * len(text)
    finally:
        tracemalloc.stop()


MEGABYTE = 1 << 20


def megabytes_until_stopped(reading, feed):
    for count in range(1, 20):
        feed()
        if reading.over_limit:
            return count
    return None


@pytest.fixture
def reading():
    return Reading(Catalog([tool("write", text="string")]), Options(), Context())


@pytest.mark.parametrize(
    ("start", "filler"),
    [
        ('<tool_call>{"name": "write", "arguments": {"text": "', "a"),
        ('{"name": "write", "arguments": {"text": "', "a"),
        ("<function=write><parameter=text>", "a"),
        ("<write><text>", "a"),
        ("[write(text='", "a"),
        ("Action: write\nAction Input: ", "a"),
        ("<tool_call>", " "),
    ],
)
def test_an_endless_text_call_stops_at_the_limit(reading, start, filler):
    reading.feed(start)
    assert megabytes_until_stopped(reading, lambda: reading.feed(filler * MEGABYTE)) == 16
    reading.finish(truncated=False)
    assert reasons(reading.conclude().reply) == ["too_large"]


@pytest.mark.parametrize("filler", ["a", " "])
def test_an_endless_native_call_stops_at_the_limit(reading, filler):
    piece = filler * MEGABYTE
    assert megabytes_until_stopped(reading, lambda: reading.preview_native(0, "write", piece)) == 16
    reading.finish(truncated=False)
    reply = reading.conclude([NativeCall("1", "write", piece * 16)]).reply
    assert reasons(reply) == ["too_large"]
