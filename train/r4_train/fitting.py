"""Boosts trees from the prior. The less data there is, the fewer and smaller they are."""

import math

import numpy as np

from r4_rank.model import Model
from r4_train.examples import Examples

# More of these can only ever count for an article, or only against it, whatever a few clicks suggest.
_DIRECTIONS = {"stated": 1, "disliked": -1, "feed_refusals": -1}


def fit(examples: Examples, now: int) -> Model:
    import lightgbm

    clicks, names = int(examples.labels.sum()), sorted(examples.features)
    # From 0 at 50 clicks to 1 at 10,000.
    size = float(np.clip(math.log10(clicks / 50) / 2.3, 0, 1))

    settings = {
        "objective": "lambdarank",
        "learning_rate": 0.06 + 0.04 * size,
        "num_leaves": round(4 * 10**size),
        "min_data_in_leaf": round(20 + 30 * size),
        "feature_fraction": 0.5 - 0.2 * size,
        "lambda_l2": 10,
        "max_bin": 63,
        "monotone_constraints": [_DIRECTIONS.get(name, 0) for name in names],
        "num_threads": 1,
        "force_col_wise": True,
        "verbosity": -1,
    }
    matrix = np.column_stack([examples.features[name] for name in names])
    data = lightgbm.Dataset(
        matrix, examples.labels, group=examples.sizes, init_score=examples.prior, feature_name=names
    )
    booster = lightgbm.train(settings, data, round(50 * 4**size))
    return Model(booster.model_to_string(), names, now, int(examples.times[-1]), clicks)
