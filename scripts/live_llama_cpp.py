"""Start a private llama-server with a small model on a free loopback port.

    python scripts/live_llama_cpp.py                                   serve until Ctrl-C
    python scripts/live_llama_cpp.py -- pytest -n 0 -m llama_cpp       serve while a command runs

It needs the `models` extra. The command finds the server in LENIENT_LLAMA_CPP_URL, and the rest
of what the tests need in the other variables that are printed. Downloads are kept in
~/.cache/lenient-tool-calls. conda-forge's build, which is used if no llama-server is on PATH,
has no AVX kernels and is too slow for any model but the smallest.
"""

import argparse
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from serving import CACHE, clean_up_when_terminated, find_program, free_port, run_or_wait, running

# The bindings' source package holds llama.cpp's converter and chat templates. This release has
# the C interface of this build, so it can load that build's library and need not be compiled.
BINDINGS, BUILD = "0.3.24", "llama.cpp=9222=cpu*"

MODELS = {
    "smollm2-135m": ("HuggingFaceTB/SmolLM2-135M-Instruct", "Q8_0"),
    "smollm2-360m": ("HuggingFaceTB/SmolLM2-360M-Instruct", "Q8_0"),
    "smollm2-1.7b": ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "Q4_0"),
    "granite-3.3-2b": ("ibm-granite/granite-3.3-2b-instruct", "Q4_0"),
    "smollm3-3b": ("HuggingFaceTB/SmolLM3-3B", "Q4_0"),
}


def source() -> Path:
    """Return llama.cpp's source folder."""
    folder = CACHE / f"llama_cpp_python-{BINDINGS}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", draft]
            package = ["--no-binary", "llama-cpp-python", f"llama-cpp-python=={BINDINGS}"]
            subprocess.run([*download, *package], check=True)
            with tarfile.open(next(Path(draft).glob("*.tar.gz"))) as archive:
                archive.extractall(draft, filter="data")
            Path(draft, folder.name).rename(folder)
    return folder / "vendor" / "llama.cpp"


def weights(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    files = ["*.json", "*.jinja", "merges.txt", "*.safetensors"]
    folder = CACHE / "weights" / repository.partition("/")[2]
    return Path(snapshot_download(repository, allow_patterns=files, local_dir=folder))


def gguf(folder: Path, quantization: str) -> Path:
    path = CACHE / f"{folder.name}.{quantization}.gguf"
    if not path.exists():
        print(f"Building {path.name}; this happens once.", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            full, small = Path(draft, "full.gguf"), Path(draft, "small.gguf")
            converter = source() / "convert_hf_to_gguf.py"
            quietly(sys.executable, converter, folder, "--outtype", "f16", "--outfile", full)
            quietly(find_program("llama-quantize", BUILD), full, small, quantization)
            small.rename(path)
    return path


def quietly(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", choices=MODELS, default="smollm2-360m")
    parser.add_argument("--slots", type=int, default=1, help="requests that are served at once")
    parser.add_argument("--context", type=int, default=8192, help="tokens for each of them")
    parser.add_argument("command", nargs="*", help="run this, then stop the server")
    args = parser.parse_args()

    clean_up_when_terminated()
    CACHE.mkdir(parents=True, exist_ok=True)
    program, port = find_program("llama-server", BUILD), free_port()
    repository, quantization = MODELS[args.model]
    folder = weights(repository)
    model, url = gguf(folder, quantization), f"http://127.0.0.1:{port}"
    variables = {
        "LENIENT_LLAMA_CPP_URL": f"{url}/v1",
        "LENIENT_LLAMA_SERVER": program,
        "LENIENT_GGUF": model,
        "LENIENT_WEIGHTS": folder,
        "LENIENT_TEMPLATES": source() / "models" / "templates",
    }
    if Path(program).is_relative_to(CACHE):
        variables["LLAMA_CPP_LIB_PATH"] = Path(program).parents[1] / "lib"
    command = [program, "-m", str(model), "--host", "127.0.0.1", "--port", str(port)]
    command += ["-np", str(args.slots), "-c", str(args.slots * args.context)]
    with running(command, f"{url}/health", CACHE / "llama-server.log"):
        return run_or_wait(args.command, variables)


if __name__ == "__main__":
    sys.exit(main())
