"""Alternating least squares, from `implicit`. A user's factors are solved from the history when asked for."""

from functools import cached_property
from pathlib import Path

import numpy as np

from r4_collab.arrays import Floats, Ints, Mask, load_array, padded, save_arrays
from r4_collab.catalog import Catalog, History
from r4_collab.models.base import Scores, ScoringModel, Training
from r4_common.console import progress
from r4_common.cores import usable_cores

_FACTORS = 48
_REGULARISATION = 30.0
_CONFIDENCE = 4.0
_ITERATIONS = 10
_MEMORY = 16
_FEWEST_PAIRS = 50
_PAIRS_PER_THREAD = 200_000


def fit(training: Training, folder: Path) -> str:
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    data = training.data
    shape = len(data.user_ids), data.catalog.size
    counts = csr_matrix((np.ones(len(data), np.float32), (data.users, data.items)), shape)
    if counts.nnz < _FEWEST_PAIRS:
        save_arrays(folder, factors=np.zeros((shape[1], 1), np.float32))
        return f"not fitted: it needs {_FEWEST_PAIRS} pairs of user and item"
    counts.data = 1 + _CONFIDENCE * np.sqrt(counts.data)
    # The penalty must stay below the log's strongest pattern, or a small log's factors all shrink to zero.
    penalty = min(_REGULARISATION, counts.nnz**0.5 / 8)
    threads = min(usable_cores(), counts.nnz // _PAIRS_PER_THREAD + 1)
    # implicit runs its own threads, and BLAS's would fight them.
    with threadpool_limits(1, "blas"), progress("fitting als", _ITERATIONS) as advance:
        model = AlternatingLeastSquares(_FACTORS, penalty, iterations=_ITERATIONS, num_threads=threads, random_state=0)
        model.fit(counts, show_progress=False, callback=lambda *_: advance(1))
    factors = model.item_factors * (counts.getnnz(axis=0) > 0)[:, None]
    save_arrays(folder, factors=factors, gram=factors.T @ factors + penalty * np.eye(_FACTORS))
    return f"{_FACTORS} factors"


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
