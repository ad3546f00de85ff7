"""Starts the upstream and each proxy, all on loopback."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx
import psutil

from scripts.serving import free_port

COMMANDS = {
    "upstream": "-m benchmarks.proxy.upstream {port}",
    "lenient": "-m lenient_cli serve --upstream {upstream} --port {port}",
    # By default, forge takes prose for a failure and asks three more times.
    "forge": "-m forge.proxy --backend-url {upstream} --backend openai --port {port}"
    " --max-retries 0",
    # The upstream has only chat completions, which LiteLLM has to be told.
    "litellm": "-m litellm.proxy.proxy_cli --model openai/chat_completions/model"
    " --api_base {upstream}/v1 --host 127.0.0.1 --port {port}",
}
# LiteLLM would fetch these tables when it starts.
_TABLES = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS", "POLICY_TEMPLATES")
_VARIABLES = {f"LITELLM_LOCAL_{name}": "True" for name in (*_TABLES, "AUTOROUTER_PRESETS")}
_VARIABLES["LITELLM_USE_CHAT_COMPLETIONS_URL_FOR_ANTHROPIC_MESSAGES"] = "True"
_KEY = f"sk-{secrets.token_hex(32)}"  # LiteLLM needs one. The other proxies pass it on.
HEADERS = {"Authorization": f"Bearer {_KEY}", "Content-Type": "application/json"}


@dataclass(frozen=True)
class Running:
    url: str
    process: psutil.Process

    def cpu(self) -> float:
        return sum(self.process.cpu_times()[:2])


@contextmanager
def started(name: str, python: str = sys.executable, upstream: str = "") -> Iterator[Running]:
    port = free_port()
    command = [python, *COMMANDS[name].format(port=port, upstream=upstream).split()]
    env = os.environ | _VARIABLES | {"OPENAI_API_KEY": "none", "LITELLM_MASTER_KEY": _KEY}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=env, stdout=quiet, stderr=quiet) as process:
        try:
            url = f"http://127.0.0.1:{port}"
            while not _answers(url):
                if process.poll() is not None:
                    sys.exit(f"This did not start: {' '.join(command)}")
                time.sleep(0.2)
            yield Running(url, psutil.Process(process.pid))
        finally:
            process.kill()


def _answers(url: str) -> bool:
    with suppress(httpx.TransportError):
        return bool(httpx.get(f"{url}/v1/models", headers=HEADERS))
    return False
