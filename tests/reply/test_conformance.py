"""The public fixtures of the canitoolcall package, read with no hint of the model's family."""

import json

import pytest
from canitoolcall.pytest_plugin import assert_conforms, family_for
from canitoolcall.results import ParsedToolCall, ParseResult

from tests.helpers import called, read

# Each is explained in docs/formats.md: the fixture expects no call, and we recover this one.
RECOVERED = {
    "deepseek/vllm-v3-malformed-missing-brace": [("get_weather", {"city": "Tokyo"})],
    "deepseek/vllm-v3-malformed-missing-call-tokens": [("get_weather", {"city": "Tokyo"})],
}


def test_fixture(canitoolcall_fixture):
    fixture = canitoolcall_fixture
    prompt = fixture.generation_prompt
    if prompt is None:
        model = family_for(fixture).reference_for(fixture.reference_model)
        prompt = model.default_generation_prompt or ""
    reply = read(
        fixture.raw_output,
        fixture.tools,
        truncated="truncated" in fixture.tags,
        starts_in_reasoning=prompt.rstrip().endswith(("<think>", "<|open|>think<|sep|>")),
    )
    calls = tuple(ParsedToolCall(call.name, json.dumps(call.args)) for call in reply.calls)
    result = ParseResult(reply.text, reply.reasoning, calls)
    if fixture.id in RECOVERED:
        assert called(reply) == RECOVERED[fixture.id]
        with pytest.raises(AssertionError):
            assert_conforms(fixture, result, soft=True)
    else:
        assert_conforms(fixture, result, soft=True)
