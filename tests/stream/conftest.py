from typing import NamedTuple

import pytest

from r4_cli.main import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def stream(capsys):
    """Runs `r4 stream ARGUMENT...` in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(["stream", *map(str, arguments)])
        return Outcome(ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def broker_variables(tmp_path_factory):
    from support.kafka import broker

    with broker(tmp_path_factory.mktemp("broker")) as variables:
        yield variables


@pytest.fixture
def site(broker_variables, home, tmp_path, monkeypatch):
    from support.kafka import Site

    for name, value in broker_variables.items():
        monkeypatch.setenv(name, value)
    with Site(broker_variables, tmp_path) as made:
        monkeypatch.setenv("R4_STREAM_GROUP", made.group.name)
        yield made
