"""Simulated users of an A/B test, and its reports, look by look."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import stats

from r4_collab.arrays import Floats, Mask
from r4_collab.intervals import LEAST_USERS, LEVEL, Sample, differences

Test: TypeAlias = Callable[[Floats, int], Floats]
"""Takes sums by run, measure, arm and `Sample` field, and the day. Gives bounds by run, measure, later arm and side."""


@dataclass(frozen=True)
class Audience:
    """Half of the users come once. The others return at rates with a Pareto tail, and their appetites drift."""

    users: int
    days: int
    weights: Sequence[float] = (1, 1)
    looks_a_day: int = 1
    is_closed: bool = False
    """Everyone is there from the first day, and returns."""
    conversion: float = 0.01
    """For each list."""
    lift: float = 0
    """By what share the last arm's lists are clicked more often."""

    def outcomes(self, draw: np.random.Generator) -> Iterator[Floats]:
        """At each look, every user's part in the sums, by treatment (without the lift, with it), measure and field."""
        looks, n = self.days * self.looks_a_day, self.users
        arrival = np.zeros(n) if self.is_closed else draw.integers(looks, size=n)
        pace = np.minimum(draw.pareto(1.2, n), 500) * (self.is_closed or draw.random(n) < 0.5) / self.looks_a_day
        appetite, lists, clicked, converted = draw.normal(size=n), np.zeros(n), np.zeros((2, n)), np.zeros(n, bool)
        memory = 0.9 ** (1 / self.looks_a_day)
        for look in range(looks):
            appetite = memory * appetite + np.sqrt(1 - memory**2) * draw.normal(size=n)
            new = (arrival == look) * draw.geometric(0.5, n) + (arrival < look) * draw.poisson(pace)
            chance = 1 / (1 + np.exp(2.5 - appetite))
            clicks = draw.binomial(new, chance)
            extra = draw.binomial(new - clicks, np.minimum(self.lift * chance / (1 - chance), 1))
            lists, clicked = lists + new, clicked + np.stack([clicks, clicks + extra])
            converted |= draw.binomial(new, self.conversion) > 0
            values = np.stack(np.broadcast_arrays(clicked / np.maximum(lists, 1), converted), axis=1)
            yield np.stack(np.broadcast_arrays(lists > 0, values, values**2), axis=2)


@dataclass(frozen=True)
class Runs:
    """By run, or by run and look."""

    alarms: Mask
    """Some interval leaves out 0."""
    found: Mask
    """The last arm's click-through is said to be higher."""
    missed: Mask
    """Some interval leaves out the true difference."""


def simulate(audience: Audience, tests: Sequence[Test], crowds: int, splits: int, seed: int = 0) -> list[Runs]:
    """Each crowd of users is split into arms many times, and each split is a run."""
    draw, arms = np.random.default_rng(seed), len(audience.weights)
    seen = np.zeros((len(tests), 3, crowds, splits, audience.days * audience.looks_a_day), bool)
    for crowd in range(crowds):
        drawn = draw.choice(arms, (splits, audience.users), p=np.divide(audience.weights, sum(audience.weights)))
        members = [(drawn == arm).astype(float) for arm in range(arms)]
        for look, outcomes in enumerate(audience.outcomes(draw)):
            parts = [outcomes[int(arm == arms - 1)].reshape(6, -1).T for arm in range(arms)]
            sums = np.stack([(one @ part).reshape(-1, 2, 3) for one, part in zip(members, parts, strict=True)], axis=2)
            truth = np.zeros((2, arms - 1))
            truth[:, -1] = (outcomes[1, :, 1] - outcomes[0, :, 1]).sum(axis=1) / max(outcomes[0, 0, 0].sum(), 1)
            for number, test in enumerate(tests):
                low, high = np.moveaxis(test(sums, look // audience.looks_a_day + 1), -1, 0)
                alarms, missed = (((low > value) | (high < value)).any(axis=(1, 2)) for value in (0, truth))
                seen[number, :, crowd, :, look] = alarms, low[:, 0, -1] > 0, missed
    return [Runs(*one.reshape(3, crowds * splits, -1)) for one in seen]


def ours(sums: Floats, day: int) -> Floats:
    found = [
        (one.low, one.high) if one else (-1, 1)
        for arms in sums.reshape(-1, *sums.shape[2:]).tolist()
        for one in differences([Sample(*arm) for arm in arms], day)
    ]
    return np.reshape(found, (len(sums), 2, -1, 2))


def t_test(sums: Floats, day: int) -> Floats:
    """Welch's, on the same outcomes and with the same allowance for arms and measures. It is right for one look."""
    users, total, squares = np.moveaxis(sums, -1, 0)
    users = np.where(users < LEAST_USERS, np.nan, users)
    means = total / users
    errors = np.maximum(squares / users - means**2, 1e-12) / (users - 1)
    both, parts = errors[..., 1:] + errors[..., :1], errors**2 / (users - 1)
    t = stats.t.isf(LEVEL / 2 / both[0].size, both**2 / (parts[..., 1:] + parts[..., :1]))
    estimate, margin = means[..., 1:] - means[..., :1], t * np.sqrt(both)
    return np.stack([estimate - margin, estimate + margin], axis=-1)
