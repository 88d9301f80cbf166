"""What most users chose lately. It is also the fallback of every other model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from r4_collab.arrays import Floats, Mask, best, load_array, padded, save_arrays, sum_by
from r4_collab.catalog import Catalog, History
from r4_collab.dataset import Dataset
from r4_collab.holdout import SHARE_KEPT, discounts
from r4_collab.models.base import Scores, ScoringModel, Training
from r4_collab.parts import TIMES_SAMPLED, Columns, in_parts, spooled
from r4_common import clock

_HALF_LIVES_IN_DAYS = (30, 365, 7, 1)
# Keeps items in order, and on offer, that were chosen long ago or only by a secondary action.
_FLOOR = 1e-4


def fit(training: Training, folder: Path) -> str:
    data, size = training.data, training.data.catalog.size
    chosen = ((part.items, part.times) for part in map(Dataset.choices, data.parts()))
    choices = spooled(training.scratch, (np.int32, np.int64), chosen)
    days = _choose_half_life(choices, size)
    ever = sum(part.users_by_item() for part in data.parts())
    save_arrays(folder, scores=_decayed(choices, size, [days])[0] + _FLOOR * np.log1p(ever))
    return f"a half-life of {days} days"


def _decayed(choices: Columns, size: int, days: Sequence[int], before: float = np.inf) -> Floats:
    """A row of counts for each half-life."""
    # Ages count back from the log's end, so an old log still ranks; a date in the future counts as now.
    end = max((times.max(where=times < before, initial=0) for _, times in in_parts(choices)), default=0)
    counts = np.zeros((len(days), size))
    for items, times in in_parts(choices):
        items, ages = items[times < before], np.maximum(min(end, clock.now()) - times[times < before], 0)
        counts += [sum_by(items, np.exp2(ages / -(half_life * clock.DAY)), size) for half_life in days]
    return counts


def _choose_half_life(choices: Columns, size: int) -> int:
    """The one that best foretells the latest fifth."""
    if not (count := len(choices[0])):
        return _HALF_LIVES_IN_DAYS[0]
    sample = [times[:: count // TIMES_SAMPLED + 1].copy() for _, times in in_parts(choices)]
    cut, later = float(np.quantile(np.concatenate(sample), SHARE_KEPT)), np.zeros(size)
    for items, times in in_parts(choices):
        later += sum_by(items[times >= cut], None, size)
    tops = (best(counts, 50) for counts in _decayed(choices, size, _HALF_LIVES_IN_DAYS, cut))
    return _HALF_LIVES_IN_DAYS[int(np.argmax([later[top] @ discounts(len(top)) for top in tops]))]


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
