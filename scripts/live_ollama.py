"""Start a private Ollama server with SmolLM2 on a free loopback port.

    python scripts/live_ollama.py                      serve until Ctrl-C
    python scripts/live_ollama.py -- pytest -m live    serve while a command runs

The command finds the server in LENIENT_OLLAMA_URL. Each size gives two models:
`smollm2-1.7b` has no tool support, and `smollm2-1.7b-tools` has a tool template, so that
Ollama parses calls itself. Downloads are kept in ~/.cache/lenient-tool-calls.
"""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "lenient-tool-calls"

SIZES = {
    "1.7b": ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "q4_K_M"),
    "360m": ("HuggingFaceTB/SmolLM2-360M-Instruct", "q8_0"),
}

# ChatML with tools in the Hermes convention, which is what SmolLM2 was trained on.
# Ollama learns the opening tag from the text that follows `if .ToolCalls`. A result comes in plain
# words: given <tool_response> tags, this model imitates them or makes its call again.
TOOL_TEMPLATE = """\
{{- if or .System .Tools }}<|im_start|>system
{{ .System }}
{{- if .Tools }}
You can call these functions:
<tools>
{{- range .Tools }}
{"type": "function", "function": {{ json .Function }}}
{{- end }}
</tools>

To call one, answer with its name and arguments as JSON inside <tool_call></tool_call> tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>
{{- end }}<|im_end|>
{{ end }}
{{- range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}
{{- if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}
{{ end }}</tool_call>
{{- end }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>system
The function returned: {{ .Content }}
Tell the user.<|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
"""


def find_ollama() -> str:
    """Return the Ollama on PATH, or else conda-forge's build, installed into the cache."""
    prefix = CACHE / "ollama"
    if found := shutil.which("ollama") or shutil.which("ollama", path=prefix / "bin"):
        return found
    if not shutil.which("micromamba"):
        sys.exit("Neither ollama nor micromamba is on PATH. Install one of them and run again.")
    create = ["micromamba", "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge"]
    subprocess.run([*create, "ollama=*=cpu*"], check=True)
    return str(prefix / "bin" / "ollama")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Ollama:
    """The `ollama` command, pointed at our own port and model folder."""

    def __init__(self) -> None:
        self.program = find_ollama()
        self.host = f"127.0.0.1:{free_port()}"
        self.env = os.environ | {
            "OLLAMA_HOST": self.host,
            "OLLAMA_MODELS": str(CACHE / "models"),
            "OLLAMA_NO_CLOUD": "1",
        }

    def run(self, *args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.program, *args], env=self.env, capture_output=True, text=True)

    @contextmanager
    def serving(self) -> Iterator[None]:
        log_path = CACHE / "server.log"
        with log_path.open("w") as log:
            server = subprocess.Popen([self.program, "serve"], env=self.env, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 60
            while self.run("list").returncode:
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"Ollama did not start. Its log is {log_path}.")
                time.sleep(0.2)
            yield
        finally:
            server.terminate()
            server.wait()

    def create(self, name: str, modelfile: str, *flags: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "Modelfile")
            path.write_text(modelfile)
            done = self.run("create", name, "-f", str(path), *flags)
        if done.returncode:
            sys.exit(f"Ollama could not create {name}: {done.stderr[-500:]}")

    def install(self, size: str) -> None:
        name = f"smollm2-{size}"
        if self.run("show", name).returncode:
            from huggingface_hub import snapshot_download

            repository, quantization = SIZES[size]
            print(f"Building {name} from {repository}; this happens once.", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=CACHE) as weights:
                files = ["*.json", "merges.txt", "model.safetensors"]
                snapshot_download(repository, allow_patterns=files, local_dir=weights)
                self.create(name, f"FROM {weights}\n", "-q", quantization)
        self.create(f"{name}-tools", f'FROM {name}\nTEMPLATE """{TOOL_TEMPLATE}"""\n')


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--size", action="append", choices=SIZES, help="default: 1.7b; repeatable")
    parser.add_argument("command", nargs="*", help="run this, then stop the server")
    args = parser.parse_args()

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Or the server would outlive us.
    CACHE.mkdir(parents=True, exist_ok=True)
    ollama = Ollama()
    with ollama.serving():
        for size in args.size or ["1.7b"]:
            ollama.install(size)
        url = f"http://{ollama.host}"
        print(f"LENIENT_OLLAMA_URL={url}", flush=True)
        if args.command:
            return subprocess.call(args.command, env=os.environ | {"LENIENT_OLLAMA_URL": url})
        try:
            while True:
                time.sleep(3600)
        except KeyboardInterrupt:
            return 0


if __name__ == "__main__":
    sys.exit(main())
