"""Boosts trees from the prior. The less data there is, the smaller they are."""

import numpy as np

from r4_common.cores import usable_cores
from r4_rank.model import Model
from r4_train.examples import Examples

_ROWS_WORTH_THREADS = 50_000


def fit(examples: Examples, now: int) -> Model:
    import lightgbm

    clicks = int(examples.labels.sum())
    names = sorted(examples.features)
    settings = {
        "objective": "lambdarank",
        "learning_rate": 0.05,
        "num_leaves": int(np.clip(np.sqrt(clicks) / 3, 3, 48)),
        "min_data_in_leaf": 20,
        "lambda_l2": 10,
        "max_bin": 63,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    matrix = np.column_stack([examples.features[name] for name in names])
    data = lightgbm.Dataset(
        matrix, examples.labels, group=examples.sizes, init_score=examples.prior, feature_name=names
    )
    booster = lightgbm.train(settings, data, 60)
    return Model(booster.model_to_string(), names, now, int(examples.times[-1]), clicks)
