"""Boosts trees from the prior. The less data there is, the fewer and smaller they are."""

import math
import os
from collections.abc import Callable

import numpy as np

from r4_common.cores import usable_cores
from r4_rank.model import Model
from r4_train.examples import Examples
from r4_train.metrics import Doubles

# More of these can only ever count for an article, or only against it, whatever a few clicks suggest.
_DIRECTIONS = {"stated": 1, "disliked": -1, "feed_refusals": -1}
_LEAST_CURVATURE = 1e-3
_SIZE_OF_A_POOL_MODEL = 0.6
_ROWS_PER_THREAD = 50_000


def fit(examples: Examples, now: int) -> Model:
    return Model(
        _trees(examples, 1), sorted(examples.features), now, int(examples.times[-1]), int(examples.labels.sum())
    )


def fit_pools(pools: Examples) -> str:
    return _trees(pools, _SIZE_OF_A_POOL_MODEL)


def _trees(examples: Examples, greatest_size: float) -> str:
    import lightgbm

    names = sorted(examples.features)
    # From 0 at 50 clicks to 1 at 10,000.
    size = float(np.clip(math.log10(examples.labels.sum() / 50) / 2.3, 0, greatest_size))
    settings = {
        "objective": _choice_loss(examples),
        "learning_rate": 0.15,
        "num_leaves": round(4 * 10 ** (size**2)),
        "min_data_in_leaf": round(20 + 30 * size),
        "feature_fraction": 0.5 - 0.2 * size,
        "lambda_l2": 20 + 30 * size,
        "extra_trees": True,
        "max_bin": 63,
        "monotone_constraints": [_DIRECTIONS.get(name, 0) for name in names],
        "feature_pre_filter": False,
        "num_threads": _threads(len(examples.labels)),
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    matrix = np.column_stack([examples.features[name] for name in names])
    data = lightgbm.Dataset(matrix, examples.labels, init_score=examples.prior + examples.offsets, feature_name=names)
    booster = lightgbm.train(settings, data, round(50 * 5 ** (size**2)))
    return booster.model_to_string()


def _threads(rows: int) -> int:
    # 0 leaves it to OpenMP, which obeys that variable but sees no container's CPU limit.
    return 0 if "OMP_NUM_THREADS" in os.environ else min(usable_cores(), rows // _ROWS_PER_THREAD + 1)


def _choice_loss(examples: Examples) -> Callable[[Doubles, object], tuple[Doubles, Doubles]]:
    """The softmax over each visit. Unlike LambdaRank it keeps scores on the prior's scale, which the list relies on."""
    starts, sizes, clicks = examples.starts[:-1], examples.sizes, np.repeat(examples.clicks, examples.sizes)

    def gradient_and_curvature(scores: Doubles, _: object) -> tuple[Doubles, Doubles]:
        odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
        chances = odds / np.repeat(np.add.reduceat(odds, starts), sizes)
        return clicks * chances - examples.labels, clicks * chances * (1 - chances) + _LEAST_CURVATURE

    return gradient_and_curvature
