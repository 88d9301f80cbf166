"""Which model a build serves by default, and on what evidence."""

from pathlib import Path
from typing import NamedTuple

from r4_collab.formats import JSON

_FILE = "verdict.json"


class Verdict(NamedTuple):
    serves: str
    judged: dict[str, float]
    visits: int

    @property
    def trending_scale(self) -> str:
        best = max(
            (name for name in self.judged if name.startswith("trending:")), key=self.judged.__getitem__, default=""
        )
        return best.removeprefix("trending:") or "1d"

    def save(self, folder: Path) -> None:
        JSON.write(folder / _FILE, self._asdict())


def read_verdict(folder: Path) -> Verdict | None:
    return Verdict(**stored) if (stored := JSON.read(folder / _FILE)) else None
