"""Questions from the Berkeley Function Calling Leaderboard (Apache-2.0), and their marking."""

import json
import os
import re
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "lenient-tool-calls"
RELEASE = "2026.3.23"
JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array"}

Called = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Question:
    id: str
    tools: list[dict[str, Any]]
    answers: list[dict[str, Any]]  # one {tool: {key: allowed values}} for each call wanted

    def is_right(self, calls: list[Called]) -> bool:
        return _pair_up(calls, self.answers)


def load(category: str) -> list[Question]:
    questions = rows(f"BFCL_v4_{category}.json")
    marks = rows(f"possible_answer/BFCL_v4_{category}.json")
    if not questions:
        sys.exit(f"BFCL has no category named {category!r}.")
    answers = {row["id"]: row["ground_truth"] for row in marks}
    return [
        Question(
            row["id"],
            [tool(function) for function in row["function"]],
            answers.get(row["id"], []),
        )
        for row in questions
    ]


def wheel() -> Path:
    path = CACHE / f"bfcl_eval-{RELEASE}-py3-none-any.whl"
    if not path.exists():  # Only the data is wanted; the package's dependencies are huge.
        download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", str(CACHE)]
        subprocess.run([*download, f"bfcl-eval=={RELEASE}"], check=True)
    return path


def rows(name: str) -> list[Any]:
    path = zipfile.Path(wheel(), f"bfcl_eval/data/{name}")
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def tool(function: dict[str, Any]) -> dict[str, Any]:
    parameters = _json_schema(function["parameters"])
    return {"type": "function", "function": function | {"parameters": parameters}}


def _json_schema(node: dict[str, Any]) -> dict[str, Any]:
    node = dict(node)
    if node.get("type") == "any":
        del node["type"]
    elif "type" in node:
        node["type"] = JSON_TYPES.get(node["type"], node["type"])
    if "properties" in node:
        node["properties"] = {key: _json_schema(sub) for key, sub in node["properties"].items()}
    if "items" in node:
        node["items"] = _json_schema(node["items"])
    return node


def _pair_up(calls: list[Called], answers: list[dict[str, Any]]) -> bool:
    """Whether each call meets an answer of its own, in any order."""
    if not calls or len(calls) != len(answers):
        return len(calls) == len(answers)
    (name, args), *others = calls
    return any(
        name in answer
        and _object_matches(args, answer[name])
        and _pair_up(others, answers[:index] + answers[index + 1 :])
        for index, answer in enumerate(answers)
    )


def _object_matches(given: dict[str, Any], allowed: dict[str, Any]) -> bool:
    options = {key: each if isinstance(each, list) else [each] for key, each in allowed.items()}
    return given.keys() <= options.keys() and all(
        any(_matches(given[key], value) for value in values) if key in given else "" in values
        for key, values in options.items()
    )


def _matches(given: Any, wanted: Any) -> bool:
    """Compare as BFCL does: types count, while case, spaces and some punctuation do not."""
    match given, wanted:
        case dict(), dict():
            return _object_matches(given, wanted)
        case list(), list():
            return len(given) == len(wanted) and all(map(_matches, given, wanted))
        case str(), str():
            return _plain(given) == _plain(wanted)
    return isinstance(given, bool) == isinstance(wanted, bool) and bool(given == wanted)


def _plain(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')
