"""Other makers' clients finish a task through the proxy, and fail at it without.

The model writes its calls as text, and first tries a tool that does not exist. Its retry takes a
moment, so that each client also meets the keep-alives.
"""

import json
import time

import pytest

from lenient_proxy import outlet
from tests.proxy import real_clients
from tests.proxy.harness import new_model

pytestmark = pytest.mark.clients


def written(tool, **arguments):
    values = "".join(
        f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in arguments.items()
    )
    return f"<tool_call>\n<function={tool}>\n{values}</function>\n</tool_call>"


@pytest.fixture(autouse=True)
def _frequent_keep_alives(monkeypatch):
    monkeypatch.setattr(outlet, "KEEP_ALIVE_SECONDS", 0.02)


def slowly(reply):
    time.sleep(0.1)
    return reply


def weather_model(request):
    said = json.dumps(request["messages"])
    if "37 degrees" in said:  # smolagents takes even the answer as a call.
        return (
            written("final_answer", answer="It is 37.") if "final_answer" in said else "It is 37."
        )
    if "There is no tool named" in said:
        return slowly(written("get_temperature", city="Oslo"))
    return written("browse", url="weather")


@pytest.mark.parametrize("name", real_clients.PROGRAMS)
def test_an_agent_looks_something_up(server, proxy_url, tmp_path, name):
    server.script(weather_model)
    printed, errors = real_clients.ask(name, proxy_url, new_model(), tmp_path)
    assert real_clients.finished(printed), printed + errors

    server.script(written("get_temperature", city="Oslo"))  # Even the right call is only text.
    printed, errors = real_clients.ask(name, server.url, new_model(), tmp_path)
    assert (bool(server.requests), "Looked up" in printed) == (True, False), printed + errors


def test_opencode_mends_a_file(server, proxy_url, tmp_path):
    source, task = tmp_path / "calc.py", "Mend the bug in calc.py."
    source.write_text("def add(a, b):\n    return a - b\n")
    read = written("read", filePath=source)

    def coding_model(request):
        results = [str(m["content"]) for m in request["messages"] if m["role"] == "tool"]
        if len(results) > 1:
            return "It now adds."
        if results and "a - b" in results[0]:
            return written("Edit", file_path=source, old_string="a - b", new_string="a + b")
        return (
            slowly(read) if "There is no tool named" in json.dumps(request) else written("browse")
        )

    server.script(read)
    printed = "".join(real_clients.opencode(server.url, new_model(), task, tmp_path))
    assert ("<function=read>" in printed, "a - b" in source.read_text()) == (True, True), printed

    server.script(coding_model)
    printed = "".join(real_clients.opencode(proxy_url, new_model(), task, tmp_path))
    assert ("It now adds." in printed, "a + b" in source.read_text()) == (True, True), printed
