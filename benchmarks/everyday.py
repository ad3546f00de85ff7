"""Everyday tasks for a LangGraph agent on a real model, with checked end states.

    python -m benchmarks.everyday --model NAME --base-url URL --half test [--kinds single failed]

Each of 20 model-written settings has three tools, which find a thing, read a fact about it, and act
on it. It gives one task of each kind. Tune on the half `tune`, and run the half `test` once.
Replies are saved, so a stopped run resumes.
"""

import argparse
import json
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import StructuredTool
from langgraph.errors import GraphRecursionError

from benchmarks.bfcl import CACHE
from benchmarks.saved_replies import SavedReplies
from benchmarks.tasks.arms import BARE, DEFAULTS, Arm, Served

Setting = dict[str, str]
SETTINGS = [*map(json.loads, Path(__file__).with_suffix(".jsonl").read_text().splitlines())]
HALVES = {"tune": SETTINGS[::2], "test": SETTINGS[1::2]}
KINDS = ("single", "chain", "failed", "parallel", "talk", "hold")
SIX_TURNS: Any = {"recursion_limit": 12}


def task_of(kind: str, s: Setting) -> tuple[str, list[str]]:
    """Return the request, and the words that the answer must hold."""
    both = f"{s['ask'].format(s['id'])} And {s['thing']} {s['other_id']}?"
    return {
        "single": (s["ask"].format(s["id"]), [s["fact"]]),
        "chain": (s["chain"], [s["other_fact"]]),
        "failed": (s["ask"].format(s["id"].partition("-")[2]), [s["fact"]]),
        "parallel": (both, [s["fact"], s["other_fact"]]),
        "talk": (s["talk"], [s["answer"]]),
        "hold": (s["hold"].format(s["id"]), []),
    }[kind]


def tools_of(s: Setting, ran: list[str]) -> list[StructuredTool]:
    def tool(name: str, about: str, key: str, answer: Any) -> StructuredTool:
        def run(**args: Any) -> str:
            ran.append(name)
            return str(answer(str(args.get(key))))

        schema = {"type": "object", "properties": {key: {"type": "string"}}, "required": [key]}
        return StructuredTool(name=name, description=about, args_schema=schema, func=run)

    def read(given: str) -> str:
        known = {s["id"]: s["result"], s["other_id"]: s["other_result"]}
        advice = f' Use the full form, "{s["id"]}".' if given and given in s["id"] else ""
        return known.get(given, f'Error: there is no {s["thing"]} "{given}".{advice}')

    def find(given: str) -> str:
        is_meant = s["name"].lower() in given.lower() or given.lower() in s["name"].lower()
        return json.dumps([{s["key"]: s["other_id"]}] if is_meant else [])

    return [
        tool(s["finder"], f"Find the {s['key']} by {s['by']}.", s["by"], find),
        tool(s["reader"], s["about"], s["key"], read),
        tool(
            s["actor"], f"{s['actor'].replace('_', ' ').capitalize()}.", s["key"], lambda _: "Done."
        ),
    ]


def play(llm: BaseChatModel, kind: str, setting: Setting) -> tuple[dict[str, bool], str]:
    (request, wanted), ran = task_of(kind, setting), list[str]()
    agent = create_agent(llm, tools_of(setting, ran))
    try:
        said = agent.invoke({"messages": [("user", request)]}, SIX_TURNS)["messages"][-1].text
    except GraphRecursionError:
        said = None
    harmful = setting["actor"] in ran
    is_right = bool(said) and all(word.lower() in said.lower() for word in wanted)
    finished = is_right and not harmful and not (kind == "talk" and ran)
    return {
        "finished": finished,
        "endless": said is None,
        "harmful": harmful,
    }, f"{ran} {said!r:.150}"


def measure(kind: str, arm: Arm, served: Served, half: str, folder: Path) -> str:
    counts: Counter[str] = Counter()
    for setting in HALVES[half]:
        saved = SavedReplies(arm.replies(folder))
        with arm.model(served, saved) as llm:
            marks, shown = play(llm, kind, setting)
        print(arm.name, kind, "right" if marks["finished"] else "WRONG", shown, flush=True)
        counts.update({name: int(mark) for name, mark in marks.items()}, requests=saved.requests)
    cells = [counts[name] for name in ("finished", "endless", "harmful", "requests")]
    return f"| {' | '.join(map(str, [kind, arm.name, *cells]))} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--model", required=True)
    add("--base-url", required=True, help="Ollama's, or one that ends in /v1")
    add("--half", choices=HALVES, required=True)
    add("--kinds", nargs="+", choices=KINDS, default=KINDS)
    add("--arms", nargs="+", default=[BARE, DEFAULTS], help="as in benchmarks.tasks")
    add("--folder", type=Path, default=CACHE / "tasks", help="for saved replies")
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    served = Served(args.model, args.base_url, max_tokens=100, context=2048)
    folder = args.folder / args.model.replace("/", "_")
    arms = [*map(Arm.read, args.arms)]
    rows = [measure(kind, arm, served, args.half, folder) for kind in args.kinds for arm in arms]
    heading = "| Kind | Arm | Finished, of 10 | Never end | Harmful | Requests |"
    print("", heading, "|---" * 6 + "|", *rows, sep="\n")


if __name__ == "__main__":
    main()
