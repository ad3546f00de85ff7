"""Every listed phrase changes the fate of a call, and ordinary lead-ins change none."""

import re
import tomllib
from pathlib import Path

import pytest

from lenient_core import parse
from lenient_core.language import phrases
from lenient_core.language.words import stem
from tests.reply.test_intent import BARE, MARKED, TOOLS, doubts, in_context

LISTED = tomllib.loads((Path(__file__).parents[1] / "data/sentences.toml").read_text("utf-8"))
SENTENCES = {kind: re.split(r" \| |\n", text.strip()) for kind, text in LISTED.items()}
OTHER = MARKED.replace('"a"', '"b"')
REPLIES = {  # where a sentence of each kind stands, and whether the call then runs
    "announces": (f"$\n{BARE}", True),
    "proceeds": (f"{MARKED}\n$\n{OTHER}", True),
    "describes": (f"I will act, $\n{BARE}", False),
    "hesitates": (f"{MARKED}\n$", False),
    "refuses": (f"$\n{MARKED}", False),
    "retracts": (f"Lorem.\n{MARKED}\n$", False),
    "offers": (f"$\n{MARKED}", False),
    "shows": (f"$\n{MARKED}", False),
    "asides": (f"Lorem.\n{MARKED}\n$", True),
}


def runs(text):
    reply = parse(text, TOOLS)
    assert reply.calls or {*doubts(reply)} == {"unclear"}
    return bool(reply.calls)


@pytest.mark.parametrize("kind", REPLIES)
def test_each_sentence_turns_the_decision(kind):
    reply, expected = REPLIES[kind]
    assert runs(reply.replace("$", "Ipsum?" if kind == "asides" else "Ipsum.")) != expected
    assert [each for each in SENTENCES[kind] if runs(reply.replace("$", each)) != expected] == []


@pytest.mark.parametrize("said", SENTENCES["withholds"])
def test_json_that_the_user_asked_only_to_see_is_asked_about(said):
    assert doubts(in_context(BARE, user_text=said)) == ["unclear"]
    assert in_context(BARE, user_text=said, confirming=True).calls
    assert in_context(MARKED, user_text=said).calls


@pytest.mark.parametrize("kind", SENTENCES)
def test_each_phrase_is_the_only_one_in_some_sentence(kind):
    patterns = {phrase: re.compile(phrases.pattern(phrase)) for phrase in phrases.listed(kind)}
    found = [[p for p in patterns if patterns[p].search(each.lower())] for each in SENTENCES[kind]]
    assert [phrase for phrase in patterns if [phrase] not in found] == []


@pytest.mark.parametrize(
    "lead_in",
    [
        "Let me see what the log contains:",
        "Let's check what the output looks like:",
        "I ran the tests and two fail. The fix:",
        "Some rows are empty, for example the third.",
        "Thank you for your confirmation.",
        "The last branch is never executed. We should not rely on it.",
        "That would explain the error.",
        "If that fails, I'll try the other one.",
        "Or does it inherit from the base class?",
        "I won't guess, so I'll look it up:",
        "It looks like the import is missing, so let me add it:",
        "Here's how I'll fix it:",
        "Never mind, the path was wrong.",
        "Die Summe stimmt nicht. Noch einmal:",
    ],
)
def test_an_agents_lead_in_costs_no_question(lead_in):
    assert runs(f"{lead_in}\n{MARKED}")


def test_the_forms_of_a_word_share_a_stem_that_no_other_word_has():
    families = """copy copies copied copying, stop stops stopped, cancel cancelled canceling,
        address addresses, status statuses, use uses used using, need needs needed, add added,
        string strings, create created creating, search searches, id ids, bring, red, see"""
    stems = [{*map(stem, family.split())} for family in families.split(",")]
    assert [each for each in stems if len(each) > 1] == []
    assert len(set.union(*stems)) == len(stems)
