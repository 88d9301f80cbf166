"""How near articles lie to what a reader liked, turned down and asked for, at one moment."""

import numpy as np

from r4_common.clock import DAY, HOUR
from r4_common.profile.reading import LONG_HALF_LIFE
from r4_common.vectors import Floats, unit
from r4_rank.history import WHOLE_LOOK, History
from r4_rank.parameters import Parameters
from r4_rank.stated import to_stated
from r4_rank.timeline import Ints

_TO_MEANS = ("like_long", "like_short", "like_session", "like_last")
_TO_NEAREST = ("nearest", "nearest_five", "nearest_twenty", "nearest_recent")
SIMILARITIES = (*_TO_MEANS, *_TO_NEAREST, "like_skipped", "disliked", "stated")
_SESSION_HALF_LIFE = 12 * HOUR
_RECENT_HALF_LIFE = 2 * DAY
_MOST_DISLIKES = 200
_MOST_LOOKS = 600
_LOOKS_SHRINKAGE = 10
_LEAST_SQUARED_LENGTH = 1e-6


class Viewpoint:
    """Likenesses as they stood just before `moment`: cosines of mean-centred vectors, times `Catalog.scale`."""

    def __init__(self, history: History, rows: Ints, moment: int, parameters: Parameters) -> None:
        catalog, liked = history.catalog, history.liked
        self.history, self.rows, self._moment, self._parameters = history, rows, moment, parameters
        self._centre, self._scale = catalog.centre(moment), catalog.scale(moment)
        self.vectors = unit(catalog.vectors[rows] - self._centre) * catalog.has_vector[rows, None]
        self._span = liked.latest(moment, parameters.long_term_reads)
        self.liked_rows = liked.rows[self._span]
        self._liked = liked.centred(self._centre)[self._span]
        self.to_liked = self.vectors @ self._liked.T * self._scale * (rows[:, None] != self.liked_rows)

    def to_stated(self) -> Floats:
        return to_stated(self.history, self.rows, self._moment)

    def similarities(self) -> Floats:
        """A column for each of `SIMILARITIES`."""
        found = np.zeros((len(self.vectors), len(SIMILARITIES)), np.float32)
        if len(self.liked_rows):
            found[:, :-3] = np.column_stack([self._to_means(), *self._to_nearest()])
        found[:, -3] = self._to_skipped()
        disliked = self.history.disliked
        if len(refused := disliked.centred(self._centre)[disliked.latest(self._moment, _MOST_DISLIKES)]):
            found[:, -2] = (self.vectors @ refused.T).max(axis=1) * self._scale
        if self.history.stated:
            found[:, -1] = self.to_stated().max(axis=1)
        return found

    def _to_means(self) -> Floats:
        liked, short = self.history.liked, self._parameters.short_term_reads
        weights = liked.weights(self._span, self._moment)
        idle = self._idle()
        mixes = np.zeros((len(_TO_MEANS), len(weights)), np.float32)
        mixes[0] = weights * np.exp2(-idle / LONG_HALF_LIFE)
        mixes[1, -short:] = weights[-short:]
        mixes[2] = weights * np.exp2(-idle / _SESSION_HALF_LIFE)
        mixes[3, -1] = 1
        return self.vectors @ unit(mixes @ self._liked).T * self._scale

    def _to_nearest(self) -> list[Floats]:
        # What was read three months before the latest reading counts half, so that a taste can be left behind.
        nearest = np.sort(self.to_liked * np.exp2(-((self._idle() / (3 * LONG_HALF_LIFE)) ** 2)), axis=1)
        ages = (self._moment - self.history.liked.times[self._span]).astype(np.float32)
        recent = (self.to_liked * np.exp2(-ages / _RECENT_HALF_LIFE)).max(axis=1)
        return [nearest[:, -1], nearest[:, -5:].mean(axis=1), nearest[:, -20:].mean(axis=1), recent]

    def _to_skipped(self) -> Floats:
        """To the mean of what was lately passed over, which is short while there is little of that."""
        history = self.history
        end = int(np.searchsorted(history.look_times, self._moment))
        span = slice(max(end - _MOST_LOOKS, 0), end)
        rows, row_of_look = np.unique(history.look_rows[span], return_inverse=True)
        weights = np.minimum(np.bincount(row_of_look, history.look_weights[span]) / WHOLE_LOOK, 1).astype(np.float32)
        weights *= (history.closed_at[rows] >= self._moment) & history.catalog.has_vector[rows]
        # The mean of their centred unit vectors, without making each. The catalog's vectors have length one.
        vectors, centre = history.catalog.vectors[rows], self._centre
        shares = weights / np.sqrt(np.maximum(1 - 2 * (vectors @ centre) + centre @ centre, _LEAST_SQUARED_LENGTH))
        mean = (shares @ vectors - shares.sum() * centre) / (weights.sum() + _LOOKS_SHRINKAGE)
        return np.asarray(self.vectors @ mean * self._scale)

    def _idle(self) -> Floats:
        times = self.history.liked.times[self._span]
        return np.asarray(times[-1] - times, np.float32)
