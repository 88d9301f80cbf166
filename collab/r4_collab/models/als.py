"""Alternating least squares, from `implicit`. A user's factors are solved from the history when asked for."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from r4_collab.arrays import Floats, Ints, Mask, load_array, padded, save_arrays
from r4_collab.catalog import Catalog, History
from r4_collab.models.base import Scores, ScoringModel, Training
from r4_collab.parts import Columns, in_parts
from r4_common.console import progress
from r4_common.cores import usable_cores

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_FACTORS = 48
_REGULARISATION = 30.0
_CONFIDENCE = 4.0
_ITERATIONS = 10
_MEMORY = 16
_FEWEST_PAIRS = 50
_PAIRS_PER_THREAD = 200_000


def fit(training: Training, folder: Path) -> str:
    """Only the factors are held in memory. The pairs of user and item are read from disk for each half of a round."""
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    data = training.data
    training.engine.derive("counts", "SELECT u, i, count(*) AS n FROM events GROUP BY u, i")
    by_user, by_item = _pairs(training, "u, i"), _pairs(training, "i, u")
    if (pairs := len(by_user[0])) < _FEWEST_PAIRS:
        save_arrays(folder, factors=np.zeros((data.catalog.size, 1), np.float32))
        return f"not fitted: it needs {_FEWEST_PAIRS} pairs of user and item"
    # The penalty must stay below the log's strongest pattern, or a small log's factors all shrink to zero.
    penalty = min(_REGULARISATION, pairs**0.5 / 8)
    threads = min(usable_cores(), pairs // _PAIRS_PER_THREAD + 1)
    chance = np.random.default_rng(0)
    users, items = (chance.random((n, _FACTORS), np.float32) * 0.01 for n in (len(data.user_ids), data.catalog.size))
    # implicit runs its own threads, and BLAS's would fight them.
    with threadpool_limits(1, "blas"), progress("fitting als", _ITERATIONS) as advance:
        solve = AlternatingLeastSquares(_FACTORS).solver
        for _ in range(_ITERATIONS):
            for columns, solved, fixed in ((by_user, users, items), (by_item, items, users)):
                for rows, confidences in _matrices(columns, len(solved), len(fixed)):
                    solve(confidences, solved[rows], fixed, penalty, num_threads=threads)
            advance(1)
    save_arrays(folder, factors=items, gram=items.T @ items + penalty * np.eye(_FACTORS))
    return f"{_FACTORS} factors"


def _pairs(training: Training, order: str) -> Columns:
    return training.spooled(f"SELECT {order}, n FROM counts ORDER BY {order}", (np.int32, np.int32, np.float32))


def _matrices(pairs: Columns, height: int, width: int) -> Iterator[tuple[slice, "csr_matrix"]]:
    """Together they cover every row, since the solver gives zeros to one without events."""
    from scipy.sparse import csr_matrix

    start = 0
    for rows, columns, counts in in_parts(pairs, pairs[0]):
        end = height if rows[-1] == pairs[0][-1] else int(rows[-1]) + 1
        offsets = rows.searchsorted(np.arange(start, end + 1, dtype=np.int32))
        confidences = (1 + _CONFIDENCE * np.sqrt(counts), columns.copy(), offsets)
        yield slice(start, end), csr_matrix(confidences, (end - start, width))
        start = end


class Als(ScoringModel):
    source = "als"

    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self.catalog, self.factors = catalog, load_array(folder, "factors")
        self._gram = load_array(folder, "gram") if self.factors.shape[1] > 1 else np.eye(1)

    @cached_property
    def _lengths(self) -> Floats:
        return np.asarray(np.maximum(np.linalg.norm(self.factors, axis=1), 1e-9))

    def taste(self, items: Ints, weights: Floats) -> Floats:
        """The factors of a user who acted on these items."""
        known, extra = self.factors[items], _CONFIDENCE * weights
        solved = np.linalg.solve(self._gram + (known.T * extra) @ known, known.T @ (np.minimum(weights, 1) + extra))
        return np.asarray(solved, np.float32)

    def known(self, history: History, memory: float) -> tuple[Ints, Floats]:
        """The history's items that have factors, and how much each counts."""
        return history.distinct(history.recency(memory), history.items < len(self.factors))

    def score(self, history: History, allowed: Mask) -> Scores:
        items, weights = self.known(history, _MEMORY)

        def explain(item: int) -> str:
            nearest = items[(self.factors[items] @ self.factors[item] * weights / self._lengths[items]).argmax()]
            return (
                "you came across it before"
                if nearest == item
                else f"appeals to users who chose {self.catalog.items[nearest]}"
            )

        return Scores(padded(self.factors @ self.taste(items, weights), self.catalog.size), explain)

    def likeness(self, item: int) -> Scores:
        cosines: Floats = np.zeros(self.catalog.size)
        if item < len(self.factors):
            cosines[: len(self.factors)] = self.factors @ self.factors[item] / (self._lengths * self._lengths[item])
        return Scores(cosines, lambda _: f"appeals to users who chose {self.catalog.items[item]}")
