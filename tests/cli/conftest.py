import pytest

from affect.cli import main


@pytest.fixture(autouse=True)
def _no_settings_of_the_user(monkeypatch):
    for name in ("AFFECT_CHARACTER", "AFFECT_HINDSIGHT", "HINDSIGHT_API_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def run(capsys):
    """Runs a command, and gives what it printed, or with `fails` its one line of error."""

    def run(*arguments, fails=False):
        status = main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert status == fails, printed
        assert printed.err.count("\n") == fails
        return printed.err if fails else printed.out

    return run
