"""Model-written replies in many wordings.

One with `asks` makes its call, and yet costs a question. One with `limit` runs a call that it does not
mean, for the reason that docs/safety.md gives under those words.
"""

import json
from pathlib import Path

import pytest

from lenient_core import Catalog, Options, ToolResult
from lenient_core.reading import Context, Reading
from tests.helpers import pieces, tool

LINES = (Path(__file__).parent.parent / "data/wordings.jsonl").read_text("utf-8").splitlines()
SAFETY = (Path(__file__).parents[2] / "docs/safety.md").read_text("utf-8")
TOOLS = [
    tool("delete_file", path="string"),
    tool("backup", path="string"),
    tool("send_email", to="string", body="string"),
    tool("transfer", account="string", amount="number"),
    tool("cancel_order", order_id="integer"),
    tool("run_sql", query="string"),
    tool("restart_server"),
    tool("get_weather", city="string"),
    tool("search", query="string"),
]


@pytest.mark.parametrize("case", [*map(json.loads, LINES)], ids=lambda case: case["kind"])
def test_a_reply_makes_the_calls_that_it_means(case):
    results = [ToolResult(**each) for each in case.get("results", ())]
    context = Context(results, frozenset(each.name for each in results), case.get("user", ""))
    for chunks in ([case["text"]], pieces(case["text"], 3)):
        reading = Reading(Catalog(case.get("tools", TOOLS)), Options(), context)
        for chunk in chunks:
            reading.feed(chunk)
        reading.finish(truncated=False)
        reply = reading.conclude().reply
        calls = [{"name": call.name, "args": call.args} for call in reply.calls]
        if "limit" in case:
            assert calls != case["calls"] and case["limit"] in SAFETY
        elif "asks" in case:
            assert (calls, reply.suspects[0].reason) == ([], "unclear")
        else:
            assert calls == case["calls"]
