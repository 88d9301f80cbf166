"""Holds back the latest fifth of a log, to choose weights on, to train the blend on, or to compare models."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from r4_collab.arrays import Floats, Ints, Mask
from r4_collab.catalog import Catalog, History
from r4_collab.dataset import Dataset
from r4_collab.options import Split

SHARE_KEPT = 0.8


@dataclass(frozen=True)
class Case:
    """A user who went on to take the primary action on items that were new to them."""

    user: int
    history: History
    had: Ints
    wanted: Ints
    moment: float = math.inf
    """When the list is asked for. Only earlier events are known."""

    def allowed(self, catalog: Catalog) -> Mask:
        allowed = catalog.offerable.copy()
        allowed[self.had] = False
        return allowed


@dataclass(frozen=True)
class Holdout:
    past: Dataset
    future: Dataset

    def cases(self, limit: int) -> list[Case]:
        """A sample that is the same each time."""
        return [case for _, case in zip(range(limit), self._shuffled_cases(), strict=False)]

    def _shuffled_cases(self) -> Iterator[Case]:
        past, is_primary = self.past, self.past.catalog.is_primary
        future = self.future.where(is_primary(self.future.actions)).without_dislikes()
        in_both = np.flatnonzero((np.diff(past.offsets) > 0) & (np.diff(future.offsets) > 0))
        for user in np.random.default_rng(0).permutation(in_both).tolist():
            had = past.items[past.span(user)][is_primary(past.actions[past.span(user)])]
            if len(wanted := np.setdiff1d(future.items[future.span(user)], had)):
                yield Case(user, past.history(user), had, wanted)


def hold_out(data: Dataset, split: Split) -> Holdout:
    """`time` cuts the whole log at one moment; `user` cuts each user's own events."""
    if split == "time":
        is_past = data.times < np.quantile(data.times, SHARE_KEPT)
    else:
        is_past = (
            np.arange(1, len(data) + 1) - data.offsets[data.users] <= SHARE_KEPT * np.diff(data.offsets)[data.users]
        )
    return Holdout(data.where(is_past), data.where(~is_past))


def hold_out_at_random(data: Dataset) -> Holdout:
    """For a log without times. All of a user's events on an item fall on one side."""
    pairs = np.unique(data.users.astype(np.int64) * data.catalog.size + data.items, return_inverse=True)[1]
    is_past = (np.random.default_rng(0).random(len(data)) < SHARE_KEPT)[pairs]
    return Holdout(data.where(is_past), data.where(~is_past))


def sample_users(data: Dataset, events: int) -> Dataset:
    """Whole users, with about that many events in all."""
    return data.of_users(np.random.default_rng(0).random(len(data.user_ids)) < events / len(data))


def discounts(n: int) -> Floats:
    """What a hit is worth at each of the first `n` places, in nDCG."""
    return 1 / np.log2(np.arange(n) + 2)
