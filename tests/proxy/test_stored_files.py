"""Recordings and settings files: those of release 0.1.0, and those that people have edited."""

import json
import tomllib
from pathlib import Path

import pytest

from lenient_cli import main
from lenient_core import explain
from lenient_proxy.settings import Settings

DATA = Path(__file__).parents[1] / "data"
RECORDING = (DATA / "recording_v1.jsonl").read_text()
ENTRIES = [json.loads(line) for line in RECORDING.splitlines()]


@pytest.fixture
def explained(tmp_path, capsys):
    def explained(text):
        (tmp_path / "file").write_text(text)
        assert main(["explain", str(tmp_path / "file")]) == 0
        return capsys.readouterr()

    return explained


def test_a_recording_of_the_first_release_opens_whole(explained):
    shown, errors = explained(RECORDING)
    assert (errors, shown.count("\n== 20") + 1) == ("", len(ENTRIES))
    for part in ("Subtracting. <tool_call>", 'client got add {"a": 1, "b": 2}', "Error 429"):
        assert part in shown
    assert "Turns: 3. Failed: 0. Retries: 1. Extra tokens: 15." in shown


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(json.dumps(entry, indent=2) for entry in ENTRIES),
        json.dumps(ENTRIES, indent=2),
        json.dumps(ENTRIES),
        RECORDING.replace("\n", "\r\n"),
    ],
    ids=["jq .", "jq -s .", "jq -sc .", "Windows"],
)
def test_a_recording_may_have_been_reshaped(explained, text):
    assert explained(text) == explained(RECORDING)


@pytest.mark.parametrize("count", ["attempts", "extra_tokens", "fabricated"])
@pytest.mark.parametrize("value", ["many", None, [2], -1, 1.5, 10**15], ids=str)
def test_a_damaged_count_spoils_no_other_entry(explained, count, value):
    damaged = ENTRIES[1] | {"lenient": ENTRIES[1]["lenient"] | {count: value}}
    shown, _ = explained(json.dumps(damaged) + "\n" + RECORDING)
    assert "Error 429" in shown
    assert "== In all" in shown


def test_a_summary_leaves_a_damaged_count_out():
    report = ENTRIES[1]["lenient"]
    summed = explain([report, report | {"attempts": "two", "extra_tokens": "many"}])
    assert "Turns: 2. Failed: 0. Retries: 1. Extra tokens: 15." in repr(summed)


def test_a_summary_counts_the_overflows(explained):
    overflow = {"tokens": 9000, "context_size": 4096, "done": ["made_room", "left_out_results"]}
    long = ENTRIES[1] | {"lenient": ENTRIES[1]["lenient"] | {"overflow": overflow}}
    shown, _ = explained(json.dumps([long, long, ENTRIES[1]]))
    summary = shown.partition("== In all")[2]
    for part in ("in 2 of 3 turns", "2 × made room", "2 × left out results"):
        assert part in summary
    assert "overflow" not in explained(RECORDING)[0]


def test_a_settings_file_of_the_first_release_opens_whole():
    stored = tomllib.loads((DATA / "settings_v1.toml").read_text())
    with pytest.warns(UserWarning, match="has been withdrawn, and is ignored") as caught:
        settings = Settings.of(stored)
    named = {str(warning.message).split("'")[1] for warning in caught}
    assert named == {"held_back", "after an error", "-denies_its_tools", "denies_its_tools"}
    own = settings.model_dump(mode="json", exclude={"options", "models"})
    common, qwen = settings.options, settings.options_for("qwen3:8b")
    assert common.guards[:2] == ("auto", "claims")
    assert [rule.tool for rule in (*common.guards[2:], *qwen.guards)] == ["book", "book", "submit"]
    assert (qwen.tool_mode, qwen.family.name, qwen.fallback) == ("prompt", "gemma", "gpt-oss:20b")
    for key in stored.keys() - {"guards", "only_after", "models"}:
        value = own[key] if key in own else getattr(common, key)
        assert (sorted(value) if isinstance(value, frozenset) else value) == stored[key], key
