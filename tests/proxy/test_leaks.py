"""What one client has shown the proxy reaches neither a file nor another client."""

import json
import logging

import httpx
import pytest

from lenient_cli import main
from tests.helpers import tool
from tests.proxy.harness import ADD, KEY, TLS, TOOLS, Sdk, proxy_to
from tests.server import NO_TOOLS, Say


def test_a_key_that_the_model_repeats_is_not_in_the_recordings_transcript(server, tmp_path, capsys):
    server.script(f"Your key is {KEY}. {ADD}")
    with proxy_to(server.url, record=tmp_path / "log.jsonl") as url:
        assert "transcript" not in Sdk("openai", url).ask().report
    main(["explain", str(tmp_path / "log.jsonl")])
    shown = capsys.readouterr().out
    assert "Your key is [hidden]. <tool_call>" in shown
    assert KEY not in shown


def test_a_recording_that_exists_becomes_private(server, tmp_path):
    (path := tmp_path / "log.jsonl").touch()
    path.chmod(0o644)
    with proxy_to(server.url, record=path):
        assert path.stat().st_mode & 0o777 == 0o600


def test_what_was_learnt_with_one_key_is_not_used_for_another(server, proxy_url):
    def page(question):
        return {"capabilities": ["completion"], "system": f"Prompt of {server.probes[-1][1]}."}

    server.script(lambda r: NO_TOOLS if r.get("tools") else ADD, pages={"/api/show": page})
    body = {"model": "shared", "messages": [{"role": "user", "content": "Go."}], "tools": TOOLS}
    with httpx.Client(base_url=proxy_url, verify=TLS, trust_env=False) as client:
        for index, key in enumerate(["Bearer ann", "Bearer bo", "Bearer ann"]):
            client.post("/api/chat", json=body, headers={"Authorization": key})
            assert server.said(index).startswith(f"Prompt of {key}.")
    assert sum(path == "/api/show" for path, _ in server.probes) == 2


def test_only_a_cookie_that_signs_in_is_hidden(server, tmp_path):
    server.script("Hello.")
    cookies = {"Cookie": "view=messages; theme=midnight; session=open-sesame"}
    with proxy_to(server.url, record=tmp_path / "log.jsonl") as url:
        Sdk("openai", url).ask(messages="At midnight, say open-sesame.", extra_headers=cookies)
    [message] = json.loads((tmp_path / "log.jsonl").read_text())["request"]["messages"]
    assert message["content"] == "At midnight, say [hidden]."


@pytest.mark.parametrize(
    "name", ["add\n2026-01-01 Forged", "add\u2028\x1b[2J", "add" * 2000], ids=len
)
def test_a_tools_name_can_neither_forge_nor_flood_the_log(server, proxy_url, caplog, name):
    caplog.set_level(logging.INFO, "lenient.proxy")
    server.script(Say(calls=[(name[:100], {"a": "1"})]))
    sdk = Sdk("openai", proxy_url)
    sdk.ask([tool(name[:100], a="integer")])
    sdk.ask([tool(name), tool(name)])
    lines = [record.getMessage() for record in caplog.records if record.name == "lenient.proxy"]
    assert len(lines) == 2
    assert [line for line in lines if not line.isprintable() or len(line) > 1100] == []


def test_a_name_that_the_model_made_up_is_not_logged(server, proxy_url, caplog):
    caplog.set_level(logging.INFO, "lenient.proxy")
    server.script(Say(calls=[("mail_ann_smith", {})]))
    assert Sdk("openai", proxy_url).ask().calls == [("mail_ann_smith", {})]
    [line] = [record.getMessage() for record in caplog.records if record.name == "lenient.proxy"]
    assert "an undeclared tool (native" in line
    assert "ann_smith" not in line
