"""Text is the user's: an answer comes back as the model wrote it."""

import random

import pytest

from lenient_core import Catalog, Options, ToolResult
from lenient_core.reply.reading import Context, Reading
from tests.helpers import THOROUGH, pieces, read, tool

TOOLS = Catalog([tool("get_weather", city="string"), tool("search", query="string")])
REAL = ToolResult("get_weather", {"city": "Oban"}, '{"city": "Oban", "temp": 11.5, "sky": "grey"}')
PARTS = [
    *('<s class="old">£9</s>', "<s>\nten\n</s>", "</s>", "<eos>", "[INST]", "[INST] Hi [/INST]"),
    *(
        "<|v|>",
        "<|psi|>",
        "a <|> b",
        "|x| < |y|",
        "<answer>\n42\n</answer>",
        "<response>ok</response>",
    ),
    '<results>\n<result name="a">1</result>\n</results>',
    *("<tool>saw</tool>", "<function>f</function>", "<b>bold</b>", "<pre>x</pre>", "<!-- c -->"),
    *('{"a": [1, 2]}', '{"name": "Ann"}', "[1]", "[a](b.md)", "f(x=1)", "{", "]", "<", "(so"),
    *(
        "```python\nx = 1\n```",
        "```json\n{}\n```",
        "`code`",
        "> quoted",
        "| a | b |",
        "    indented",
    ),
    *(
        "# Title",
        "- item",
        "1. step",
        "Observation: none.",
        "Action: none.",
        "Result: 3",
        "thought",
    ),
    *(
        "It is grey.",
        "I can search for it.",
        "The tool get_weather exists.",
        "好的。",
        "Why?",
        "See:",
    ),
]


def answer(text, chunk=None, **context):
    reading = Reading(TOOLS, Options(), Context(**context))
    events = [event for piece in pieces(text, chunk or len(text)) for event in reading.feed(piece)]
    events += reading.finish(truncated=False)
    reply = reading.conclude().reply
    assert "".join(event.text for event in events) == reply.text
    return reply


@pytest.mark.parametrize("family", ["qwen3", "granite", "gpt-oss"])
def test_an_answer_with_no_call_and_no_token_of_its_family_is_unchanged(family):
    chance = random.Random(family)
    for _ in range(5000 if THOROUGH else 400):
        parts = chance.choices(PARTS, k=chance.randint(1, 7))
        text = "".join(part + chance.choice([" ", "\n", "\n\n", "\r\n", ""]) for part in parts)
        reply = answer(text, chance.choice([1, 3, 11, None]), family=family)
        assert (reply.text, reply.calls, reply.rejected, reply.fabricated) == (text, [], [], 0)


@pytest.mark.parametrize("family", ["default", "mistral"])
@pytest.mark.parametrize(
    "text",
    [
        '<p><s class="old">£9</s>\n£7</p>',
        f"<s>{'A long price. ' * 60}</s>\nNow less.",
        "Its prompt starts with [INST] and then your words.",
    ],
)
def test_html_and_explanations_are_kept_where_the_family_may_own_the_token(family, text):
    assert answer(text, family=family).text == text


def test_a_familys_own_token_ends_the_reply():
    assert answer("Nine.</s>And you?", family="mistral").text == "Nine."
    assert answer("Nine.\n[INST] And you?", family="mistral").text == "Nine.\n"
    assert answer("Nine.<eos>", family="gemma").text == answer("Nine.</s>").text == "Nine."


@pytest.mark.parametrize("text", ["<answer>\n42\n</answer>", "<tool>saw</tool>"])
def test_tags_after_reasoning_are_kept(text):
    assert read(f"<think>So.</think>\n{text}", TOOLS).text == text


@pytest.mark.parametrize(
    "form",
    [
        "<tool_response>\n$\n</tool_response>",
        '<tool_result id="7">$</tool_result>',
        "```tool_output\n$\n```",
    ],
)
def test_a_block_that_holds_a_real_result_is_a_quotation(form):
    for real in (REAL.text, '{\n  "temp": 11.5\n}'):
        text = f"It answered:\n{form.replace('$', real)}\nSo take a coat."
        reply = read(text, TOOLS, history=[REAL])
        assert (reply.text, reply.fabricated) == (text, 0)
    reply = read(text.replace("11.5", "25"), TOOLS, history=[REAL])
    assert (reply.text, reply.fabricated) == ("It answered:\n", 1)
