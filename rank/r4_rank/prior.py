"""The score before any model is trained, and the start from which every model is boosted."""

import numpy as np

from r4_common.clock import HOUR
from r4_common.vectors import Floats
from r4_rank.features import Features
from r4_rank.parameters import Parameters

PRIOR = "prior"


def prior_terms(f: Features, parameters: Parameters) -> dict[str, Floats]:
    """Log-odds of a click, by cause."""
    long = parameters.long_term_weight
    likeness = 2 * (long * f["like_long"] + (1 - long) * f["like_short"]) + 2 * f["nearest"] + 4 * f["stated"]
    return {
        "age": -parameters.time_weight * np.log1p(f["age"] / (6 * HOUR)),
        "likeness": 2 * (1 - parameters.time_weight) * likeness,
        "dislike": -4 * np.maximum(f["disliked"] - 0.2, 0),
        "feed": 0.3 * np.log1p(f["feed_share"] * 10),
        "skips": -0.7 * np.log1p(f["skips"]),
    }


def prior(features: Features, parameters: Parameters) -> Floats:
    total: Floats = np.sum(list(prior_terms(features, parameters).values()), axis=0, dtype=np.float32)
    return total
