"""What the blend learns from: one moment's candidates, and which of them the user went on to choose."""

from typing import NamedTuple

import numpy as np

from r4_collab.arrays import Floats, Ints, Mask
from r4_collab.models.blend_features import Candidates


class Example(NamedTuple):
    names: tuple[str, ...]
    features: Floats
    """A row for each name, and a column for each candidate."""
    chosen: Mask
    wanted: int
    """How many items were chosen, candidates or not."""

    @property
    def named(self) -> dict[str, Floats]:
        return dict(zip(self.names, self.features, strict=True))


def example_of(found: Candidates, wanted: Ints) -> Example | None:
    """None if no candidate was chosen, so that every order does equally badly."""
    if not (chosen := np.isin(found.items, wanted)).any():
        return None
    return Example(tuple(found.features), np.array(list(found.features.values()), np.float32), chosen, len(wanted))
