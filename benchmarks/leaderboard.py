"""Replies that open models gave to BFCL's questions, read with no hint of the model's format.

    git clone https://github.com/HuanzhiMao/BFCL-Result
    python -m benchmarks.leaderboard BFCL-Result/2024-08-11

The baseline is the leaderboard's own score, for which each model has a decoder of its own.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import bfcl
from lenient_core import Catalog, parse

# The models with open weights whose replies were kept as text.
MODELS = """
    Nexusflow-Raven-v2 NousResearch_Hermes-2-Pro-Llama-3-70B NousResearch_Hermes-2-Pro-Llama-3-8B
    NousResearch_Hermes-2-Pro-Mistral-7B NousResearch_Hermes-2-Theta-Llama-3-70B
    NousResearch_Hermes-2-Theta-Llama-3-8B Salesforce_xLAM-1b-fc-r Salesforce_xLAM-7b-fc-r
    THUDM_glm-4-9b-chat command-r-plus databricks-dbrx-instruct
    deepseek-ai_deepseek-coder-6.7b-instruct google_gemma-7b-it gorilla-openfunctions-v2
    ibm-granite_granite-20b-functioncalling meta-llama_Meta-Llama-3-70B-Instruct
    meta-llama_Meta-Llama-3-8B-Instruct mistral-large-2407 mistral-tiny-2312
    nvidia_nemotron-4-340b-instruct open-mistral-nemo-2407 open-mixtral-8x22b open-mixtral-8x7b
    snowflake_arctic
"""
CATEGORIES = {  # as the results name them, and as the questions do
    "simple": "simple_python",
    "multiple_function": "multiple",
    "parallel_function": "parallel",
    "parallel_multiple_function": "parallel_multiple",
}


class Recorded(NamedTuple):
    model: str
    question: bfcl.Question
    text: str
    decoded: bool  # the leaderboard marked it right


def recorded(folder: Path) -> Iterator[Recorded]:
    for category, source in CATEGORIES.items():
        questions = bfcl.load(source)
        for model in MODELS.split():
            (results,) = (folder / "result" / model).glob(f"*_test_{category}_result.json")
            _, *faults = _rows(folder / "score" / model / f"{category}_score.json")
            wrong = {fault["id"] for fault in faults}
            for number, (question, row) in enumerate(zip(questions, _rows(results), strict=True)):
                yield Recorded(model, question, str(row["result"]), number + 1 not in wrong)


def outcome(reply: Recorded) -> str:
    read = parse(reply.text, Catalog(reply.question.tools))
    unclear = any(suspect.reason == "unclear" for suspect in read.suspects)
    if read.rejected or (unclear and not read.calls):
        return "asked again"
    if not read.calls:
        return "left as text"
    calls = [(call.name, call.args) for call in read.calls]
    return "right" if reply.question.is_right(calls) else "other calls"


def _rows(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def main(folder: Path) -> None:
    counts = Counter((reply.decoded, outcome(reply)) for reply in recorded(folder))
    columns = ("right", "asked again", "left as text", "other calls")
    print("| BFCL's decoder | Replies |", " | ".join(map(str.capitalize, columns)), "|")
    for decoded, title in ((True, "Right"), (False, "Wrong")):
        cells = [counts[decoded, column] for column in columns]
        print(f"| {title} |", " | ".join(f"{cell:,}" for cell in (sum(cells), *cells)), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
