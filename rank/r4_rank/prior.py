"""The score before any model is trained, and the start from which every model is boosted.

Its constants were chosen on EB-NeRD's training week.
"""

import numpy as np

from r4_common.clock import DAY, HOUR
from r4_common.vectors import Floats
from r4_rank.features import Features
from r4_rank.parameters import Parameters

PRIOR = "prior"


def prior_terms(f: Features, parameters: Parameters) -> dict[str, Floats]:
    """Log-odds of a click, by cause."""
    # An article is fresh for three hours, or for longer where few have come after it.
    staleness = np.log(np.clip(np.minimum(f["age"] / (3 * HOUR), f["newer"] / 35), 1, 12))
    long = parameters.long_term_weight
    likeness = 1.5 * (long * f["like_long"] + (1 - long) * f["like_short"]) + f["nearest_five"] + 0.25 * f["nearest"]
    # Until there is enough reading to tell feeds and tags apart, the text has to say it all.
    likeness = likeness * (1 + 30 / (f["reads"] + 15))
    terms = {
        "age": -2 * parameters.time_weight * (1.3 * staleness + 0.2 * np.log1p(f["age"] / DAY)),
        "likeness": 2 * (1 - parameters.time_weight) * likeness,
        "interest": 8 * np.maximum(f["stated"] - 0.15, 0),
        "dislike": -5 * np.maximum(f["disliked"] - 0.2 - 0.3 * np.maximum(f["nearest_five"], 0), 0),
        "habit": 0.4 * f["feed_lift"] + 0.6 * f["feed_click_lift"] + 0.7 * f["tag_lift"] + 0.3 * f["tag_click_lift"],
        "refusals": -0.5 * np.log1p(f["feed_refusals"]),
        "skips": -0.6 * np.log1p(f["skips"]) - 2 * np.log1p(f["skips_hour"]) - 2 * f["was_read"],
    }
    if "crowd_clicks_3h" in f:
        terms["crowd"] = 0.5 * np.log1p(f["crowd_clicks_3h"])
    return terms


def prior(features: Features, parameters: Parameters) -> Floats:
    total: Floats = np.sum(list(prior_terms(features, parameters).values()), axis=0, dtype=np.float32)
    return total
