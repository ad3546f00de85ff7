import pytest

from lenient_cli import main


@pytest.fixture
def lenient(capsys, monkeypatch):
    def run(*args):
        status = main([*map(str, args)])
        return status, *capsys.readouterr()

    monkeypatch.setenv("COLUMNS", "400")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    return run
