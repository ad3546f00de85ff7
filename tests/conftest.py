import gc
import os
import threading

import pytest
from hypothesis import HealthCheck, settings

from lenient_core.turn.context.room import room_of
from tests.clients import CLIENTS, WAYS, Wrapper
from tests.server import ScriptedServer

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # The frameworks' objects would slow every collection of garbage.


@pytest.fixture(scope="session")
def _running_server():
    with ScriptedServer() as running:
        threading.Thread(target=running.serve_forever, args=(0.05,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def server(_running_server):
    _running_server.script()
    room_of.cache_clear()  # Each test has a new server, at the old address.
    return _running_server


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture(params=WAYS)
def way(request):
    return request.param


@pytest.fixture
def wrap(client, server):
    return lambda **options: Wrapper(client, server.url, **options)


@pytest.fixture(scope="session")
def ollama_url():
    if url := os.environ.get("LENIENT_OLLAMA_URL"):
        return url
    pytest.skip("LENIENT_OLLAMA_URL is not set: run under scripts/live_ollama.py")
