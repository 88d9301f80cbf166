"""What has been learned, and the answers it gives. Needs numpy alone."""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indexes = NDArray[np.int64]
Side = Literal["u", "p"]

# The columns of a row, which holds one user or product. Its factors run from FACTORS to the end.
BIAS, STEPS, SEED, FACTORS = range(4)
# The cells of a tally. All are sums, so the tallies of partitions add up.
TALLY_NAMES = ("count", "total", "squares", "squared_error")
COUNT, TOTAL, SQUARES, SQUARED_ERROR = range(len(TALLY_NAMES))

MAX_SCORE = 1e9


def new_tally() -> Floats:
    return np.zeros(len(TALLY_NAMES))


def seed_of(side: Side, name: str) -> int:
    return zlib.crc32((side + name).encode())


def summarise(tally: Floats) -> dict[str, float | None]:
    count = int(tally[COUNT])
    return {
        "ratings": count,
        "mean": float(tally[TOTAL] / count) if count else None,
        "rmse": math.sqrt(tally[SQUARED_ERROR] / count) if count else None,
    }


class Table:
    """The rows of one side, by id, in order of arrival."""

    def __init__(self, side: Side, rank: int) -> None:
        self.side = side
        self.ids: list[str] = []
        self.index: dict[str, int] = {}
        self._rows = np.zeros((0, FACTORS + rank))

    @property
    def rows(self) -> Floats:
        return self._rows[: len(self.ids)]

    def add(self, names: Sequence[str]) -> Indexes:
        """The positions of distinct ids. New ones get a blank row."""
        new = [name for name in names if name not in self.index]
        first, end = len(self.ids), len(self.ids) + len(new)
        if end > len(self._rows):
            self._rows = np.pad(self._rows, ((0, max(end, 2 * first) - len(self._rows)), (0, 0)))
        self._rows[first:end, SEED] = [seed_of(self.side, name) for name in new]
        self.index.update(zip(new, range(first, end), strict=True))
        self.ids += new
        return self.find(names)

    def find(self, names: Iterable[str]) -> Indexes:
        """-1 stands for an unknown id."""
        return np.fromiter((self.index.get(name, -1) for name in names), np.int64)

    def gather(self, positions: Indexes) -> Floats:
        """Zeros stand for an unknown id, which then adds nothing to a prediction."""
        rows = np.zeros((len(positions), self._rows.shape[1]))
        rows[positions >= 0] = self._rows[positions[positions >= 0]]
        return rows

    def best(
        self, scores: Floats, n: int, exclude: Iterable[str], among: Iterable[str] | None = None
    ) -> list[tuple[str, float]]:
        """The ids with the `n` highest scores. Of equals, the one that arrived first."""
        # The extra cell takes the -1 of unknown ids.
        allowed = np.full(len(scores) + 1, among is None)
        allowed[self.find(among or ())] = True
        allowed[self.find(exclude)] = False
        positions = np.flatnonzero(allowed[:-1])
        if 0 < n < len(positions):
            positions = positions[scores[positions] >= np.partition(scores[positions], -n)[-n]]
        positions = positions[np.argsort(-scores[positions], kind="stable")[:n]]
        return [(self.ids[position], float(scores[position])) for position in positions]

    def remove(self, name: str) -> None:
        if (position := self.index.pop(name, None)) is None:
            return
        last = self.ids.pop()
        if last != name:
            self.ids[position], self.index[last] = last, position
            self._rows[position] = self._rows[len(self.ids)]
        self._rows[len(self.ids)] = 0

    def widen(self, rank: int) -> None:
        if (more := FACTORS + rank - self._rows.shape[1]) > 0:
            self._rows = np.pad(self._rows, ((0, 0), (0, more)))


@dataclass(frozen=True)
class Prediction:
    user: str
    item: str
    score: float
    source: str
    """`stream`, or the fallback: `item-mean` for an unknown user, `user-mean` for an unknown item, else `mean`."""


_SOURCES = {(True, True): "stream", (False, True): "item-mean", (True, False): "user-mean", (False, False): "mean"}


@dataclass
class Model:
    users: Table
    products: Table
    tally: Floats = field(default_factory=new_tally)

    @classmethod
    def empty(cls, rank: int) -> "Model":
        return cls(Table("u", rank), Table("p", rank))

    @property
    def mean(self) -> float:
        return float(self.tally[TOTAL] / max(self.tally[COUNT], 1))

    def summary(self) -> dict[str, float | None]:
        return summarise(self.tally) | {"users": len(self.users.ids), "items": len(self.products.ids)}

    def estimate(self, users: Indexes, products: Indexes) -> Floats:
        u, p = self.users.gather(users), self.products.gather(products)
        scores: Floats = self.mean + u[:, BIAS] + p[:, BIAS] + np.einsum("ij,ij->i", u[:, FACTORS:], p[:, FACTORS:])
        return scores

    def predict(self, user: str, item: str) -> Prediction:
        score = self.estimate(self.users.find([user]), self.products.find([item]))[0]
        return Prediction(user, item, float(score), _SOURCES[user in self.users.index, item in self.products.index])

    def scores(self, user: str) -> Floats:
        """A prediction for every product."""
        return self.scores_for(self.users.gather(self.users.find([user]))[0])

    def scores_for(self, u: Floats) -> Floats:
        p = self.products.rows
        scores: Floats = self.mean + u[BIAS] + p[:, BIAS] + p[:, FACTORS:] @ u[FACTORS:]
        return scores

    def top(self, user: str, n: int, exclude: Iterable[str] = ()) -> list[Prediction]:
        source = _SOURCES[user in self.users.index, True]
        return [Prediction(user, *found, source) for found in self.products.best(self.scores(user), n, exclude)]

    def likeness(self, item: str) -> Floats:
        """The cosine of every product's factors with those of a known one."""
        factors = self.products.rows[:, FACTORS:]
        lengths, position = np.linalg.norm(factors, axis=1), self.products.index[item]
        cosines: Floats = factors @ factors[position] / np.maximum(lengths * lengths[position], 1e-300)
        return cosines
