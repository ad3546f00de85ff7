import gc
import os
import random
import threading
from collections import defaultdict

import pytest
from hypothesis import HealthCheck, settings

from tests.clients import CLIENTS, WAYS, Wrapper
from tests.helpers import THOROUGH
from tests.server import ScriptedServer

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """A plain `pytest` runs every test on a seeded sixth of its cases. Name a path for them all."""
    gc.freeze()  # The frameworks' objects would slow every collection of garbage.
    narrowed = config.option.file_or_dir or config.option.keyword or config.option.markexpr
    if THOROUGH or narrowed:
        return
    cases = defaultdict(list)
    for item in items:
        cases[item.nodeid.partition("[")[0]].append(item)
    left_out = {
        item
        for name, group in cases.items()
        for item in random.Random(name).sample(group, len(group) * 5 // 6)
    }
    items[:] = [item for item in items if item not in left_out]
    config.hook.pytest_deselected(items=list(left_out))


@pytest.fixture(scope="session")
def _running_server():
    with ScriptedServer() as running:
        threading.Thread(target=running.serve_forever, args=(0.05,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def server(_running_server):
    _running_server.script()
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
