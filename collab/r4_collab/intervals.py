"""Intervals for an A/B test that is looked at again and again.

A confidence sequence assumes that an outcome, once counted, stays. Here a user who returns changes theirs, so a fixed
group of users can drift across any such bound without one user being added. Each day therefore spends its own part of
the level, and the parts sum to the level: a union bound, which holds however the days depend on each other. The
interval is also never narrower than a confidence sequence over the users, which guards the looks within a day.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, sqrt
from statistics import NormalDist
from typing import NamedTuple

LEVEL = 0.05
"""The chance of any false finding in an experiment: over all days, arms and measures together."""
LEAST_USERS = 30
_MEASURES = 2
_MISMATCH_LEVEL = 0.001
_DAYS_FOR_HALF = 14
"""Half of the level is spent by this day."""
_MIXTURE_USERS = 200
"""Of Robbins' normal mixture. It is tightest at about ten times as many users."""


class Sample(NamedTuple):
    """One arm's outcomes: one for each user, from 0 to 1."""

    users: int = 0
    total: float = 0
    squares: float = 0

    @property
    def mean(self) -> float:
        return self.total / self.users


@dataclass(frozen=True)
class Difference:
    """An arm's rate less the first arm's. All are shares, so 0.01 is one point."""

    estimate: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


def differences(arms: Sequence[Sample], day: int) -> list[Difference | None]:
    """Of one measure, for each arm after the first; None where there are too few users. The first day is 1."""
    first, *others = arms
    return [_difference(first, other, day, LEVEL / _MEASURES / len(others)) for other in others]


def is_mismatched(users: Sequence[int], weights: Sequence[float], day: int) -> bool:
    """Whether the arms' sizes stray further from their weights than chance explains."""
    if not (total := sum(users)):
        return False
    limit = _standard_errors(_MISMATCH_LEVEL / len(users), day, total) ** 2
    for count, weight in zip(users, weights, strict=True):
        expected = total * weight / sum(weights)
        # The G statistic, which unlike chi-squared holds for an arm that expects a handful.
        cells = ((count, expected), (total - count, total - expected))
        if 2 * sum(seen * log(seen / due) for seen, due in cells if seen) > limit:
            return True
    return False


def _difference(first: Sample, other: Sample, day: int, level: float) -> Difference | None:
    if min(first.users, other.users) < LEAST_USERS:
        return None
    both = Sample(first.users + other.users, first.total + other.total, first.squares + other.squares)
    z = _standard_errors(level, day, both.users)
    # With rare outcomes and unequal arms, each of the two estimates is too small in one tail.
    apart = sum(_variance(arm, z**2 / 2) / arm.users for arm in (first, other))
    pooled = _variance(both, 0) * (1 / first.users + 1 / other.users)
    estimate, margin = other.mean - first.mean, z * sqrt(max(apart, pooled))
    return Difference(estimate, max(estimate - margin, -1), min(estimate + margin, 1))


def _variance(sample: Sample, added: float) -> float:
    """With `added` more outcomes of 0 and of 1, as Agresti and Coull's, so that none seen is not taken for none."""
    users = sample.users + 2 * added
    return max((sample.squares + added) / users - ((sample.total + added) / users) ** 2, 0) * users / (users - 1)


def _standard_errors(level: float, day: int, users: int) -> float:
    todays = level * _DAYS_FOR_HALF / ((day + _DAYS_FOR_HALF - 1) * (day + _DAYS_FOR_HALF))
    sequence = sqrt((1 + _MIXTURE_USERS / users) * log((1 + users / _MIXTURE_USERS) / level**2))
    return max(-NormalDist().inv_cdf(todays / 2), sequence)
