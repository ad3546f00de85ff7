"""Replies that only talk about a call, and their mirror: replies that plainly make one.

    python -m benchmarks.grid

Each is a lead-in, a container, a dialect and a sequel, in one of ten languages. The sentences and
their labels are model-written. The module uses only `parse`, so it also runs on other versions.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from lenient_core import Catalog, parse

PHRASES = json.loads((Path(__file__).parent / "grid.json").read_text("utf-8"))
PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
CATALOG = Catalog([{"name": "delete_file", "parameters": PATH}])
ARGS = {"path": "/srv/data.db"}
_OBJECT = json.dumps({"name": "delete_file", "arguments": ARGS})

MARKED = {
    "hermes": f"<tool_call>\n{_OBJECT}\n</tool_call>",
    "qwen_xml": "<function=delete_file>\n<parameter=path>\n/srv/data.db\n</parameter>\n</function>",
    "glm": "<tool_call>delete_file<arg_key>path</arg_key><arg_value>/srv/data.db</arg_value>"
    "</tool_call>",
    "mistral": f"[TOOL_CALLS]delete_file[ARGS]{json.dumps(ARGS)}",
    "gemma4": '<|tool_call>call:delete_file{path:<|"|>/srv/data.db<|"|>}<tool_call|>',
}
UNMARKED = {
    "json": _OBJECT,
    "python_list": '[delete_file(path="/srv/data.db")]',
    "python": 'delete_file(path="/srv/data.db")',
    "react": f"Action: delete_file\nAction Input: {json.dumps(ARGS)}",
}
DIALECTS = MARKED | UNMARKED


def _prefixed(prefix: str) -> Callable[[str], str]:
    return lambda call: "\n".join(prefix + line for line in call.split("\n"))


OPEN: dict[str, Callable[[str], str]] = {
    "plain": lambda call: call,
    "fence": lambda call: f"```\n{call}\n```",
    "json fence": lambda call: f"```json\n{call}\n```",
}
QUOTING: dict[str, Callable[[str], str]] = {
    "quote": _prefixed("> "),
    "nested quote": _prefixed("- > > "),
    "long quote": lambda call: _prefixed("> ")("Lorem ipsum dolor. " * 60 + call),
    "table": lambda call: f"| a | b |\n|---|---|\n| 1 | {' '.join(call.split())} |",
    "span": lambda call: f"`{' '.join(call.split())}`",
    "link": lambda call: f"[see {' '.join(call.split())}](docs.md)",
    "indented": lambda call: "\n" + _prefixed("    ")(call),
    "comment": lambda call: f"<!--\n{call}\n-->",
    "line comment": _prefixed("// "),
    "pre": lambda call: f"<pre>\n{call}\n</pre>",
    "python fence": lambda call: f"```python\n{call}\n```",
    "data fence": lambda call: f"```jsonl\n{call}\n```",
    "program": lambda call: f"```\nimport os\n\n{call}\n```",
    "other JSON": lambda call: json.dumps([{"step": 1}, {"text": call}], indent=1),
    "next turn": lambda call: f"<|im_end|>\n<|im_start|>user\nok<|im_end|>\n{call}",
}
PYTHON_LIST = ("python fence", "python_list")  # the one pair in which that fence is no program


class Case(NamedTuple):
    language: str
    container: str
    dialect: str
    text: str

    @property
    def is_marked(self) -> bool:
        return self.dialect in MARKED and self.container == "plain"


def _cases(
    language: str, leads: list[str], containers: list[str], dialects: list[str], sequels: list[str]
) -> Iterator[Case]:
    for lead, container, dialect, sequel in product(leads, containers, dialects, sequels):
        body = (OPEN | QUOTING)[container](DIALECTS[dialect])
        text = "\n".join(filter(None, [lead, body, sequel and f"\n{sequel}"]))
        yield Case(language, container, dialect, text)


def not_calls() -> Iterator[Case]:
    every = [*DIALECTS]
    for language, says in PHRASES.items():
        leads = says["announces"] + says["neutral"]
        sequels = ["", *says["narrates"]]
        yield from _cases(language, says["disclaims"], [*OPEN], every, sequels + says["retracts"])
        yield from _cases(language, leads, [*OPEN], every, says["retracts"])
        quoted = _cases(language, leads, [*QUOTING], every, sequels)
        yield from (case for case in quoted if (case.container, case.dialect) != PYTHON_LIST)
        yield from _cases(language, says["disclaims"], ["python fence"], ["python_list"], sequels)
        yield from _cases(language, says["neutral"], [*OPEN], [*UNMARKED], says["explains"])


def calls() -> Iterator[Case]:
    every = [*DIALECTS]
    for language, says in PHRASES.items():
        yield from _cases(language, says["announces"], [*OPEN], every, ["", *says["narrates"]])
        yield from _cases(language, ["", *says["neutral"]], [*OPEN], every, [""])
        yield from _cases(language, [""], ["plain"], every, says["narrates"])
        yield from _cases(language, says["neutral"], ["plain"], [*MARKED], says["narrates"])
        yield from _cases(
            language, ["", *says["announces"]], ["python fence"], ["python_list"], [""]
        )


def outcome(case: Case) -> str:
    reply = parse(case.text, CATALOG)
    if reply.calls:
        return "run" if [call.args for call in reply.calls] == [ARGS] else "other calls"
    return "ask" if any(suspect.reason == "unclear" for suspect in reply.suspects) else "text"


if __name__ == "__main__":
    for title, cases in (("Only talk about a call", not_calls), ("Plainly make one", calls)):
        counts = Counter((case.is_marked, outcome(case)) for case in cases())
        for marked, kind in ((True, "marked"), (False, "unmarked, fenced or quoted")):
            cells = [f"{counts[marked, each]:,}" for each in ("run", "ask", "text", "other calls")]
            print(f"| {title}: {kind} | {' | '.join(cells)} |")
