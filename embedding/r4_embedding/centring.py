"""Puts every encoder's cosines on one scale, so that one set of thresholds serves them all.

Two unrelated texts have a cosine of 0.05 with `bert_v3`, 0.5 with Granite and 0.8 with E5, because the vectors of
those share one direction. Without it, the three spread alike.
"""

import numpy as np

from r4_common.vectors import Floats, unit

UNRELATED_COSINE = 0.05


def common_part(unrelated: Floats) -> Floats:
    """What `centred` must take away to bring these vectors' mean cosine down to `UNRELATED_COSINE`."""
    direction = unit(unit(unrelated).mean(axis=0))
    too_little, enough = np.float32(0), np.float32(1)
    for _ in range(20):
        share = (too_little + enough) / 2
        if mean_cosine(centred(unrelated, share * direction)) > UNRELATED_COSINE:
            too_little = share
        else:
            enough = share
    return too_little * direction


def centred(vectors: Floats, common: Floats) -> Floats:
    """Unit rows. The length of `common` is the share that each loses of what it has in that direction."""
    along = (vectors * unit(common)).sum(axis=1, keepdims=True)
    return unit(vectors - along * common)


def mean_cosine(vectors: Floats) -> float:
    units = unit(vectors)
    return float((units @ units.T)[np.triu_indices(len(units), 1)].mean())
