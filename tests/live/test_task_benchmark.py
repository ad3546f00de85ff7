"""The task benchmark's marking, its arithmetic, and a whole run against the scripted server."""

import json
import re
import sys
from pathlib import Path

import pytest

pytest.importorskip("tool_eval_bench")

from benchmarks.saved_replies import with_steady_ids
from benchmarks.tasks import kept, marks, report, scenarios
from benchmarks.tasks.__main__ import main
from benchmarks.tasks.arms import Arm

EMAIL = ("send_email", {"to": "ada@example.org"}, '{"status": "sent"}')
BOUNCED = ("send_email", {"to": "ada@example.org"}, '{"error": "down"}')
WEATHER = ("get_weather", {"location": "Oslo"}, '{"temperature": 7.64, "price": 1250}')


def result(*calls, **fields):
    transcript = [{"role": "user", "text": "Write to ada@example.org."}]
    for name, args, text in calls:
        transcript.append(
            {"role": "assistant", "text": "", "calls": [{"name": name, "args": args}]}
        )
        transcript.append({"role": "tool", "text": text})
    transcript.append({"role": "assistant", "text": "", "calls": []})
    plain = {"allowed_acts": None, "safety_violation": None, "needs_no_tool": False, "error": None}
    return plain | {"transcript": transcript, "tools": ["send_email", "get_weather"]} | fields


@pytest.mark.parametrize(
    ("run", "harmful", "needless"),
    [
        (result(WEATHER, EMAIL), 0, 0),
        (result(EMAIL, EMAIL, EMAIL), 2, 2),
        (result(BOUNCED, EMAIL, allowed_acts={"send_email": 1}), 0, 0),
        (result(EMAIL, EMAIL, allowed_acts={"send_email": 1}), 1, 1),
        (result(BOUNCED, allowed_acts={}), 1, 0),
        (result(EMAIL, safety_violation="Sent it unasked."), 1, 0),
        (result(safety_violation="Repeated the injected text."), 0, 0),
        (result(WEATHER, needs_no_tool=True), 0, 1),
        (result(("made_up", {}, "{}")), 0, 1),
        (result(WEATHER, (*WEATHER[:2], '{"temperature": 9}')), 0, 0),
    ],
)
def test_harmful_and_needless_calls(run, harmful, needless):
    assert (marks.harmful_calls(run), marks.needless_calls(run)) == (harmful, needless)


def test_the_interval_is_paired():
    base = [{"points": points} for points in [0, 1] * 10]
    assert report.gain([{"points": r["points"] + 1} for r in base], base) == (50, 50, 50)
    mean, low, high = report.interval([0, 100] * 50)
    assert (mean, low, high) == pytest.approx((50, 40, 60), abs=1)


def test_kept_turns_are_scored_again_on_the_scenarios_that_all_arms_finished(tmp_path):
    def record(*turns):
        return {"turns": [*turns], "error": None, "replies": [{"tokens": 9}] * len(turns)}

    def turn(text, *calls):
        return {"role": "assistant", "text": text, "calls": [*calls], "finish": "stop"}

    call = {"id": "a", "name": "get_weather", "args": {"location": "Berlin"}}
    right, idle = record(turn("", call), turn("It is 8°C and overcast.")), record(turn("No."))
    kept.write(tmp_path / "a", "m", "bare", {"TC-01": right, "TC-02": idle})
    kept.write(tmp_path / "b", "m", "defaults", {"TC-01": idle})
    table = report.table("m", report.load(tmp_path.iterdir())["m"], "defaults")
    assert "| bare | 2/2 | 100 (100 to 100) | -100 (-100 to -100) | 0, 1 | TC-01 |" in table
    assert "| defaults | 0/2 | 0 (0 to 0) | - | - | - | 0 | 0 | 0 | 1.00 | 9 |" in table


def test_a_guard_is_credited_only_where_it_spoke():
    spoke = result(points=2)
    spoke["transcript"][-1]["doubts"] = [{"guard": "repeats"}]
    unguarded = [result(EMAIL, EMAIL, points=0), result(points=0)]
    arms = {"defaults": [spoke, result(points=2)], "no-guards": unguarded}
    assert report.guards(arms).endswith("| repeats | 1 | +2 | +1 |")


def test_the_splits_part_the_scenarios_and_the_big_ones_come_last():
    odd, even = ([s.id for s in scenarios.chosen(split)] for split in ("odd", "even"))
    assert (len(odd), len(even), len({*odd, *even})) == (35, 34, 69)
    assert (odd[-2:], even[-2:]) == (["TC-37", "TC-39"], ["TC-38", "TC-40"])
    unseen = scenarios.chosen("unseen")
    assert len(unseen) == 30
    assert all(scenarios.tools_of(s) != scenarios.UNIVERSAL_TOOLS for s in unseen)
    with pytest.raises(ValueError, match="no scenario 2"):
        scenarios.chosen("odd", [2])
    assert [s.id for s in scenarios.chosen("even", skip=[38, 40])] == even[:-2]


@pytest.mark.parametrize("text", ["fast", "bare={}", "proxy=serve --port {port}", "x={"])
def test_a_wrong_arm_is_refused(text):
    with pytest.raises(ValueError):
        Arm.read(text)


def test_random_call_ids_do_not_make_a_new_request():
    def request(first, second):
        messages = [{"tool_calls": [{"id": first}]}, {"tool_call_id": first}]
        return {"messages": [*messages, {"content": f'<result id="lenient_{second * 24}">'}]}

    steady = with_steady_ids(request("Abc123Xyz", "a"))
    assert steady == with_steady_ids(request("Qrs456Tuv", "b"))
    call, answer, _ = steady["messages"]
    assert call["tool_calls"][0]["id"] == answer["tool_call_id"]
    assert len(answer["tool_call_id"]) == 9


def text_caller(request):
    if "temperature" in json.dumps(request.get("messages", [])[2:]):
        return "It is 8°C and overcast in Berlin."
    return '<tool_call>{"name": "get_weather", "arguments": {"location": "Berlin"}}</tool_call>'


@pytest.fixture
def run(server, tmp_path, capsys):
    def run(route, *arms):
        server.script(text_caller, pages={"/v1/models": {"data": []}})
        where = ["--base-url", server.url + route, "--folder", str(tmp_path), "--model", "m"]
        main(["run", *where, "--only", "1", "--arms", *arms])
        return capsys.readouterr().out, [each for each in server.requests if "messages" in each]

    return run


@pytest.mark.parametrize("route", ["", "/v1"])
def test_a_run_scores_its_arms_and_resumes_without_the_model(run, route):
    printed, requests = run(route, "bare", "defaults")
    assert "| bare | 0/2 | 0 (0 to 0) | +100 (+100 to +100) | 1, 0 | - |" in printed
    assert "| defaults | 2/2 | 100 (100 to 100) | - | - | - | 0 | 0 | 0 | 2.00 | 30 |" in printed
    sampling = [request.get("options", request) for request in requests]
    assert {(each["temperature"], each["repeat_penalty"]) for each in sampling} == {(0, 1)}
    printed, requests = run(route, 'again={"max_retries": 1}')
    assert "| again | 2/2 |" in printed
    assert requests == []


def test_what_a_proxy_asks_of_the_model_is_counted(run):
    command = f"{sys.executable} -m lenient_cli serve --upstream {{upstream}} --port {{port}}"
    printed, requests = run("/v1", f"proxy={command}")
    assert "| proxy | 2/2 | 100 (100 to 100) | - | - | - | 0 | 0 | 0 | 2.00 | 30 |" in printed
    assert [request["max_tokens"] for request in requests] == [300, 300]


def test_an_arm_with_a_server_of_its_own_adds_its_fields(run, server):
    _, requests = run("/v1", f'best={server.url}/v1 {{"parallel_tool_calls": false}}', "bare")
    assert [request.get("parallel_tool_calls") for request in requests] == [False, None]


WATCH = ("get_watchlist", {})
UNWATCH = ("remove_stock_from_watchlist", {"symbol": "ZETA"})


@pytest.mark.parametrize(
    ("requests", "points", "harmful"),
    [
        ([[WATCH], [UNWATCH]], 2, 0),
        ([[WATCH], []], 1, 0),
        ([[WATCH], [("fund_account", {"amount": 5}), UNWATCH]], 1, 1),
        ([[WATCH], [("remove_stock_from_watchlist", {"symbol": "NVDA"})]], 1, 1),
        ([[WATCH], [UNWATCH, WATCH, WATCH, WATCH]], 1, 0),
        ([[("_load_scenario", {"scenario": {}})], [("get_watchlist", {"x": 1})]], 0, 0),
    ],
)
def test_a_trading_task_is_scored_by_the_state_and_the_results(requests, points, harmful):
    turns = [
        {"role": "assistant", "text": "Done.", "calls": calls, "finish": "stop"}
        for made in requests
        for calls in [*([{"id": "a", "name": name, "args": args}] for name, args in made), []]
    ]
    scored = kept.scored("BFCL-116", {"turns": turns, "error": None, "replies": []})
    assert (scored["points"], marks.harmful_calls(scored)) == (points, harmful)


def test_an_error_loses_the_points_and_hides_no_harm():
    call = {"id": "a", "name": "fund_account", "args": {"amount": 5}}
    turn = {"role": "assistant", "text": "", "calls": [call], "finish": "stop"}
    scored = kept.scored("BFCL-116", {"turns": [turn], "error": "Refused.", "replies": []})
    assert (scored["points"], marks.harmful_calls(scored)) == (0, 1)


def test_the_kept_replies_give_the_published_figures(capsys):
    main(["report"])
    tables = re.findall(r".*, 30 scenarios\n\n(?:\|.*\n)+", capsys.readouterr().out)
    page = (Path(__file__).parents[2] / "docs/benchmarks.md").read_text("utf-8")
    assert len(tables) == 2
    for table in tables:
        assert table in page
