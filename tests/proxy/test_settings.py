"""Flags and the TOML file."""

import re
import socket
import tomllib

import pytest

from lenient_cli import main, serve
from lenient_core import Options
from lenient_proxy.settings import Settings
from tests.helpers import sentinel
from tests.proxy.harness import ADD, ADDED, Sdk, proxy_to

FILE = """
upstream = "localhost:8080/v1"
max_retries = 1
hold_text = true

[models."qwen3*"]
tool_mode = "prompt"

[models."qwen3:8b"]
max_retries = 5

[models.gemma3]
family = "gemma"
"""


@pytest.fixture
def settings_of(monkeypatch, tmp_path):
    """Run the command as far as the server."""

    class Stop(Exception):
        pass

    def stop(settings, say):
        raise Stop(settings)

    def settings_of(text, *flags):
        monkeypatch.setattr(serve, "ProxyServer", stop)
        (tmp_path / "lenient.toml").write_text(text, "utf-8-sig")
        with pytest.raises(Stop) as stopped:
            main(["serve", "--config", str(tmp_path / "lenient.toml"), *flags])
        return stopped.value.args[0]

    return settings_of


def test_a_flag_outranks_the_file_and_a_models_table_both(settings_of):
    settings = settings_of(FILE, "--max-retries", "3", "--port", "9")
    assert (settings.upstream, settings.port) == ("http://localhost:8080/v1", 9)
    common = {"max_retries": 3, "hold_text": True, "on_failure": "pass"}
    assert settings.options_for("llama3") == Options(**common)
    assert settings.options_for("qwen3:4b") == Options(**common, tool_mode="prompt")
    assert settings.options_for("qwen3:8b") == Options(**common | {"max_retries": 5})
    assert settings.options_for("gemma3:latest") == Options(**common, family="gemma")


def test_flags_take_lists_pairs_and_switches(settings_of):
    flags = "--guards repeats,silent --exact pay --aliases rm=delete --no-probe --no-unmarked"
    assert settings_of("", *flags.split()).options == Options(
        guards=["repeats", "silent"],
        exact=["pay"],
        aliases={"rm": "delete"},
        probe=False,
        unmarked=False,
        on_failure="pass",
    )


def test_every_option_is_a_flag_or_is_refused(capsys):
    with pytest.raises(SystemExit):
        main(["serve", "--help"])
    usage = capsys.readouterr().out
    for name in Options.model_fields:
        if f"--{name.replace('_', '-')}" not in usage:
            with pytest.raises(ValueError, match="of the wrappers only"):
                Settings.of({name: True})


@pytest.mark.parametrize(
    ("flag", "default"),
    [
        ("--max-retries", "2"),
        ("--tool-mode", "auto"),
        ("--on-failure", "pass"),
        ("--probe", "on"),
        ("--hold-text", "off"),
        ("--max-context", "32768"),
    ],
)
def test_the_help_shows_a_flags_default(capsys, flag, default):
    with pytest.raises(SystemExit):
        main(["serve", "--help"])
    entry = capsys.readouterr().out.partition(f"\n  {flag}")[2].partition("\n  --")[0]
    assert re.findall(r"default:\s+(\w+)", entry) == [default]


def test_the_file_can_declare_an_order(server):
    rules = tomllib.loads('only_after = [{tool = "add", first = "roll"}]')
    server.script(ADD, sentinel("roll"))
    with proxy_to(server.url, **rules) as url:
        assert Sdk("ollama", url).ask().calls == [("roll", {})]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("max_retrys = 1", "Did you mean 'max_retries'?"),
        ("prot = 1", "Did you mean 'port'?"),
        ("[models.a]\nport = 1", "a: There is no option 'port'"),
        ("[models.a]\nmax_retries = -1", "a: max_retries: Input should be greater"),
        ("[models.qwen2.5]\nmax_retries = 1", "in quotes"),
        ("models = 3", "a table of its own"),
        ("port = 70000", "port: Input should be less"),
        ("port = ", "is not TOML"),
        ('upstream = "ftp://ann:hunter2@here"', "http or https URL"),
        ('upstream = "http://ann:hunter2@here:port"', "http or https URL"),
        ('guards = ["repeat"]', "There is no guard 'repeat'"),
        ('family = "nobody"', "nobody"),
        ('only_after = [{tool = "a"}]', "tool, first"),
        ("fallback = 3", "name of another model"),
        ('record = "/no/such/folder/file"', "Cannot write /no/such/folder/file"),
    ],
)
def test_a_bad_setting_is_one_line(tmp_path, capsys, text, said):
    (tmp_path / "lenient.toml").write_text(text)
    assert main(["serve", "--config", str(tmp_path / "lenient.toml")]) == 1
    error = capsys.readouterr().err
    assert (said in error, error.count("\n"), "hunter2" in error) == (True, 1, False), error


def test_a_port_in_use_is_one_line(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1])]) == 1
    assert "Address already in use" in capsys.readouterr().err


def test_the_proxy_is_not_its_own_upstream(capsys):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    assert main(["serve", "--port", str(port), "--upstream", f"http://localhost:{port}/v1"]) == 1
    assert "its own upstream" in capsys.readouterr().err


def test_the_manuals_file_is_valid(pytestconfig):
    page = (pytestconfig.rootpath / "docs/proxy.md").read_text("utf-8")
    settings = Settings.of(tomllib.loads(page.partition("```toml")[2].partition("```")[0]))
    assert settings.options_for("qwen3:4b").fallback == "gpt-oss:20b"


def test_the_file_can_force_a_last_call(server):
    rules = tomllib.loads('do_not_stop_before = [{tool = "add", force = true}]')
    server.script("I am done.", "Really, I am done.", ADD)
    with proxy_to(server.url, guards=["auto", "-repeats"], unguarded=["roll"], **rules) as url:
        assert Sdk("openai", url).ask(stream=True).calls == ADDED


def test_a_tilde_stands_for_the_home(settings_of, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert settings_of('record = "~/x.jsonl"').record == tmp_path / "x.jsonl"


def test_a_withdrawn_guard_costs_one_line(settings_of, capsys):
    assert settings_of(FILE, "--guards", "auto,-held_back").options.guards == ("auto",)
    assert capsys.readouterr().err == "The guard '-held_back' has been withdrawn, and is ignored.\n"


def test_each_flag_of_the_first_release_works(settings_of):
    words = {"tool_mode": "prompt", "family": "gemma", "on_failure": "raise", "fallback": "large"}
    words |= {"unknown_keys": "drop", "after_fabrication": "keep", "replay": "text"}
    flags = [f"--{name.replace('_', '-')}={word}" for name, word in words.items()]
    flags += ["--unguarded", "a,b", "--guards", "", "--no-constrain", "--hint", "--hold-text"]
    switches = {"constrain": False, "hint": True, "hold_text": True, "starts_in_reasoning": True}
    assert settings_of("", *flags, "--starts-in-reasoning").options == Options(
        **words, **switches, unguarded=["a", "b"], guards=[]
    )
