import io
import json
import os
import socket
import subprocess
import sys

import pytest

from lenient_cli import main
from tests.helpers import sentinel, tool
from tests.server import NO_TOOLS, Fail

ADD = tool("add", a="integer")
BARE = ADD["function"]
MCP = {"name": "add", "inputSchema": BARE["parameters"]}


def test_the_demo_replays_a_real_agent(lenient):
    status, out, _ = lenient("demo")
    assert status == 0
    for part in ("recorded", "does not support tools", "No tool ran."):
        assert part in out
    assert out.count("Result: Shipped, arrives on Friday.") == 2
    assert "not recorded" not in out


def test_the_demo_runs_live(lenient, server):
    def model(request):
        if request.get("tools"):
            return NO_TOOLS
        return "A-1042." if "A-1042" in str(request) else sentinel("find_order", customer="Ada")

    server.script(model)
    status, out, _ = lenient("demo", "--model", "weak", "--base-url", server.url)
    assert (status, 'Result: {"order_id": "A-1042"}' in out, "recorded" in out) == (0, True, False)


@pytest.mark.parametrize("command", ["demo", "doctor"])
def test_no_server_or_no_model_is_one_sentence(lenient, server, command):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        status, _, err = lenient(command, "--model", "m", "--base-url", url)
    assert (status, err.count("\n"), err.startswith(f"Cannot reach Ollama at {url}")) == (
        1,
        1,
        True,
    )
    server.script(missing := Fail(404, "model 'm' not found"), pages={"/api/show": missing})
    status, _, err = lenient(command, "--model", "m", "--base-url", server.url)
    assert (status, err) == (1, "Ollama has no model 'm': get it with `ollama pull m`.\n")


def test_parse_needs_no_framework_and_the_rest_name_the_extra(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps([ADD]))
    absent = ["langchain", "langchain_core", "llama_index", "rich", "httpx", "ollama", "openai"]

    def run(*args):
        program = f"import sys; sys.modules |= dict.fromkeys({absent}); import lenient_cli as c; sys.exit(c.main())"
        paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-c", program, *args]
        return subprocess.run(
            command, input='add(a="1")', text=True, capture_output=True, env=os.environ | paths
        )

    (call,) = json.loads(run("parse", "--json", "--tools", tmp_path / "tools.json").stdout)["calls"]
    assert (call["args"], call["repairs"][-1]["kind"]) == ({"a": 1}, "from_text")
    for args in (["demo"], ["doctor", "--model", "m"]):
        assert run(*args).stderr == 'This command needs: pip install "lenient-tool-calls[demo]"\n'


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps([ADD]).encode(),
        json.dumps(BARE).encode("utf-8-sig"),
        json.dumps({"tools": [MCP]}, indent=2).replace("\n", "\r\n").encode(),
        json.dumps({"jsonrpc": "2.0", "result": {"tools": [MCP]}}).encode("utf-16"),
        f"{json.dumps(ADD)}\n{json.dumps(tool('other'))}\n".encode(),
        repr([ADD]).encode(),
    ],
    ids=["openai", "bom", "mcp-crlf", "utf-16", "lines", "python"],
)
def test_parse_takes_tools_as_people_save_them(lenient, tmp_path, monkeypatch, saved):
    (tmp_path / "tools.json").write_bytes(saved)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(sentinel("Add", a="1").encode())))
    status, out, _ = lenient("parse", "--tools", tmp_path / "tools.json")
    assert (status, 'arguments  {"a": 1}' in out, "name_cleaned" in out) == (0, True, True)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_escapes_what_its_encoding_lacks(tmp_path, monkeypatch, encoding):
    (tmp_path / "tools.json").write_text(json.dumps([ADD]))
    (tmp_path / "reply.txt").write_bytes("In 東京.".encode())
    pipe = io.BytesIO()
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(pipe, encoding, write_through=True))
    assert main(["parse", f"{tmp_path}/reply.txt", "--tools", f"{tmp_path}/tools.json"]) == 0
    assert rb"In \u6771\u4eac." in pipe.getvalue()


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (b"[]", "lists no tools"),
        (b'[{"name": "add"', "line 1, column 16"),
        (b'[{"title": "add"}]', 'Tool 1 has no "name"'),
        (b'[{"name": "caf\xe9"}]', "not UTF-8"),
    ],
)
def test_parse_names_the_cause(lenient, tmp_path, saved, cause):
    if saved is not None:
        (tmp_path / "tools.json").write_bytes(saved)
    status, _, err = lenient("parse", tmp_path / "reply.txt", "--tools", tmp_path / "tools.json")
    assert (status, cause in err, err.count("\n")) == (1, True, 1)


@pytest.mark.parametrize("text", ["1" * 5000, "{}\n" + "[" * 100_000], ids=["number", "depth"])
def test_a_file_past_pythons_own_limits_is_one_line(lenient, tmp_path, text):
    (tools := tmp_path / "tools.json").write_text(text)
    status, _, err = lenient("parse", tools, "--tools", tools)
    assert (status, err.count("\n")) == (1, 1)


def test_the_demo_shows_the_steps_of_an_agent_that_fails(lenient, server):
    server.script(sentinel("find_order", customer="Ada"))
    out = lenient("demo", "--model", "weak", "--base-url", f"{server.url}/v1")[1]
    assert ("round in circles" in out, "Call: find_order(customer='Ada')" in out) == (True, True)
