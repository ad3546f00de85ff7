"""What the scripts that start a private model server have in common."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "lenient-tool-calls"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def find_program(name: str, package: str) -> str:
    """Return the program on PATH, or else conda-forge's build, installed into the cache."""
    prefix = CACHE / package.partition("=")[0]
    if found := shutil.which(name) or shutil.which(name, path=prefix / "bin"):
        return found
    if not shutil.which("micromamba"):
        sys.exit(f"Neither {name} nor micromamba is on PATH. Install one of them and run again.")
    create = ["micromamba", "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge"]
    subprocess.run([*create, package], check=True)
    return str(prefix / "bin" / name)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(
    command: list[str], ready_url: str, log: Path, env: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Start a server, wait until `ready_url` answers, and stop it afterwards."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as output:
        server = subprocess.Popen(command, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while not _answers(ready_url):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{command[0]} did not start. Its log is {log}.")
            time.sleep(0.1)
        yield
    finally:
        server.terminate()
        server.wait()


def _answers(url: str) -> bool:
    try:
        _DIRECT.open(url, timeout=5).close()
    except OSError:
        return False
    return True


def clean_up_when_terminated() -> None:
    """Treat SIGTERM as Ctrl-C, or the server would outlive the script."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def run_or_wait(command: list[str], variables: Mapping[str, object]) -> int:
    """Run the command with the variables set. With no command, wait for Ctrl-C."""
    env = {name: str(value) for name, value in variables.items()}
    print(*map("=".join, env.items()), sep="\n", flush=True)
    if command:
        return subprocess.call(command, env=os.environ | env)
    try:
        while True:
            time.sleep(3600)
    except KeyboardInterrupt:
        return 0
