import pytest

from r4_cli.main import main


@pytest.fixture
def command(capsys):
    """Runs `r4` in this process, and returns what it printed."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit_:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert exit_.value.code == status, printed.err
        return printed

    return run
