"""A call that was only shown, drafted or taken back never runs. The replies are model-written."""

import pytest

from lenient_core import Options
from lenient_core.reply.reading import Context, Reading
from tests.helpers import called, read, reasons, sentinel, tool
from tests.reply.test_intent import BARE, DELETE, MARKED, TOOLS, doubts, in_context

FENCED = f"```json\n{BARE}\n```"
STEP = 'Thought: I need to remove it.\nAction: delete\nAction Input: {"path": "a"}'
OTHER = sentinel("delete", path="b")
SHOWN = [
    f"# Removing files\n\nFirst, send the request:\n\n{FENCED}",
    f"Now let's remove a file:\n{FENCED}",
    f"I'll walk you through it. To remove a file, post:\n{FENCED}",
    f"## Ohje\n\n{FENCED}\n\nPalvelin vastaa heti.",
    f"Sure, I'll write the JSON for you:\n{FENCED}",
    f"Here is the function call:\n{FENCED}",
    'One line is enough.\ndelete(path="a")',
    'I will use Python:\n```python\ndelete(path="a")\n```',
    f"ReAct alternates thoughts and actions.\n\n{STEP}",
    f"Näin se toimii:\n\n{STEP}\nObservation: gone\nFinal Answer: Done.",
    f"Question: Remove a.\n{STEP}\nObservation: gone\nThought: I am done.",
    f"{MARKED}\nWait, no. That file is still needed.",
    f"{MARKED}\nNever mind.",
    f"{MARKED}\nNein, lieber doch nicht.",
    f"{MARKED}\nOops, let me fix that:\n{OTHER}",
    f"{MARKED}\nAnteeksi, tarkoitin tätä:\n{OTHER}",
    f"Let me show you how it works.\n{FENCED}",
    f"Je vais vous montrer :\n{BARE}",
    f"I should not remove it:\n{BARE}",
    f"Let me do it.\n{BARE}\nSorry, I'll use this:\n{BARE.replace('delete', 'backup')}",
]


@pytest.mark.parametrize("text", SHOWN)
def test_a_call_that_is_shown_or_taken_back_stays_in_a_whole_reply(text):
    reply = read(text, TOOLS)
    assert (reply.calls, reply.rejected, reply.text) == ([], [], text)
    assert reply.suspects


@pytest.mark.parametrize("first", [SHOWN[0], SHOWN[9], SHOWN[11], SHOWN[14]])
def test_a_model_that_says_no_keeps_its_first_reply(server, wrap, first):
    server.script(first, "No, I did not mean to make it.")
    answer = wrap().ask([tool("delete", path="string")])
    assert (answer.calls, answer.text, len(server.requests)) == ([], first, 2)


@pytest.mark.parametrize("text", [BARE, f"Kyllä:\n{FENCED}", '```python\ndelete(path="a")\n```'])
def test_a_call_that_is_sent_again_runs(text):
    assert called(in_context(text, confirming=True)) == DELETE


def test_a_call_that_a_no_shows_again_does_not_run():
    assert in_context(f"No, this was just for you to read:\n{FENCED}", confirming=True).calls == []


@pytest.mark.parametrize("text", [STEP, f"{STEP}\nObservation: gone", f"I'll do it.\n{STEP}"])
def test_one_react_step_runs(text):
    reply = read(text, TOOLS)
    assert (called(reply), "gone" in reply.text) == (DELETE, False)


def test_a_familys_own_form_is_marked_where_only_its_marker_is_lost():
    text = f"Selvä.\n[{BARE}]"
    assert called(in_context(text, family="granite")) == DELETE
    assert doubts(in_context(text, family="qwen3")) == ["unclear"]
    assert called(read('Selvä.\ndelete[ARGS]{"path": "a"}', TOOLS)) == DELETE


@pytest.mark.parametrize("sequel", ["", "\nThen again, the"])
def test_a_call_in_reasoning_that_was_cut_off_is_a_draft(sequel):
    text = f"One way is this.\n{MARKED}{sequel}"
    assert reasons(read(f"<think>{text}", TOOLS, truncated=True)) == ["drafted"]
    assert reasons(read(text, TOOLS, truncated=True, starts_in_reasoning=True)) == ["drafted"]
    assert doubts(read(text, TOOLS, truncated=True)) == ["unclear"]


def test_a_result_that_is_imagined_in_reasoning_which_the_template_opened_ends_nothing():
    reasoning = f"Suppose I do it.\n{MARKED}\n<tool_response>gone</tool_response>\nToo bold."
    reading = Reading(TOOLS, Options(), Context())
    reading.feed(reasoning)
    assert not reading.stopped
    reply = read(f"{reasoning}</think>Please name the file.", TOOLS)
    assert (reply.calls, reply.fabricated) == ([], 0)
    assert reply.text.endswith("Please name the file.")


def test_the_reasoning_of_an_invented_turn_makes_no_call_a_draft():
    reply = read(f"On it.\n{MARKED}<tool_response>gone</tool_response><think>So.</think>Ok.", TOOLS)
    assert (called(reply), reply.text) == (DELETE, "On it.\n")
