"""Fits the blend's ranker, and lets it answer only if it beats every simpler model on later visits."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from r4_collab.arrays import Floats, offsets_of
from r4_collab.holdout import discounts
from r4_collab.models.blend_examples import Example
from r4_collab.models.blend_features import MODELS_USED
from r4_collab.models.blend_ranker import DEFAULT_WEIGHTS, Ranker, default_weights, is_cold, shortlist, signals
from r4_collab.verdict import Verdict
from r4_common.cores import usable_cores

FEWEST_EXAMPLES = 30
_FEWEST_FOR_TREES = 100
_GAINS = discounts(10)
_SHARE_JUDGED = 0.3
_PULL_TO_DEFAULTS = 1.0
_MOST_ROUNDS = 120
_EXAMPLES_PER_ROUND = 10
_PARAMETERS = {
    "objective": "lambdarank",
    "learning_rate": 0.07,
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
_NEVER_IGNORED = ("content", "closeness")
"""These alone order the items without events, of which the examples may say nothing."""


def train_blend(examples: Sequence[Example | None], folder: Path) -> tuple[str, Verdict]:
    """The examples are in the order of time. Returns a few words, and which model is to answer."""
    usable = [example for example in examples if example]
    if len(usable) < FEWEST_EXAMPLES:
        note = f"a fixed formula: a ranker needs {FEWEST_EXAMPLES} later visits to learn from, and has {len(usable)}"
        return note, Verdict("blend", {}, 0)
    cut = round(len(examples) * (1 - _SHARE_JUDGED))
    with ThreadPoolExecutor(usable_cores()) as pool:
        earlier, final = pool.map(fit_ranker, (list(filter(None, examples[:cut])), usable))
    final.save(folder)
    gains = {name: np.array([_ndcg(it, name) for it in examples]) for name in MODELS_USED}
    blend = np.array([_ndcg(example, earlier) for example in examples[cut:]])
    judged = {"blend": float(blend.mean())} | {name: float(own[cut:].mean()) for name, own in gains.items()}
    rival = max(_rivals(gains, blend), key=judged.__getitem__)
    figures = f"nDCG@10 on the latest {len(blend):,} visits is {judged['blend']:.3f}, {rival}'s {judged[rival]:.3f}"
    if judged[rival] > judged["blend"]:
        return f"lost to {rival}, which answers by default instead: {figures}", Verdict(rival, judged, len(blend))
    return f"a ranker trained on {len(usable):,} visits; {figures}", Verdict("blend", judged, len(blend))


def _rivals(gains: dict[str, Floats], blend: Floats) -> list[str]:
    """The best simple model over all visits, and any that is clearly ahead of the blend on the latest.

    On few visits, one of a dozen models would otherwise always win by luck.
    """
    leads = {name: own[-len(blend) :] - blend for name, own in gains.items()}
    clear = [name for name, lead in leads.items() if lead.mean() > 2 * lead.std() / len(lead) ** 0.5]
    return [max(gains, key=lambda name: gains[name].mean()), *clear]


def _ndcg(example: Example | None, by: str | Ranker) -> float:
    """Each model's ten best are among the candidates, so its list can be told from its feature."""
    if example is None:
        return 0
    features = example.named
    scores = by.margins(features) if isinstance(by, Ranker) else np.maximum(features[by], 0)
    # As in a real list, popular items fill the places for which a model has nothing.
    top = np.lexsort((-features["popular"], -scores))[: len(_GAINS)]
    return float(_GAINS[: len(top)] @ example.chosen[top] / _GAINS[: example.wanted].sum())


def fit_ranker(examples: Sequence[Example]) -> Ranker:
    if not examples:
        return Ranker(default_weights())
    inputs = np.concatenate([signals(example.named) for example in examples], axis=1, dtype=np.float32)
    chosen, sizes = np.concatenate([it.chosen for it in examples]), [len(it.chosen) for it in examples]
    weights = _fit_weights(inputs, chosen.astype(np.float32), sizes)
    margins = np.split(weights.astype(np.float32) @ inputs, np.cumsum(sizes)[:-1])
    del inputs
    shortlists = ((example, own, shortlist(own)) for example, own in zip(examples, margins, strict=True))
    groups = [
        (it.features.T[first], it.chosen[first], own[first]) for it, own, first in shortlists if it.chosen[first].any()
    ]
    if len(groups) < _FEWEST_FOR_TREES:
        return Ranker(weights)
    import lightgbm

    rows, chosen, starts = map(np.concatenate, zip(*groups, strict=True))
    data = lightgbm.Dataset(rows, chosen, group=[len(group[1]) for group in groups], init_score=starts)
    trees = lightgbm.train(_PARAMETERS, data, min(len(groups) // _EXAMPLES_PER_ROUND, _MOST_ROUNDS))
    cold = is_cold(dict(zip(examples[0].names, rows.T, strict=True)))
    return Ranker(weights, trees, bool((cold & chosen).sum() >= _FEWEST_FOR_TREES))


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

    bounds = [(weight / 4 if name in _NEVER_IGNORED else 0, None) for name, weight in DEFAULT_WEIGHTS.items()]
    bounds += [(0, None)] * len(DEFAULT_WEIGHTS)
    return np.asarray(minimize(loss, defaults, jac=True, bounds=bounds, options={"maxiter": 40}).x)
