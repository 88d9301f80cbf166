"""Fits the blend's ranker, and lets it answer only if it beats every simpler model on later visits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from r4_collab.arrays import Floats, offsets_of
from r4_collab.holdout import discounts
from r4_collab.models.blend_examples import Example
from r4_collab.models.blend_features import MODELS_USED
from r4_collab.models.blend_ranker import DEFAULT_WEIGHTS, Ranker, default_weights, signals
from r4_collab.verdict import Verdict

FEWEST_EXAMPLES = 100
_SHARE_JUDGED = 0.3
_PULL_TO_DEFAULTS = 1.0
_MOST_ROUNDS = 150
_EXAMPLES_PER_ROUND = 12
_PARAMETERS = {
    "objective": "lambdarank",
    "learning_rate": 0.05,
    "num_leaves": 15,
    "min_data_in_leaf": 100,
    "lambda_l2": 10,
    "feature_fraction": 0.5,
    "extra_trees": True,
    "max_bin": 63,
    "deterministic": True,
    "force_row_wise": True,
    # The examples are few, and OpenMP's threads spin for minutes on a busy machine.
    "num_threads": 1,
    "verbosity": -1,
}
_ONLY_RAISING = ("content", "closeness", "raw content", "raw closeness")
"""These alone order the items without events, of which the examples may say nothing."""


def train_blend(examples: Sequence[Example | None], folder: Path) -> tuple[str, Verdict]:
    """The examples are in the order of time. Returns a few words, and which model is to answer."""
    usable = [example for example in examples if example]
    if len(usable) < FEWEST_EXAMPLES:
        note = f"a fixed formula: a ranker needs {FEWEST_EXAMPLES} later visits to learn from, and has {len(usable)}"
        return note, Verdict("blend", {}, 0)
    cut = round(len(examples) * (1 - _SHARE_JUDGED))
    judged = judge(fit_ranker([example for example in examples[:cut] if example]), examples[cut:])
    fit_ranker(usable).save(folder)
    rival = max(MODELS_USED, key=judged.__getitem__)
    visits = len(examples) - cut
    figures = f"nDCG@10 on the latest {visits:,} visits is {judged['blend']:.3f}, {rival}'s {judged[rival]:.3f}"
    verdict = Verdict(rival if judged[rival] > judged["blend"] else "blend", judged, visits)
    if verdict.serves != "blend":
        return f"lost to {rival}, which answers by default instead: {figures}", verdict
    return f"a ranker trained on {len(usable):,} visits; {figures}", verdict


def judge(ranker: Ranker, examples: Sequence[Example | None]) -> dict[str, float]:
    """Each model's ten best are among the candidates, so its list can be told from its feature."""
    totals, gains = dict.fromkeys(["blend", *MODELS_USED], 0.0), discounts(10)
    for example in filter(None, examples):
        features = dict(zip(example.names, example.features, strict=True))
        for name, scores in (
            {name: features[name] for name in MODELS_USED} | {"blend": ranker.margins(features)}
        ).items():
            # As in a real list, popular items fill the places for which a model has nothing.
            top = np.lexsort((-features["popular"], -(scores if name == "blend" else np.maximum(scores, 0))))[:10]
            totals[name] += gains[: len(top)] @ example.chosen[top] / gains[: example.wanted].sum()
    return {name: round(total / len(examples), 5) for name, total in totals.items()}


def fit_ranker(examples: Sequence[Example]) -> Ranker:
    if not examples:
        return Ranker(default_weights())
    names, features = examples[0].names, np.concatenate([example.features for example in examples], axis=1)
    chosen, sizes = np.concatenate([it.chosen for it in examples]), [len(it.chosen) for it in examples]
    inputs = signals(dict(zip(names, features, strict=True))).astype(np.float32)
    weights = _fit_weights(inputs, chosen.astype(np.float32), sizes)
    if not (rounds := min(len(examples) // _EXAMPLES_PER_ROUND, _MOST_ROUNDS)):
        return Ranker(weights)
    import lightgbm

    rows = lightgbm.Dataset(features.T, chosen, group=sizes, init_score=weights @ inputs)
    constraints = [int(name in _ONLY_RAISING) for name in names]
    return Ranker(weights, lightgbm.train(_PARAMETERS | {"monotone_constraints": constraints}, rows, rounds))


def _fit_weights(inputs: Floats, chosen: Floats, sizes: Sequence[int]) -> Floats:
    """A softmax over each example's candidates. No weight is negative, so no source's best can sink an item."""
    from scipy.optimize import minimize

    starts, defaults = offsets_of(np.array(sizes))[:-1], default_weights()
    targets = chosen / np.repeat(np.add.reduceat(chosen, starts), sizes)

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = weights.astype(np.float32) @ inputs
        powers = np.exp(margins := margins - np.repeat(np.maximum.reduceat(margins, starts), sizes))
        totals = np.add.reduceat(powers, starts)
        pull = _PULL_TO_DEFAULTS * (weights - defaults)
        value = np.log(totals).sum(dtype=float) - (targets * margins).sum(dtype=float) + pull @ (weights - defaults) / 2
        return value, inputs @ (powers / np.repeat(totals, sizes) - targets) + pull

    bounds = [(weight / 4 if name in _ONLY_RAISING else 0, None) for name, weight in DEFAULT_WEIGHTS.items()]
    bounds += [(0, None)] * len(DEFAULT_WEIGHTS)
    return np.asarray(minimize(loss, defaults, jac=True, bounds=bounds, options={"maxiter": 40}).x)
