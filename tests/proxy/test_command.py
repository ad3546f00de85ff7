"""`lenient serve` as a process: what it prints, counts and records, and how it ends."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import httpx
import openai
import pytest

from lenient_cli import main
from tests.helpers import sentinel, tool
from tests.proxy.harness import KEY, TLS, Sdk, body, chunk, stream_of, whole_of
from tests.server import Fail, Say

PRIVATE = "ann@private.example"
MAIL = [tool("send_mail", to="string")]
ASKED = f"Write to {PRIVATE}."


def start(*flags, program="import sys, lenient_cli; sys.exit(lenient_cli.main())"):
    # A background job ignores Ctrl-C, and so would this process if the tests ran in one.
    program = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {program}"
    return subprocess.Popen(
        [sys.executable, "-c", program, "serve", "--port", "0", *map(str, flags)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def greeting_of(process):
    greeting = "".join(process.stdout.readline() for _ in range(4))
    return greeting, re.search(r"Listening on (\S+)", greeting)[1]


@pytest.fixture(scope="module")
def session(_running_server, tmp_path_factory):
    """One run of the proxy with a few requests, up to Ctrl-C."""
    server, record = _running_server, tmp_path_factory.mktemp("proxy") / "record.jsonl"
    pages = {"/v1/models": {"data": [{"id": "weak\x1b[2J"}]}, "/api/version": {"version": "0.24.0"}}
    server.script(
        "Hello.",
        sentinel(PRIVATE, to=PRIVATE),
        sentinel("SendMail", to=PRIVATE),
        Say(calls=[("broken", {})], finish="tool_calls"),
        Fail(401, f"Incorrect API key provided: {KEY}"),
        "Plain.",
        pages=pages,
    )
    with start("--upstream", server.url, "--record", record) as process:
        try:
            greeting, url = greeting_of(process)
            sdk, http = Sdk("openai", url), httpx.Client(base_url=url, verify=TLS)
            sdk.ask(MAIL, ASKED, extra_body={"api_key": "key-in-the-body"})
            report = sdk.ask(
                MAIL, ASKED, stream=True, extra_query={"key": "key-in-the-query"}
            ).report
            sdk.ask([{"type": "function", "function": {"name": "broken", "parameters": "text"}}])
            with pytest.raises(openai.AuthenticationError):
                sdk.ask(MAIL, ASKED)
            sdk.ask(None)
            for _ in range(2):
                hosted = {"model": "weak", "input": "Hi.", "tools": [{"type": "web_search"}]}
                http.post("/v1/responses", json=hosted)
            health, metrics = http.get("/lenient/health"), http.get("/lenient/metrics")
        finally:
            process.send_signal(signal.SIGINT)
        log = process.communicate(timeout=10)[1]
    return SimpleNamespace(**locals(), probes=server.probes)


def test_it_says_where_it_listens_and_what_it_found(session):
    assert f"OpenAI's clients: {session.url}/v1\n" in session.greeting
    assert "Ollama 0.24.0. Models: weak\\x1b[2J." in session.greeting
    assert session.health.json() == {"status": "ok", "upstream": session.server.url}


def test_the_log_has_a_line_for_each_change_and_no_values(session):
    changed, schema, error, hosted = session.log.splitlines()
    assert re.search(r"send_mail \(read from text.*name_.*unknown_tool; 2 attempts", changed)
    assert "'broken' is invalid" in schema
    assert "status 401" in error
    assert "'web_search' are left out" in hosted
    assert [part for part in ("private", KEY, "key-in") if part in session.log] == []
    assert session.process.returncode == 130


def test_the_counters(session):
    for line in (
        'lenient_requests_total{protocol="openai",result="unchanged"} 2',
        'lenient_requests_total{protocol="openai",result="changed"} 1',
        'lenient_rejections_total{reason="unknown_tool"} 1',
        'lenient_requests_total{protocol="responses",result="passed"} 2',
        "lenient_extra_tokens_total 15",
    ):
        assert line in session.metrics.text.splitlines()


def test_a_probe_carries_the_clients_key_and_the_recording_does_not(session):
    assert ("/v1/models", f"Bearer {KEY}") in session.probes
    recorded = session.record.read_text()
    results = [json.loads(line)["result"] for line in recorded.splitlines()]
    assert results == ["unchanged", "changed", "unchanged", "error", *["passed"] * 3]
    assert [part for part in (KEY, "key-in") if part in recorded] == []
    assert session.record.stat().st_mode & 0o777 == 0o600


def test_explain_shows_a_recording_even_if_it_is_cut_short(session, tmp_path, capsys):
    (tmp_path / "cut").write_text(session.record.read_text() + '{"version": 1, "ti')
    assert main(["explain", str(tmp_path / "cut")]) == 0
    shown, errors = capsys.readouterr()
    for part in ("Attempt 2", "SendMail", "client got send_mail", "Error 401", "Retries: 1."):
        assert part in shown
    assert "line 8 is not JSON" in errors


def test_explain_shows_a_saved_response(session, tmp_path, capsys):
    (tmp_path / "saved").write_text(json.dumps({"lenient": session.report}, indent=2))
    assert main(["explain", str(tmp_path / "saved")]) == 0
    assert "ok after 2 attempts" in capsys.readouterr().out


@pytest.mark.parametrize("text", ["", "[1]", "Hello", '{"lenient": {"attempts": 1}}'])
def test_explain_says_if_there_is_nothing_to_show(tmp_path, capsys, text):
    (tmp_path / "file").write_text(text)
    assert main(["explain", str(tmp_path / "file")]) == 1
    assert "holds no exchange" in capsys.readouterr().err


def test_ctrl_c_lets_a_reply_finish_and_cuts_one_that_does_not(upstream):
    interrupted, never = threading.Event(), threading.Event()
    first, last = chunk("ollama", content="One "), chunk("ollama", "stop", content="two.")
    streams = [stream_of("ollama", first, event, last) for event in (interrupted, never)]
    upstream.script(whole_of({}, 404), *streams)
    program = (
        "import sys, lenient_cli, lenient_proxy.server as server;"
        "server._GRACE_SECONDS = 0.5; sys.exit(lenient_cli.main())"
    )
    with start("--upstream", upstream.url, "--no-probe", program=program) as process:
        try:
            http = httpx.Client(base_url=greeting_of(process)[1], verify=TLS)
            requests = [http.build_request("POST", "/api/chat", json=body(True)) for _ in streams]
            quick, slow = (http.send(request, stream=True) for request in requests)
        finally:
            process.send_signal(signal.SIGINT)
        interrupted.set()
        assert b"two." in quick.read()
        with pytest.raises(httpx.RemoteProtocolError):
            slow.read()
        assert (process.communicate(timeout=10), process.returncode) == (("", ""), 130)
    never.set()
