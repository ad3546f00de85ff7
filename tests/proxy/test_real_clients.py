"""Other makers' clients finish a task through the proxy, and fail at it without.

The model writes its calls as text, and first tries a tool that does not exist. Its retry takes a
moment, so that each client also meets the keep-alives.
"""

import json
import re
import time

import pytest

from lenient_proxy import outlet
from tests.proxy import real_clients
from tests.proxy.harness import new_model, proxy_to
from tests.server import Say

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


# The calls by which each agent mends the file. The last is the edit, under its real name.
AGENTS = {
    "claude_code": lambda path: [
        ("Read", {"file_path": str(path)}),
        ("Edit", {"file_path": str(path), "old_string": "a - b", "new_string": "a + b"}),
    ],
    "codex": lambda path: [("exec_command", {"cmd": f"sed -i 's/a - b/a + b/' {path}"})],
}
MISNAMED = {"Edit": "edit", "exec_command": "ExecCommand"}


def mend(agent, server, url, folder, say):
    """Run an agent on a model that says each call as `say` does. Return the file and the output."""
    source = folder / "calc.py"
    source.write_text("def add(a, b):\n    return a - b\n")
    calls = AGENTS[agent](source)

    def model(request):
        done = sum(message["role"] == "tool" for message in request["messages"])
        return slowly(say(*calls[done]) if done < len(calls) else "It now adds.")

    server.script(model, chunk=20)
    printed = getattr(real_clients, agent)(url, new_model(), "Mend the bug in calc.py.", folder)
    assert server.requests, printed
    return source.read_text(), "".join(printed)


def as_text(name, arguments):
    return written(MISNAMED.get(name, name), **arguments)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_coding_agent_mends_a_file(server, proxy_url, tmp_path, agent):
    source, printed = mend(agent, server, proxy_url, tmp_path, as_text)
    assert "a + b" in source, printed
    assert "It now adds." in printed


@pytest.mark.parametrize("agent", AGENTS)
def test_it_fails_if_the_proxy_only_translates(server, tmp_path, monkeypatch, agent):
    monkeypatch.setattr("lenient_proxy.chat_request.ChatRequest.involves_tools", False)
    with proxy_to(server.url) as url:
        source, printed = mend(agent, server, url, tmp_path, as_text)
    assert "a - b" in source
    assert "<tool_call>" in printed


@pytest.mark.parametrize("cut", ["by the token limit", "by a lost connection"])
@pytest.mark.parametrize("agent", AGENTS)
def test_a_call_that_was_cut_off_does_not_reach_it(server, proxy_url, tmp_path, agent, cut):
    def say(name, arguments):
        if name not in MISNAMED:
            return written(name, **arguments)
        if cut == "by a lost connection":
            return Say(calls=[(name, arguments)], then="drop")
        return Say(calls=[(name, json.dumps(arguments)[:-2])], finish="length")

    source, printed = mend(agent, server, proxy_url, tmp_path, say)
    assert "a - b" in source, printed
    assert re.search("broke off" if "connection" in cut else "output.token", printed), printed
