"""Input past a limit is refused by name, and input within them takes little memory."""

import subprocess
import sys
import tracemalloc

import pytest

from benchmarks.speed import SHAPES, chunks, stream
from tests.helpers import THOROUGH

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
    ][0 if THOROUGH else 3 :],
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
