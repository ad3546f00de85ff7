"""Record the replies that the demo and the notebooks replay, and save what they print.

python scripts/live_ollama.py -- python scripts/record.py
"""

import io
import os
import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from rich.console import Console

from lenient_cli import demo, recorded

ROOT = Path(__file__).parents[1]

os.environ[recorded.RECORD_FROM] = os.environ["LENIENT_OLLAMA_URL"]
recorded.PATH.write_text("{}")

console = Console(record=True, width=110, file=io.StringIO())
demo.run(None, None, "", console)
picture = console.export_svg(title="lenient demo")
(ROOT / "docs/demo.svg").write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.S), "utf-8")

for path in sorted(ROOT.glob("notebooks/*.ipynb")):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=600, record_timing=False).execute()
    nbformat.write(notebook, path)
