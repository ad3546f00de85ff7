"""Other makers' clients, each as a program that is given a URL, a model and a question.

They are installed apart, since they are large and pin versions of their own. docs/clients.md says how.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PROGRAMS = {path.stem.removeprefix("with_"): path for path in sorted(HERE.glob("with_*"))}
QUESTION = "What is the temperature in Oslo?"
# No client is to trace, update itself or install anything.
OFFLINE = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "HF_HUB_OFFLINE": "1",
    "npm_config_offline": "true",
    "OPENCODE_PURE": "1",
    **{
        f"OPENCODE_DISABLE_{feature}": "1"
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    },
}


def installed():
    if folder := os.environ.get("LENIENT_CLIENTS"):
        return Path(folder).absolute()
    pytest.skip("LENIENT_CLIENTS is not set: see docs/clients.md")


def run(command, folder, **variables):
    """Run in a folder that is also the home, with none of this user's settings or keys."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)} | OFFLINE | variables
    done = subprocess.run(
        command,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    return done.stdout, done.stderr


def ask(client, url, model, folder):
    """Return what the program prints, and its errors."""
    program, runner = PROGRAMS[client], installed() / "bin/python"
    if program.suffix == ".mjs":  # Node looks for packages beside the program.
        program, runner = shutil.copy(program, installed()), "node"
    return run([runner, program, url, model, QUESTION], folder)


def finished(printed):
    looked_up, _, answer = printed.partition("Answer:")
    return "Looked up: Oslo" in looked_up and "37" in answer


def opencode(url, model, task, folder):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1"},
        "models": {model: {}},
    }
    config = {
        "provider": {"local": provider},
        "enabled_providers": ["local"],
        "model": f"local/{model}",
        "share": "disabled",
        "permission": {"*": "deny", "read": "allow", "edit": "allow"},
    }
    command = [installed() / "node_modules/.bin/opencode", "run", "--title", "Test", task]
    # It may try to download ripgrep. As its HTTPS proxy, the server under test refuses that.
    return run(command, folder, OPENCODE_CONFIG_CONTENT=json.dumps(config), HTTPS_PROXY=url)


def confined_to(url):
    """As an agent's HTTPS proxy, the server under test refuses whatever else it would fetch."""
    return {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}


def claude_code(url, model, task, folder):
    command = [installed() / "node_modules/.bin/claude", "-p", task, "--model", model]
    return run(
        [*command, "--permission-mode", "acceptEdits"],
        folder,
        ANTHROPIC_BASE_URL=url,
        ANTHROPIC_AUTH_TOKEN="none",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        CLAUDE_CODE_MAX_RETRIES="0",
        **confined_to(url),
    )


CODEX_CONFIG = """
model = "{model}"
model_provider = "lenient"
check_for_update_on_startup = false

[model_providers.lenient]
name = "lenient"
base_url = "{url}/v1"
env_key = "DUMMY_KEY"
stream_max_retries = 0

[analytics]
enabled = false

[features]
plugins = false
"""


def codex(url, model, task, folder):
    (folder / ".codex").mkdir(exist_ok=True)
    (folder / ".codex/config.toml").write_text(CODEX_CONFIG.format(model=model, url=url))
    command = [installed() / "node_modules/.bin/codex", "exec", "--skip-git-repo-check"]
    return run(
        [*command, "-s", "workspace-write", task], folder, DUMMY_KEY="none", **confined_to(url)
    )
