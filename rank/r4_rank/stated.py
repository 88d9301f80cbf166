"""How well articles match the interests that no impression shows, such as typed ones."""

import numpy as np

from r4_common.vectors import Floats, unit
from r4_rank.history import History
from r4_rank.timeline import Ints


def to_stated(history: History, rows: Ints, vectors: Floats, moment: int) -> Floats:
    """A column for each stated interest; zero for one that was typed later. `vectors` are the rows', mean-centred."""
    stated, catalog = history.stated, history.catalog
    if not stated:
        return np.empty((len(rows), 0), np.float32)
    is_known = np.array([interest.since < moment for interest in stated])
    centred = unit(np.array([interest.vector for interest in stated]) - catalog.centre(moment))
    return np.asarray(vectors @ centred.T * is_known * catalog.scale(moment), np.float32)
