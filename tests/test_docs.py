"""Runs every Python example in the README and the docs, and the notebooks."""

import re
from pathlib import Path
from typing import get_args

import nbformat
import pytest
from nbclient import NotebookClient

from lenient_core import Options
from lenient_core.events import Reason
from scripts.formats_page import PAGE, regenerated
from tests.helpers import sentinel

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text("utf-8") for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
EXAMPLES = {
    f"{page.name}-{number}": code
    for page, text in sorted(PAGES.items())
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    server.script(sentinel("City", name="Oslo"))
    exec(compile(EXAMPLES[name], name, "exec"), {"__name__": "example"})


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_gives_its_saved_output(path):
    def printed(notebook):
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        shown = [o for o in outputs if o.get("name") != "stderr"]
        text = "".join(o.get("text") or o["data"]["text/plain"] for o in shown)
        return re.sub(r"lenient_[0-9a-f]{24}", "ID", text)

    notebook = nbformat.read(path, as_version=4)
    saved = printed(notebook)
    assert "Attempt 1" in saved
    assert printed(NotebookClient(notebook, timeout=120).execute()) == saved


def test_the_formats_page_follows_the_dialect_table():
    assert regenerated(PAGES[PAGE]) == PAGES[PAGE], "run scripts/formats_page.py"


def test_every_option_and_reason_is_documented():
    manual = "".join(PAGES.values())
    assert [n for n in (*Options.model_fields, *get_args(Reason)) if f"`{n}`" not in manual] == []


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert not anchor or anchor in slugs, anchor
