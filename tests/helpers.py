import json
import os
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import settings
from packaging.version import Version

from lenient_core import Catalog, StreamParser, Text, Wording, parse

THOROUGH = bool(os.environ.get("LENIENT_THOROUGH"))  # Draw more random examples, and soak longer.
DIRECTIVE = Wording().no_inventing


def cases(*names):
    files = (Path(__file__).parent / "data" / f"{name}.jsonl" for name in names)
    return [json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()]


CASES = cases("reported")
ALL_CASES = CASES + cases("doubtful", "families", "traffic", "arguments")
# Too near the line to guess at: these must be rejected, so that the model is asked again.
ASKED_AGAIN = {"glm-key-glued-to-name", "value-in-description-slot"}


def examples(count):
    """Hypothesis settings: `count` examples in a thorough run, and else a fifth of them."""
    return settings(max_examples=count if THOROUGH else max(count // 5, 2))


def tool(name, required=None, description="", /, **fields):
    """An OpenAI-format tool. A field is a type's name or a schema; all are required by default."""
    properties = {k: {"type": v} if isinstance(v, str) else v for k, v in fields.items()}
    parameters = {
        "type": "object",
        "properties": properties,
        "required": list(fields) if required is None else required,
    }
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def sentinel(name, /, **arguments):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


def pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def streamed(chunks, catalog, truncated=False, **settings):
    parser = StreamParser(catalog, **settings)
    events = [event for chunk in chunks for event in parser.feed(chunk)]
    events += parser.finish(truncated=truncated)
    assert "".join(event.text for event in events if isinstance(event, Text)) == parser.reply.text
    return parser.reply


def read(text, tools, truncated=False, **settings):
    """Parse `text` whole and at several chunk sizes, which must all agree."""
    catalog = tools if isinstance(tools, Catalog) else Catalog(tools)
    reply = parse(text, catalog, truncated=truncated, **settings)
    for size in (1, 2, 4, 17):
        assert streamed(pieces(text, size), catalog, truncated, **settings) == reply, size
    return reply


def called(reply):
    return [(call.name, call.args) for call in reply.calls]


def reasons(reply):
    return [rejection.reason for rejection in reply.rejected]


def same_json(one, other):
    """Equality that tells 1 from true, from 1.0 and from "1"."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def asks(rejected, suspects):
    """Whether the model would be asked again. `suspects` holds their reasons."""
    return bool(rejected) or "unclear" in suspects


def reply_asks(reply):
    return asks(reply.rejected, [suspect.reason for suspect in reply.suspects])


def report_asks(report):
    return asks(report["rejected"], [suspect["reason"] for suspect in report["suspects"]])


def assert_case_holds(case, calls, text, asked=False):
    """A call that is asked about stays in the text, but an invented result never does."""
    expect = case["expect"]
    wanted, hidden = expect["calls"], expect.get("hides", [])
    if case["id"] in ASKED_AGAIN:
        wanted = []
    elif expect.get("or_asks") and not calls:
        assert asked
        wanted, hidden = [], hidden if case["kind"] == "fabricated" else []
    assert same_json([{"name": name, "args": args} for name, args in calls], wanted)
    assert [part for part in expect.get("keeps", []) if part not in text] == []
    assert [part for part in hidden if part in text] == []


def needs(package, least, why):
    """Skip a comparison with the bare framework where an older one behaves otherwise."""
    return pytest.mark.skipif(Version(version(package)) < Version(least), reason=why)
