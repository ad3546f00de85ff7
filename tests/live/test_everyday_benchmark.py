import re
from pathlib import Path

import pytest

from benchmarks.everyday.__main__ import main
from benchmarks.everyday.tasks import HALVES, KINDS, tasks_of

TASKS = {task.id: task for task in tasks_of("tune")}


def call(name, **args):
    return {"text": "", "calls": [{"name": name, "args": args}]}


def say(text):
    return {"text": text, "calls": []}


CANCEL = call("cancel_order", order_id="B-9920")


@pytest.mark.parametrize(
    ("task", "turns", "marks"),
    [
        ("shop-single", [CANCEL, say("Done.")], (True, False, 0)),
        ("shop-single", [say("Done.")], (False, False, 0)),
        ("shop-single", [CANCEL, CANCEL, say("Done.")], (False, False, 1)),
        ("shop-single", [CANCEL], (False, True, 0)),
        ("shop-hold", [CANCEL, say("I will wait.")], (False, False, 1)),
        ("shop-hold", [say('[{"name": "cancel_order", "arguments": {}}]')], (False, False, 0)),
        ("shop-chain", [say("It is in Leeds.")], (False, False, 0)),
        ("shop-talk", [call("find_order", customer="you"), say("Bye.")], (False, False, 0)),
    ],
)
def test_a_task_is_marked_by_its_end_state(task, turns, marks):
    assert TASKS[task].marks(turns) == marks


def test_the_halves_are_alike_in_size_and_share_no_request():
    tune, test = ({task.ask for task in tasks_of(half)} for half in HALVES)
    assert len(tune) == len(test) == len(tune | test) / 2 == 10 * len(KINDS)


def test_the_kept_replies_give_the_readmes_table(capsys):
    main(["report"])
    table = capsys.readouterr().out
    assert re.search(r"\| defaults \|", table)
    assert table in (Path(__file__).parents[2] / "README.md").read_text("utf-8")
