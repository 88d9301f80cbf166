import pytest

from r4_cli.main import main
from support.reader import reader_server


@pytest.fixture
def server(settings):
    with reader_server(settings) as server:
        yield server


@pytest.fixture
def visitor(server):
    return server.visitor()


@pytest.fixture
def r4(capsys):
    """The command in this process. It gives what was printed: results if it succeeds, else the complaint."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert exit.value.code == status, printed.err
        return (printed.err if status else printed.out).strip()

    return run
