"""Record the replies that the demo and the notebooks replay, and save what they print.

    python scripts/live_ollama.py -- python -m scripts.record --llama-cpp URL

URL is a llama.cpp server with Granite 3.3 2B Instruct. A request that has not changed since the
last recording keeps its reply.
"""

import argparse
import hashlib
import io
import json
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import nbformat
from nbclient import NotebookClient
from rich.console import Console

from lenient_cli import demo, recorded
from lenient_cli.recorded import Json

ROOT = Path(__file__).parents[1]
# Of a page, only what a probe reads is kept: the rest holds paths, licences and chat templates.
KEPT = {
    *("error", "capabilities", "details", "family", "model_info", "general.parameter_count"),
    *("models", "name", "context_length", "data", "id", "owned_by", "meta", "n_params", "n_ctx"),
    *("default_generation_settings", "chat_template_caps"),
    *("supports_tools", "supports_tool_calls", "supports_system_role"),
}
TIMES = re.compile(r"created|duration|timings|fingerprint|^id$")


class Recorder:
    """Takes the place of `recorded.look_up`. Several processes add to one file, in turn."""

    def __init__(self, new: str, ollama: str, llama_cpp: str) -> None:
        self.new, self.ollama, self.llama_cpp = Path(new), ollama, llama_cpp
        self.old = json.loads(recorded.PATH.read_text("utf-8"))
        recorded.look_up = self

    def __call__(self, path: str, body: Json) -> Json:
        if path == "/apply-template":  # Its answers are the text of the model's chat template.
            return {"status": 404, "reply": {}}
        key, saved = recorded.key_of(path, body), json.loads(self.new.read_text("utf-8"))
        body = body | {"stream": False} if "messages" in body else body
        digest = digest_of(body)
        if key in saved and saved[key]["request"] != digest:
            raise ValueError(f"Two requests would share one reply; ask another question: {key}")
        if key not in saved:
            same = self.old.get(key, {}).get("request") == digest
            saved[key] = self.old[key] if same else {"request": digest, **self.ask(path, body)}
            self.new.write_text(json.dumps(saved, indent=1) + "\n", "utf-8")
        return saved[key]

    def ask(self, path: str, body: Json) -> Json:
        url = (self.ollama if path.startswith("/api") else self.llama_cpp) + path
        live = httpx.request("POST" if body else "GET", url, json=body or None, timeout=3600)
        page = json.loads(re.sub(r"[\w.]+/library/", "", live.text))  # a model's full address
        reply = {key: value for key, value in page.items() if not TIMES.search(key)}
        return {"status": live.status_code, "reply": reply if "messages" in body else kept(page)}


def digest_of(body: Json) -> str:
    """Sum up what the model is given. Every example asks at temperature 0."""
    given = [body.get(key) or None for key in ("tools", "format", "response_format")]
    given += [{k: v for k, v in message.items() if v} for message in body.get("messages", ())]
    without_ids = re.sub(r"lenient_[0-9a-f]{24}", "", json.dumps(given, sort_keys=True))
    return hashlib.sha256(without_ids.encode()).hexdigest()[:12]


def kept(page: object) -> object:
    if isinstance(page, dict):
        return {key: kept(value) for key, value in page.items() if key in KEPT}
    return [*map(kept, page)] if isinstance(page, list) else page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", required=True, metavar="URL")
    servers = os.environ["LENIENT_OLLAMA_URL"], parser.parse_args().llama_cpp.removesuffix("/v1")
    with TemporaryDirectory() as folder:
        new = Path(folder, "recorded.json")
        new.write_text("{}")
        settings = (str(new), *servers)
        Recorder(*settings)
        draw_demo()
        for path in sorted(ROOT.glob("notebooks/*.ipynb")):
            run_notebook(path, f"from scripts.record import Recorder; Recorder{settings!r}")
        recorded.PATH.write_bytes(new.read_bytes())


def draw_demo() -> None:
    console = Console(record=True, width=120, file=io.StringIO())
    demo.replay(console)
    picture = console.export_svg(title="lenient demo")
    without_fonts = re.sub(r"@font-face \{.*?\}", "", picture, flags=re.S)
    (ROOT / "docs/demo.svg").write_text(without_fonts, "utf-8")


def run_notebook(path: Path, first: str) -> None:
    notebook = nbformat.read(path, as_version=4)
    start = [f"--IPKernelApp.exec_lines={first}"]
    client = NotebookClient(notebook, timeout=3600, record_timing=False, extra_arguments=start)
    nbformat.write(client.execute(cwd=ROOT), path)


if __name__ == "__main__":
    main()
