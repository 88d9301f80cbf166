"""How well scores order each visit. Ties count as their average, so that no order is assumed among them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from r4_rank.timeline import Ints

Doubles = NDArray[np.float64]
Labels = NDArray[np.bool_]

_Z_95 = 1.96


class Estimate(NamedTuple):
    mean: float
    margin: float
    """Half the width of the 95% confidence interval; NaN where there is too little to tell."""


class Ranks:
    """Every visit must hold a click and a skip."""

    def __init__(self, scores: NDArray[np.floating], labels: Labels, sizes: Ints) -> None:
        visits = np.repeat(np.arange(len(sizes)), sizes)
        order = np.lexsort((-scores, visits))
        ordered = scores[order]
        is_first = np.ones(len(order), bool)
        is_first[1:] = (ordered[1:] != ordered[:-1]) | (visits[1:] != visits[:-1])
        self._ties = np.cumsum(is_first) - 1
        self._places = (np.arange(1, len(order) + 1) - np.repeat(np.cumsum(sizes) - sizes, sizes)).astype(np.float64)
        self._visits, self._labels, self._sizes = visits, labels[order], sizes
        self._clicks = np.bincount(visits, self._labels, len(sizes))

    def auc(self) -> Doubles:
        clicks = self._clicks
        inversions = self._sum_over_clicks(self._places) - clicks * (clicks + 1) / 2
        return 1 - inversions / (clicks * (self._sizes - clicks))

    def mrr(self) -> Doubles:
        """As MIND and EB-NeRD define it: the mean over a visit's clicks."""
        return self._sum_over_clicks(1 / self._places) / self._clicks

    def ndcg(self, depth: int) -> Doubles:
        gains = (self._places <= depth) / np.log2(self._places + 1)
        best = np.bincount(self._visits, gains * (self._places <= self._clicks[self._visits]), len(self._sizes))
        return self._sum_over_clicks(gains) / best

    def _sum_over_clicks(self, values: Doubles) -> Doubles:
        shared = (np.bincount(self._ties, values) / np.bincount(self._ties))[self._ties]
        return np.asarray(np.bincount(self._visits, shared * self._labels, len(self._sizes)), np.float64)


def estimate(values: Doubles, groups: Ints | None = None) -> Estimate:
    """Values of one group, such as one reader's visits, are not taken for independent."""
    if not len(values):
        return Estimate(np.nan, np.nan)
    mean = float(values.mean())
    codes = np.arange(len(values)) if groups is None else np.unique(groups, return_inverse=True)[1]
    residuals = np.bincount(codes, values - mean)
    if (count := len(residuals)) < 2:
        return Estimate(mean, np.nan)
    return Estimate(mean, _Z_95 * float(np.sqrt((residuals**2).sum() * count / (count - 1))) / len(values))


def deviations_above_chance(auc: Doubles, clicks: Ints, sizes: Ints) -> float:
    """By the Mann-Whitney variance, which is exact for clicks that fall at random."""
    return float((auc - 0.5).sum() / np.sqrt(((sizes + 1) / (12 * clicks * (sizes - clicks))).sum()))
