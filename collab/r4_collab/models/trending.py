"""What most users have touched lately, up to the newest event."""

import numpy as np

from r4_collab.arrays import Mask
from r4_collab.catalog import Catalog, History
from r4_collab.model import HALF_LIVES
from r4_collab.models.base import Scores, ScoringModel
from r4_collab.pulse import Pulse

_LOWEST_EXPONENT = -1000


class Trending(ScoringModel):
    source = "trending"

    def __init__(self, catalog: Catalog, pulse: Pulse, scale: str) -> None:
        self.catalog, self._pulse, self._scale = catalog, pulse, scale

    def score(self, history: History, allowed: Mask) -> Scores:
        return self.likeness(-1)

    def likeness(self, item: int) -> Scores:
        heat = self._pulse.heat(self._scale)
        touched = np.flatnonzero(heat > -np.inf)
        # The decayed count. Where that would round to zero, a tiny number that keeps the order.
        exponents = heat[touched] - self._pulse.now / HALF_LIVES[self._scale]
        values = np.zeros(len(heat))
        values[touched] = np.exp2(np.maximum(exponents, _LOWEST_EXPONENT)) / np.maximum(exponents / _LOWEST_EXPONENT, 1)
        return Scores(values, lambda _: f"trending, with a half-life of {self._scale}")
