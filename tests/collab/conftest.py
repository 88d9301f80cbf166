import csv
import io
from dataclasses import dataclass

import pytest

from r4_cli.main import main


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def items(self):
        return [row["item"] for row in self.rows]


@pytest.fixture
def collab(capsys):
    """Runs `r4 collab ...` in this process, and checks its exit code."""

    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as exit:
            main(["collab", *map(str, arguments)])
        ran = Ran(exit.value.code, *capsys.readouterr())
        assert ran.code == code, ran.err
        return ran

    return run
