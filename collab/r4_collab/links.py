"""Each item's strongest links to other items."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from r4_collab.arrays import Floats, Ints, load_array, offsets_of, save_arrays, spans, sum_by
from r4_collab.engine import Engine


@dataclass(frozen=True)
class Votes:
    """What each item of a history adds to the score of each item that it links to."""

    sources: Ints
    targets: Ints
    amounts: Floats

    def totals(self, size: int) -> Floats:
        return sum_by(self.targets, self.amounts, size)

    def strongest(self, target: int) -> tuple[float, int]:
        """The largest vote for an item, and its source; (0, -1) if it has none."""
        own = np.flatnonzero(self.targets == target)
        if not len(own):
            return 0.0, -1
        largest = own[self.amounts[own].argmax()]
        return float(self.amounts[largest]), int(self.sources[largest])


@dataclass(frozen=True)
class Links:
    """Item `n` links to `targets[offsets[n] : offsets[n + 1]]`, strongest first."""

    offsets: Ints
    targets: Ints
    strengths: Floats

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def of(self, item: int) -> tuple[Ints, Floats]:
        """An item that is newer than the links has none."""
        span = slice(self.offsets[item], self.offsets[item + 1]) if item < self.size else slice(0)
        return self.targets[span], self.strengths[span]

    def rows(self) -> Iterator[tuple[int, Ints, Floats]]:
        """The items that have links."""
        for item in np.flatnonzero(np.diff(self.offsets)).tolist():
            yield item, *self.of(item)

    def dense(self, item: int, size: int) -> Floats:
        return sum_by(*self.of(item), size)

    def select(self, items: Ints, limit: int) -> tuple[Ints, Ints]:
        """Where the first `limit` links of each item are stored, and how many each has."""
        counts, is_known = np.zeros(len(items), np.int64), items < self.size
        places, counts[is_known] = spans(self.offsets, items[is_known], limit)
        return places, counts

    def votes(self, items: Ints, weights: Floats, limit: int) -> Votes:
        """Each item's links are scaled to length one, so that a much-linked item does not outvote the others."""
        places, counts = self.select(items, limit)
        owners, strengths = np.repeat(np.arange(len(items)), counts), self.strengths[places]
        lengths = np.sqrt(sum_by(owners, strengths**2, len(items)))
        return Votes(items[owners], self.targets[places], strengths * (weights / np.maximum(lengths, 1e-9))[owners])

    def plain_votes(self, items: Ints, weights: Floats, limit: int) -> Votes:
        places, counts = self.select(items, limit)
        return Votes(
            np.repeat(items, counts), self.targets[places], self.strengths[places] * np.repeat(weights, counts)
        )

    def reversed(self) -> "Links":
        sources = np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.offsets))
        order = np.lexsort((-self.strengths, self.targets))
        return Links(offsets_of(np.bincount(self.targets, minlength=self.size)), sources[order], self.strengths[order])

    def save(self, folder: Path) -> None:
        save_arrays(folder, **vars(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(load_array(folder, name) for name in ("offsets", "targets", "strengths")))

    @classmethod
    def read(cls, engine: Engine, table: str, size: int) -> Self:
        """From rows of `source, target, strength, place`, in any order. Places count from 1."""
        counts = np.zeros(size, np.int64)
        for batch in engine.batches(table):
            counts += np.bincount(batch["source"].to_numpy(), minlength=size)
        offsets = offsets_of(counts)
        targets, strengths = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
        for batch in engine.batches(table):
            places = offsets[batch["source"].to_numpy()] + batch["place"].to_numpy() - 1
            targets[places], strengths[places] = batch["target"].to_numpy(), batch["strength"].to_numpy()
        return cls(offsets, targets, strengths)


def keep_strongest(sql: str, limit: int) -> str:
    """SQL that ranks rows of `source, target, strength` within each source, and keeps the first `limit`."""
    return f"""
        SELECT * FROM (
            SELECT source, target, strength,
                row_number() OVER (PARTITION BY source ORDER BY strength DESC, target) AS place
            FROM ({sql}) AS unranked
        ) AS ranked WHERE place <= {limit}"""


def pairs_between(left: str, right: str) -> str:
    """SQL for how many rows a join of two tables on the user `u` has."""
    return f"""
        SELECT sum(a.n * b.n) FROM (SELECT u, count(*) AS n FROM {left} GROUP BY u) AS a
        JOIN (SELECT u, count(*) AS n FROM {right} GROUP BY u) AS b ON a.u = b.u"""
