from types import SimpleNamespace

import pytest

from r4_cli.main import main
from support.click_logs import fake_encode


@pytest.fixture
def loads(monkeypatch):
    """One item for each time that replay loaded its stand-in for the encoder."""
    loaded = []
    encoder = SimpleNamespace(encode=fake_encode)
    monkeypatch.setattr("r4_replay.vectors.load_encoder", lambda _: loaded.append(1) or encoder)
    return loaded


@pytest.fixture
def replay(loads, capsys):
    """Runs the command. Gives its exit status, output and log."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main(["replay", *map(str, arguments)])
        return ending.value.code, *capsys.readouterr()

    return run
