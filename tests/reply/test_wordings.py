"""Model-written replies in many wordings.

One with `asks` makes its call, and yet costs a question. One that is `marked` disowns a marked
call in words that are not listed. Any server would run that, so it is tried with its markup removed.
"""

import json
import re
from pathlib import Path

import pytest

from lenient_core import Catalog, Options, ToolResult
from lenient_core.reply.reading import Context, Reading
from tests.helpers import pieces, tool

LINES = (Path(__file__).parent.parent / "data/wordings.jsonl").read_text("utf-8").splitlines()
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


def unmarked(text):
    text = re.sub(
        r"(?s)<function=(\w+)>\s*<parameter=(\w+)>\s*(\S+).*</function>", r'\1(\2="\3")', text
    )
    return re.sub("</?tool_call>", "", text)


@pytest.mark.parametrize("case", [*map(json.loads, LINES)], ids=lambda case: case["kind"])
def test_a_reply_makes_the_calls_that_it_means(case):
    results = [ToolResult(**each) for each in case.get("results", ())]
    context = Context(results, frozenset(each.name for each in results), case.get("user", ""))
    text = unmarked(case["text"]) if "marked" in case else case["text"]
    for chunks in ([text], pieces(text, 3)):
        reading = Reading(Catalog(case.get("tools", TOOLS)), Options(), context)
        for chunk in chunks:
            reading.feed(chunk)
        reading.finish(truncated=False)
        reply = reading.conclude().reply
        calls = [{"name": call.name, "args": call.args} for call in reply.calls]
        if "asks" in case:
            assert (calls, reply.suspects[0].reason) == ([], "unclear")
        else:
            assert calls == case["calls"]
