"""Rewrite the generated parts of docs/formats.md from the dialect table."""

import re
from collections.abc import Iterable
from pathlib import Path

from lenient_core.syntax.formats.table import DIALECTS
from lenient_core.syntax.tokens import ENDINGS, REASONING, RESULTS

PAGE = Path(__file__).parents[1] / "docs/formats.md"


def code(text: str) -> str:
    text = text.replace("\n", "\\n").replace("|", "\\|")
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def listed(markers: Iterable[str]) -> str:
    return ", ".join(code(marker) for marker in markers if " " not in marker)


def regenerated(page: str) -> str:
    parts = {
        "dialects": [
            "| Dialect | Marking | Example |",
            "|---|---|---|",
            *(
                f"| `{d.name}` | {d.marking.name.lower()} | {code(d.example)} |"
                for d in DIALECTS
                if d.example
            ),
        ],
        "markers": [
            "| Kind | Opened by |",
            "|---|---|",
            f"| Reasoning | {listed(REASONING)}, harmony's `analysis` channel |",
            f"| A fabricated result | {listed(RESULTS)}, `Observation:` after a call |",
            f"| The end of the reply | {listed(ENDINGS)} |",
        ],
    }
    for name, lines in parts.items():
        before, _, after = re.split(f"(<!-- {name} -->.*<!-- /{name} -->)", page, flags=re.DOTALL)
        page = "\n".join([f"{before}<!-- {name} -->", *lines, f"<!-- /{name} -->{after}"])
    return page


if __name__ == "__main__":
    PAGE.write_text(regenerated(PAGE.read_text("utf-8")), "utf-8")
