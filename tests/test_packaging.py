"""The project as users install it: in new environments, away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.proxy.harness import ADD, ADDED, PATHS, Sdk

pytestmark = [
    pytest.mark.packaging,
    pytest.mark.skipif(
        not os.environ.get("LENIENT_PACKAGING"), reason="LENIENT_PACKAGING is not set"
    ),
]
UV = [sys.executable, "-m", "uv"]


def run(*command, cwd=None):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, cwd=cwd)
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([*UV, "build", "-q", "-o", folder, pytestconfig.rootpath], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture
def install(tmp_path):
    """Install beside a user's own shared.py, and return a function that runs a program there."""
    (tmp_path / "shared.py").write_text("MINE = True\n")

    def into_new_environment(*requirements):
        subprocess.run([*UV, "venv", "-q", "-p", sys.executable, tmp_path / "env"], check=True)
        subprocess.run(
            [*UV, "pip", "install", "-q", "-p", tmp_path / "env", *requirements], check=True
        )
        return lambda program, *args: run(tmp_path / "env/bin" / program, *args, cwd=tmp_path)

    return into_new_environment


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs(install, wheel, source, pytestconfig):
    if source == "git" and not (shutil.which("git") and (pytestconfig.rootpath / ".git").exists()):
        pytest.skip("this is not a git checkout")
    url = wheel.as_uri() if source == "wheel" else f"git+{pytestconfig.rootpath.as_uri()}"
    there = install(f"lenient-tool-calls[demo] @ {url}")
    assert there("lenient", "demo").count("Result: Shipped") == 2  # Each scene reaches its tool.
    assert there("python", "-c", "import langchain_lenient, shared; print(shared.MINE)") == "True\n"


@pytest.mark.parametrize(
    ("extra", "other", "wrapper", "inner"),
    [
        (
            "langchain",
            "llamaindex",
            "ChatLenient",
            "langchain_core.language_models.FakeListChatModel(responses=[])",
        ),
        ("llamaindex", "langchain", "LenientLLM", "llama_index.core.llms.MockLLM()"),
    ],
)
def test_each_extra_stands_alone_and_is_typed(
    install, wheel, tmp_path, extra, other, wrapper, inner
):
    there = install(f"lenient-tool-calls[{extra}] @ {wheel.as_uri()}", "mypy")
    assert f"lenient-tool-calls[{other}]" in there("python", "-c", f"import {other}_lenient")
    program = f"import {inner.partition('(')[0].rpartition('.')[0]}\nfrom {extra}_lenient import {wrapper}\n"
    (tmp_path / "good.py").write_text(
        f"{program}print({wrapper}({inner}, max_retries=1).options.max_retries)"
    )
    (tmp_path / "bad.py").write_text(
        f"{program}{wrapper}({inner}, max_retries='1', toolmode='auto')"
    )
    assert there("python", "good.py").endswith("1\n")
    checked = there("mypy", "good.py", "bad.py")
    assert "good.py" not in checked
    assert 'incompatible type "str"; expected "int"' in checked
    assert 'did you mean "tool_mode"' in checked


def test_the_proxy_runs_with_its_own_extra_alone(install, wheel, tmp_path, server):
    there = install(wheel)
    assert 'pip install "lenient-tool-calls[serve]"' in there("lenient", "serve")
    requirement = f"lenient-tool-calls[serve] @ {wheel.as_uri()}"
    subprocess.run([*UV, "pip", "install", "-q", "-p", tmp_path / "env", requirement], check=True)
    listed = run(*UV, "pip", "list", "-p", tmp_path / "env")
    assert [name for name in ("langchain", "llama", "openai") if name in listed] == []

    server.script(ADD)
    flags = ["--upstream", server.url, "--port", "0", "--record", "record"]
    command = [tmp_path / "env/bin/lenient", "serve", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as proxy:
        try:
            url = proxy.stdout.readline().split()[-1]
            assert [Sdk(protocol, url).ask(stream=True).calls for protocol in PATHS] == [ADDED] * 2
        finally:
            proxy.terminate()
    assert there("lenient", "explain", "record").count("read from text") == 2
