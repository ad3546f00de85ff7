import threading

import httpx
import pytest

from tests.proxy.harness import PATHS, TLS, ByteServer, Sdk, proxy_to

MODELS = {
    "once-*": {"max_retries": 0, "on_failure": "return"},
    "held-*": {"hold_text": True},
    "small-*": {"max_retries": 0, "fallback": "large"},
    "prompt-*": {"tool_mode": "prompt"},
}


@pytest.fixture(scope="session")
def proxy_url(_running_server):
    with proxy_to(_running_server.url, models=MODELS) as url:
        yield url


@pytest.fixture(scope="session", params=PATHS)
def protocol(request):
    return request.param


@pytest.fixture
def path(protocol):
    return PATHS[protocol]


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture(scope="session")
def sdk(protocol, proxy_url):
    """A maker's client, through a proxy, to the scripted `server`."""
    return Sdk(protocol, proxy_url)


@pytest.fixture(scope="session")
def _byte_server():
    with ByteServer() as running:
        threading.Thread(target=running.serve_forever, args=(0.05,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def upstream(_byte_server):
    _byte_server.script()
    return _byte_server


@pytest.fixture(scope="session")
def http(_byte_server):
    """Plain HTTP, through a proxy, to the `upstream` that is scripted byte by byte."""
    settings = {"probe": False, "max_body_mb": 1, "allow_origins": ["https://*.example.com"]}
    with (
        proxy_to(_byte_server.url, **settings) as url,
        httpx.Client(base_url=url, verify=TLS, timeout=10, trust_env=False) as client,
    ):
        yield client
