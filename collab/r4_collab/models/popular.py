"""What most users chose lately. It is also the fallback of every other model."""

from pathlib import Path

import numpy as np

from r4_collab.arrays import Floats, Mask, best, load_array, padded, save_arrays, sum_by
from r4_collab.catalog import Catalog, History
from r4_collab.dataset import Dataset
from r4_collab.holdout import discounts, hold_out
from r4_collab.models.base import Scores, ScoringModel, Training
from r4_common import clock

_HALF_LIVES_IN_DAYS = (30, 365, 7, 1)
# Keeps items in order, and on offer, that were chosen long ago or only by a secondary action.
_FLOOR = 1e-4


def fit(training: Training, folder: Path) -> str:
    data = training.data
    primary = data.where(data.catalog.is_primary(data.actions))
    choices = primary.where(primary.latest_of_pairs())
    days = _choose_half_life(choices)
    ever = sum_by(data.items[data.latest_of_pairs()], None, data.catalog.size)
    save_arrays(folder, scores=_decayed(choices, days) + _FLOOR * np.log1p(ever))
    return f"a half-life of {days} days"


def _decayed(choices: Dataset, days: int) -> Floats:
    # Ages count back from the log's end, so an old log still ranks; a date in the future counts as now.
    ages = np.maximum(min(int(choices.times.max(initial=0)), clock.now()) - choices.times, 0)
    return sum_by(choices.items, 0.5 ** (ages / (days * clock.DAY)), choices.catalog.size)


def _choose_half_life(choices: Dataset) -> int:
    if not len(choices):
        return _HALF_LIVES_IN_DAYS[0]
    held = hold_out(choices, "time")
    later = sum_by(held.future.items, None, choices.catalog.size)

    def gain(days: int) -> float:
        top = best(_decayed(held.past, days), 50)
        return float(later[top] @ discounts(len(top)))

    return max(_HALF_LIVES_IN_DAYS, key=gain)


class Popular(ScoringModel):
    source = "popular"

    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self.catalog, self._values = catalog, load_array(folder, "scores")

    @property
    def scores(self) -> Scores:
        return Scores(padded(self._values, self.catalog.size), lambda _: "popular lately")

    def score(self, history: History, allowed: Mask) -> Scores:
        return self.scores

    def likeness(self, item: int) -> Scores:
        return self.scores
