"""Counts of events as of any moment. Only events strictly before the moment are seen."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]

NEVER = 2**34 - 1
"""Later than any real time."""


class Timeline:
    """Events, each with a key, such as an article or a feed, and a time."""

    def __init__(self, keys: ArrayLike, times: ArrayLike, weights: Ints | None = None) -> None:
        """Weights are whole numbers, so that a total never depends on other keys' events through rounding."""
        stamps = _stamps(keys, times)
        order = np.argsort(stamps)
        self._events = stamps[order]
        self._totals = None if weights is None else np.concatenate([[0], np.cumsum(weights[order])])

    def count(self, keys: ArrayLike, moments: Ints, window: int | Ints = NEVER) -> Ints:
        """The events' number, or their total weight."""
        first, end = self._before(keys, moments - window), self._before(keys, moments)
        return end - first if self._totals is None else self._totals[end] - self._totals[first]

    def seconds_since(self, keys: ArrayLike, moments: Ints) -> NDArray[np.float64]:
        """Since the key's latest event; NaN where it has none."""
        if not len(self._events):
            return np.full(len(moments), np.nan)
        ends = self._before(keys, moments)
        elapsed = _stamps(keys, moments) - self._events[ends - 1]
        return np.where((ends > 0) & (elapsed <= moments), elapsed, np.nan)

    def seconds_back(self, keys: ArrayLike, moments: Ints, events: Ints) -> Ints:
        """To the earliest of the key's latest `events`, of which it must have as many. 0 for none."""
        if not len(self._events):
            return np.zeros(len(moments), np.int64)
        earliest = self._events[self._before(keys, moments) - np.maximum(events, 1)]
        return np.where(events > 0, _stamps(keys, moments) - earliest, 0)

    def _before(self, keys: ArrayLike, moments: Ints) -> Ints:
        return np.searchsorted(self._events, _stamps(keys, moments)).astype(np.int64, copy=False)


def _stamps(keys: ArrayLike, times: ArrayLike) -> Ints:
    # On a few values `np.clip` takes several times as long.
    bounded = np.minimum(np.maximum(np.asarray(times, np.int64), 0), NEVER)
    stamps: Ints = np.asarray(keys, np.int64) * (NEVER + 1) + bounded
    return stamps
