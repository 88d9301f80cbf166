"""The simple rankings that replay sets R4 beside."""

import numpy as np

from r4_common.clock import DAY, HOUR
from r4_common.vectors import Floats, unit
from r4_rank.history import History
from r4_rank.timeline import Ints
from r4_train.metrics import Doubles

NEWEST, UPSTREAM = "newest first", "upstream's formula"
MOST_CLICKED_WITHIN = {"most clicked in a day": DAY, "most clicked in an hour": HOUR}
_COLD_START_CLICKS = 10
_SHORT_TERM_CLICKS = 10


def personal_baselines(history: History, rows: Ints, moments: Ints) -> dict[str, Doubles]:
    ages = np.maximum(moments - history.catalog.born[rows], 0).astype(np.float64)
    return {NEWEST: -ages, UPSTREAM: _upstream(history, rows, moments, ages)}


def _upstream(history: History, rows: Ints, moments: Ints, ages: Doubles) -> Doubles:
    """The last ranking of beclab/r4: half age, half likeness to the mean of recent and of all clicks."""
    timeliness = 1.8 / (1 + np.exp(-DAY / np.maximum(ages, 1))) - 0.8
    vectors, liked = history.catalog.vectors, history.liked
    clicked = vectors[liked.rows]
    # A second act on an article is its finish, or a star.
    weights = np.where(liked.act_weights[:, 1] > 0, np.float32(0.3), np.float32(0.1))
    sums = np.cumsum(clicked, axis=0)
    counts = np.searchsorted(liked.times, moments)
    scores: Doubles = timeliness.copy()
    for count in np.unique(counts[counts >= _COLD_START_CLICKS]).tolist():
        latest, these = slice(count - _SHORT_TERM_CLICKS, count), counts == count
        taste: Floats = 0.7 * unit(weights[latest] @ clicked[latest]) + 0.3 * unit(sums[count - 1])
        scores[these] = 0.5 * (1 + vectors[rows[these]] @ taste) / 2 + 0.5 * timeliness[these]
    return scores
