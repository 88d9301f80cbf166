"""How near articles lie to what a reader liked, turned down and asked for, at one moment."""

import numpy as np

from r4_common.clock import DAY, HOUR
from r4_common.vectors import Floats, unit
from r4_rank.history import History
from r4_rank.parameters import Parameters
from r4_rank.timeline import Ints

SIMILARITIES = (
    "like_long",
    "like_short",
    "like_session",
    "like_last",
    "nearest",
    "nearest_five",
    "nearest20",
    "nearest_recent",
    "disliked",
    "stated",
)
_LONG_HALF_LIFE = 30 * DAY
_MOST_DISLIKES = 200


class Viewpoint:
    """Cosines between mean-centred vectors, as they stood just before `moment`."""

    def __init__(self, history: History, rows: Ints, moment: int, parameters: Parameters) -> None:
        catalog, liked = history.catalog, history.liked
        self.history, self._moment, self._parameters = history, moment, parameters
        self.rows = rows
        self._centre = catalog.centre(moment)
        self.vectors = unit(catalog.vectors[rows] - self._centre) * catalog.has_vector[rows, None]
        self._span = liked.latest(moment, parameters.long_term_reads)
        self.liked_rows = liked.rows[self._span]
        self._liked = unit(liked.vectors[self._span] - self._centre)
        self.to_liked = self.vectors @ self._liked.T

    def to_stated(self) -> Floats:
        """A column for each stated interest; zero for one that was typed later."""
        stated = self.history.stated
        if not stated:
            return np.empty((len(self.rows), 0), np.float32)
        is_known = np.array([interest.since < self._moment for interest in stated])
        return self._to(np.array([interest.vector for interest in stated])) * is_known

    def similarities(self) -> Floats:
        """A column for each of `SIMILARITIES`."""
        found = np.zeros((len(self.vectors), len(SIMILARITIES)), np.float32)
        if count := len(self.liked_rows):
            liked = self.history.liked
            weights = (liked.act_weights[self._span] * (liked.act_times[self._span] < self._moment)).sum(axis=1)
            times = liked.times[self._span]
            idle = (times[-1] - times).astype(np.float32)
            mixes = np.zeros((4, count), np.float32)
            mixes[0] = weights * np.exp2(-idle / _LONG_HALF_LIFE)
            mixes[1, -self._parameters.short_term_reads :] = weights[-self._parameters.short_term_reads :]
            mixes[2] = weights * np.exp2(-idle / (12 * HOUR))
            mixes[3, -1] = 1
            found[:, :4] = self.vectors @ unit(mixes @ self._liked).T
            nearest = np.sort(self.to_liked, axis=1)
            found[:, 4] = nearest[:, -1]
            found[:, 5] = nearest[:, -5:].mean(axis=1)
            found[:, 6] = nearest[:, -20:].mean(axis=1)
            found[:, 7] = (self.to_liked * np.exp2(-(self._moment - times) / (2 * DAY))).max(axis=1)
        disliked = self.history.disliked
        if len(refused := disliked.vectors[disliked.latest(self._moment, _MOST_DISLIKES)]):
            found[:, 8] = self._to(refused).max(axis=1)
        if self.history.stated:
            found[:, 9] = self.to_stated().max(axis=1)
        return found

    def _to(self, others: Floats) -> Floats:
        return self.vectors @ unit(others - self._centre).T
