"""Makes trials of the user's own tools and questions. None is a task, so no tool is ever run."""

import re
import textwrap
from typing import Any

from lenient_cli import UserError
from lenient_cli.doctor.trials import Trial
from lenient_cli.files import as_json, read_text
from lenient_core import Catalog

_FIELDS = {"question", "tool", "args"}
_JSON = re.compile(r"""\s*(?:\{|\[\s*[{"'\]/])""")  # not "[urgent] Ship it."


def one_for_each_tool(catalog: Catalog) -> list[Trial]:
    return [
        Trial(name, f"Call {name} once, with example values of your own.", [(name, {})])
        for name in catalog
    ]


def from_file(path: str, catalog: Catalog) -> list[Trial]:
    """Read a question on each line; or JSON, which can also say what each question should call."""
    text = read_text(path)
    if _JSON.match(text):
        listed = as_json(text, path)
    else:
        listed = [line.strip() for line in text.splitlines() if line.strip()]
    if not listed:
        raise UserError(f"{path} lists no questions.")
    entries = enumerate(listed if isinstance(listed, list) else [listed], start=1)
    return [_trial(entry, catalog, f"{path}: question {number}") for number, entry in entries]


def _trial(entry: Any, catalog: Catalog, place: str) -> Trial:
    entry = entry if isinstance(entry, dict) else {"question": entry}
    question, tool, args = entry.get("question"), entry.get("tool"), entry.get("args", {})
    if not isinstance(question, str) or not question.strip():
        raise UserError(f'{place} has no text under "question".')
    if unknown := sorted(entry.keys() - _FIELDS):
        raise UserError(
            f'{place} has {unknown[0]!r}; the fields are "question", "tool" and "args".'
        )
    if tool is not None and not (isinstance(tool, str) and tool in catalog):
        raise UserError(f"{place} expects {tool!r}, which is not among the tools.")
    if not isinstance(args, dict) or (args and not tool):
        raise UserError(f'{place}: "args" must be an object, and needs "tool".')
    calls = None if "tool" not in entry else [(tool, args)] if tool else []
    return Trial(textwrap.shorten(question, 40, placeholder="..."), question, calls)
