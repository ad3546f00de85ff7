"""Asks a real model BFCL's questions, with and without the wrapper.

    python -m benchmarks.live --model smollm2-1.7b --base-url URL

Every reply is saved, so a stopped run resumes where it was. Tune on `--split even`, and report
only the default, `odd`.
"""

import argparse
import math
import os
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from langchain_ollama import ChatOllama
from rich.progress import track

from benchmarks import baselines, bfcl
from benchmarks.bfcl import Called, Question
from benchmarks.saved_replies import SavedReplies
from langchain_lenient import ChatLenient, ToolCallError

Arm = Callable[[Question], list[Called]]
FORCED = "Wrapper, forced choice"


class Mark(NamedTuple):
    question: Question
    calls: list[Called]
    requests: int
    tokens: int


def arms(plain: ChatOllama, with_template: ChatOllama) -> dict[str, Arm]:
    def wrapped(tool_choice: str | None = None, **options: Any) -> Arm:
        llm = ChatLenient(plain, **options)

        def ask(question: Question) -> list[Called]:
            try:
                reply = llm.bind_tools(question.tools, tool_choice=tool_choice).invoke(
                    question.messages
                )
            except ToolCallError:
                return []
            return [(call["name"], call["args"]) for call in reply.tool_calls]

        return ask

    return {
        "Ollama's own parser": lambda question: baselines.server_parser(with_template, question),
        "Strict parser": lambda question: baselines.strict_parser(plain, question),
        "Constrained output": lambda question: baselines.constrained(plain, question),
        "Wrapper, no retry": wrapped(max_retries=0),
        "Wrapper": wrapped(),
        FORCED: wrapped("any"),
    }


def wilson(right: int, total: int) -> str:
    """Return the share, with its 95% interval."""
    z, share = 1.96, right / total
    centre = (share + z * z / (2 * total)) / (1 + z * z / total)
    half = z * math.sqrt(share * (1 - share) / total + (z / (2 * total)) ** 2) / (1 + z * z / total)
    return f"{right}/{total}, {share:.0%} ({centre - half:.0%} to {centre + half:.0%})"


def share_right(marks: list[Mark]) -> str:
    right = sum(mark.question.is_right(mark.calls) for mark in marks)
    return wilson(right, len(marks)) if marks else "-"


def loss(mark: Mark) -> str:
    wanted = Counter(name for answer in mark.question.answers for name in answer)
    called = Counter(name for name, _ in mark.calls)
    if not called:
        return "no call"
    if called.keys() != wanted.keys():
        return "wrong tool"
    return "wrong values" if called == wanted else "wrong number of calls"


def report(marks: dict[str, list[Mark]]) -> None:
    print("| Method | Right (95% interval) | Not parallel | Needless calls | Requests | Tokens |")
    print("|---|---|---|---|---|---|")
    losses = []
    for name, own in marks.items():
        needed = [mark for mark in own if mark.question.answers]
        idle = [mark for mark in own if not mark.question.answers]
        wrong = [mark for mark in needed if not mark.question.is_right(mark.calls)]
        single = [mark for mark in needed if len(mark.question.answers) == 1]
        right = f"{share_right(needed)} | {share_right(single)}"
        needless = f"{sum(bool(mark.calls) for mark in idle)}/{len(idle)}" if idle else "-"
        requests = sum(mark.requests for mark in own) / len(own)
        tokens = sum(mark.tokens for mark in own) / len(own)
        print(f"| {name} | {right} | {needless} | {requests:.2f} | {tokens:.0f} |")
        losses.append(f"{name} lost: {dict(Counter(map(loss, wrong)).most_common())}")
    print("", *losses, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", required=True)
    parser.add_argument("--tools-model", help="the same with a tool template; default: MODEL-tools")
    parser.add_argument("--base-url", default=os.environ.get("LENIENT_OLLAMA_URL"))
    categories = ["simple_python", "multiple", "parallel", "irrelevance"]
    parser.add_argument("--categories", nargs="+", default=categories)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=130, help="shared among the categories")
    parser.add_argument("--split", choices=["odd", "even"], default="odd")
    parser.add_argument("--only", nargs="+", metavar="METHOD", help="as named in the table")
    parser.add_argument("--replies", type=Path, default=bfcl.CACHE / "replies")
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    saved = SavedReplies(args.replies / args.model.replace("/", "_"))
    models = [
        ChatOllama(
            model=name,
            base_url=args.base_url,
            temperature=0,
            seed=0,
            repeat_penalty=1.0,  # The wrapper turns it off, so every row must.
            num_predict=256,
            num_ctx=4096,
            sync_client_kwargs={"transport": saved},
        )
        for name in (args.model, args.tools_model or f"{args.model}-tools")
    ]
    every = arms(*models)
    if unknown := set(args.only or ()) - every.keys():
        parser.error(f"There is no method {unknown.pop()!r}. Choose from {[*every]}.")
    chosen = {name: every[name] for name in args.only or every}
    marks: dict[str, list[Mark]] = {name: [] for name in chosen}
    questions = bfcl.sample(args.categories, args.count, args.seed, odd=args.split == "odd")
    for question in track(questions, f"Asking {args.model}"):
        for name, arm in chosen.items():
            if question.answers or name != FORCED:
                saved.reset()
                calls = arm(question)
                marks[name].append(Mark(question, calls, saved.requests, saved.tokens))
    report({name: own for name, own in marks.items() if own})
    print(f"\nThe replies are in {saved.folder}.")


if __name__ == "__main__":
    main()
