"""What the crowd read, as collab publishes it for recall and rank. Articles are named by their URLs."""

import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from r4_common.errors import DamagedFileError
from r4_common.files import replacing
from r4_common.formats.versioned import NewerFormatError
from r4_common.settings import Settings
from r4_common.storage import Place

NEIGHBOURS = Place("nfs_root", "collab", ("neighbours.npz",), cure="Run `r4 collab update` to write it again.")
FORMAT = 2
"""Format 1 has the same arrays, but a link in it may be one person's reading. It is read as empty."""
LEAST_READERS = 3
"""Of both articles of a link. Whoever is offered one of them has not read it, so these are all other people."""

_DAMAGE = (ValueError, KeyError, EOFError, zipfile.BadZipFile)

LinkKind = Literal["llr", "vav"]
LINK_KINDS: tuple[LinkKind, ...] = ("llr", "vav")


class AlsoRead(NamedTuple):
    score: float
    because: str
    """The article of the history that adds most to the score."""


class LinkLists(NamedTuple):
    """Article `n` links to `targets[offsets[n] : offsets[n + 1]]`."""

    offsets: NDArray[np.int64]
    targets: NDArray[np.int32]
    strengths: NDArray[np.float32]


@dataclass
class Neighbours:
    """Empty, and false, until several readers have read something."""

    urls: list[str] = field(default_factory=list)
    links: Mapping[LinkKind, LinkLists] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._numbers = {url: number for number, url in enumerate(self.urls)}

    def __bool__(self) -> bool:
        return bool(self.urls)

    def also_read(self, history: Mapping[str, float], kind: LinkKind = "llr") -> dict[str, AlsoRead]:
        """Scores the articles linked to a history of weighted URLs, best first, without the history itself."""
        known = [(self._numbers[url], weight) for url, weight in history.items() if url in self._numbers]
        if not known:
            return {}
        offsets, targets, strengths = self.links[kind]
        totals, largest = np.zeros((2, len(self.urls)))
        because = np.zeros(len(self.urls), np.int32)
        for number, weight in known:
            span = slice(offsets[number], offsets[number + 1])
            linked, shares = targets[span], weight * strengths[span]
            totals[linked] += shares
            because[linked[shares > largest[linked]]] = number
            largest[linked] = np.maximum(largest[linked], shares)
        totals[[number for number, _ in known]] = 0
        best = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals > 0)]
        return {self.urls[number]: AlsoRead(float(totals[number]), self.urls[because[number]]) for number in best}


def neighbours_path(settings: Settings) -> Path:
    return NEIGHBOURS.file(settings)


def neighbours_revision(settings: Settings) -> int | None:
    """For gates: it changes with every publication, and is None until one of the present format."""
    path = neighbours_path(settings)
    if not path.exists():
        return None
    with suppress(*_DAMAGE), np.load(path) as stored:
        if stored["format"] < FORMAT:
            return None
    return path.stat().st_mtime_ns


def write_neighbours(settings: Settings, neighbours: Neighbours) -> None:
    arrays = {
        f"{kind}_{name}": part for kind, lists in neighbours.links.items() for name, part in lists._asdict().items()
    }
    with replacing(neighbours_path(settings)) as draft, draft.open("wb") as file:
        np.savez(
            file,
            format=FORMAT,
            urls=np.frombuffer("\n".join(neighbours.urls).encode(), np.uint8),
            **arrays,
        )


def read_neighbours(settings: Settings) -> Neighbours:
    path = neighbours_path(settings)
    try:
        with np.load(path) as stored:
            if stored["format"] > FORMAT:
                raise NewerFormatError(path, stored["format"], FORMAT)
            if stored["format"] < FORMAT:
                return Neighbours()
            urls = stored["urls"].tobytes().decode().split("\n") if stored["urls"].size else []
            links = {kind: LinkLists(*(stored[f"{kind}_{name}"] for name in LinkLists._fields)) for kind in LINK_KINDS}
            return Neighbours(urls, links)
    except FileNotFoundError:
        return Neighbours()
    except _DAMAGE as error:
        raise DamagedFileError(path, NEIGHBOURS.cure) from error
