"""The newest items: by their date, or else by their first event or description."""

import numpy as np

from r4_collab.arrays import Mask
from r4_collab.catalog import Catalog, History
from r4_collab.models.base import Scores, ScoringModel
from r4_collab.pulse import LONGEST_SILENCE, Pulse
from r4_common.clock import DAY, HOUR

_FAINT = 1e-10
AGELESS = _FAINT
"""The score of an item with neither a date nor an event."""


class Latest(ScoringModel):
    source = "latest"

    def __init__(self, catalog: Catalog, pulse: Pulse) -> None:
        self.catalog, self._pulse = catalog, pulse

    def score(self, history: History, allowed: Mask) -> Scores:
        return self.likeness(-1)

    def likeness(self, item: int) -> Scores:
        # Within one second, the item that came last is the newest.
        ages = self._pulse.now - self._pulse.born - np.linspace(0, 0.5, self.catalog.size)
        # Those described after the newest event are all of age zero, but keep their order.
        values = 1 / (1 + np.maximum(ages / HOUR, ages * _FAINT))
        return Scores(np.fmax(values, AGELESS), lambda item: _how_new(float(ages[item])))


def _how_new(age: float) -> str:
    if np.isnan(age):
        return "not yet chosen by anyone"
    if age < HOUR:
        return "new"
    # The pulse shortens longer silences, so it cannot say more.
    if age >= LONGEST_SILENCE:
        return "among the newest, though over a week old"
    return f"{age / HOUR:.0f} h old" if age < 2 * DAY else f"{age / DAY:.0f} days old"
