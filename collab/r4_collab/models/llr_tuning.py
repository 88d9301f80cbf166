"""Chooses llr's weights and its sense of recency on held-out events."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from r4_collab.arrays import Floats, best, sum_by
from r4_collab.holdout import Case, Holdout, discounts
from r4_collab.models.llr import Llr, Weights

FEWEST_CASES = 30
_MOST_CASES = 1200
_MEMORIES = (100, 20, 6)
_STEPS = (0, 0.03, 0.1, 0.3, 1, 3, 10)
_CANDIDATES = 100
_PLACES = 20


def choose_weights(trials: Sequence[tuple[Llr, Holdout]]) -> Weights | None:
    """Each model was fitted without the future that is held out. None if there are too few to tell."""
    cases = [(model, case) for model, held in trials for case in held.cases(_MOST_CASES // len(trials))]
    if len(cases) < FEWEST_CASES:
        return None
    start = trials[0][0].weights
    _, memory, weights = max((_search(cases, start, memory) for memory in _MEMORIES), key=lambda it: it[0])
    count = len(start.actions)
    return replace(start, linked=weights[:count], own=weights[count:], memory=memory)


def _search(cases: list[tuple[Llr, Case]], start: Weights, memory: float) -> tuple[float, float, list[float]]:
    """Moves one weight at a time to the step with the best nDCG."""
    weights = start.linked + start.own
    evidence, gains = np.zeros((len(cases), _CANDIDATES, len(weights)), np.float32), np.zeros((len(cases), _CANDIDATES))
    for row, (model, case) in enumerate(cases):
        votes = model.evidence(case.history, memory)
        items, slots = np.unique(np.concatenate([kind.targets for kind in votes]), return_inverse=True)
        owners = np.split(slots, np.cumsum([len(kind.targets) for kind in votes[:-1]]))
        totals = np.stack([sum_by(own, kind.amounts, len(items)) for own, kind in zip(owners, votes, strict=True)])
        totals *= case.allowed(model.catalog)[items]
        # Each kind of evidence gets its best items in, whatever weight it ends with.
        shares = totals / totals.max(axis=1, keepdims=True, initial=1e-9)
        candidates = np.sort(best(shares.max(axis=0), _CANDIDATES))
        evidence[row, : len(candidates)] = totals[:, candidates].T
        hits = np.isin(items[candidates], case.wanted)
        gains[row, : len(candidates)] = hits / discounts(_PLACES)[: len(case.wanted)].sum()

    def quality(weights: list[float]) -> float:
        scores: Floats = evidence @ np.array(weights, np.float32)
        order = np.argsort(-scores, axis=1)[:, :_PLACES]
        return float((np.take_along_axis(gains * (scores > 0), order, axis=1) @ discounts(_PLACES)).mean())

    reached = quality(weights)
    # The primary action's links keep weight 1, and its own items are dropped from every list anyway.
    free = [kind for kind in range(len(weights)) if kind % len(start.actions)]
    for kind in free * 2:
        for step in _STEPS:
            tried = [*weights[:kind], step, *weights[kind + 1 :]]
            if (found := quality(tried)) > reached:
                reached, weights = found, tried
    return reached, memory, weights
