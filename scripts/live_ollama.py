"""Start a private Ollama server with SmolLM2 on a free loopback port.

    python scripts/live_ollama.py                           serve until Ctrl-C
    python scripts/live_ollama.py -- pytest -n 0 -m live    serve while a command runs

The command finds the server in LENIENT_OLLAMA_URL, and a second one, whose default context is only
1,024 tokens, in LENIENT_SMALL_OLLAMA_URL. Each size gives two models:
`smollm2-1.7b` has no tool support, and `smollm2-1.7b-tools` has a tool template, so that
Ollama parses calls itself. Downloads are kept in ~/.cache/lenient-tool-calls.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from serving import CACHE, clean_up_when_terminated, find_program, free_port, run_or_wait, running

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
The function returned: {{ .Content }}<|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
"""


class Ollama:
    """The `ollama` command, pointed at our own port and model folder."""

    def __init__(self, **settings: str) -> None:
        self.program = find_program("ollama", "ollama=*=cpu*")
        self.host = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.host}"
        self.env = os.environ | {
            "OLLAMA_HOST": self.host,
            "OLLAMA_MODELS": str(CACHE / "models"),
            "OLLAMA_NO_CLOUD": "1",
            **settings,
        }

    def serving(self, log: str) -> AbstractContextManager[object]:
        return running([self.program, "serve"], self.url, CACHE / log, self.env)

    def run(self, *args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.program, *args], env=self.env, capture_output=True, text=True)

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

    clean_up_when_terminated()
    CACHE.mkdir(parents=True, exist_ok=True)
    ollama, small = Ollama(), Ollama(OLLAMA_CONTEXT_LENGTH="1024")
    with ollama.serving("ollama.log"), small.serving("small-ollama.log"):
        for size in args.size or ["1.7b"]:
            ollama.install(size)
        urls = {"LENIENT_OLLAMA_URL": ollama.url, "LENIENT_SMALL_OLLAMA_URL": small.url}
        return run_or_wait(args.command, urls)


if __name__ == "__main__":
    sys.exit(main())
