"""What one client has shown the proxy reaches neither a file nor another client."""

import httpx

from lenient_cli import main
from tests.proxy.harness import ADD, KEY, TLS, TOOLS, Sdk, proxy_to
from tests.server import NO_TOOLS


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
