"""The proxy's benchmark runs, and its counts are as they should be. Its times are not judged."""

import subprocess
import sys

import pytest

from tests.helpers import THOROUGH


@pytest.mark.skipif(not THOROUGH, reason="LENIENT_THOROUGH is not set")
def test_streams_stay_apart_and_hang_ups_leave_nothing_open(pytestconfig):
    command = [sys.executable, "-m", "benchmarks.proxy", "--rounds", "1", "--turns", "5"]
    table = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert "their own reply | 200 |" in table
    assert "sockets still open | 0, 0 |" in table
