"""Train's runs over a stretch of visits, each seeing only the visits before it."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from r4_common.clock import HOUR
from r4_common.vectors import Floats
from r4_rank.scorer import Scorer
from r4_train.examples import Examples
from r4_train.promotion import MOST_CLICKS, WINDOW, contest, latest, reason_to_wait


@dataclass
class Schedule:
    """Which scorer was in use when."""

    since: list[int] = field(default_factory=lambda: [0])
    scorers: list[Scorer] = field(default_factory=lambda: [Scorer()])
    fits: int = 0

    def at(self, moment: int) -> Scorer:
        return self.scorers[bisect_right(self.since, moment) - 1]

    def scores(self, examples: Examples) -> Floats:
        """For visits in time order."""
        edges = [*np.searchsorted(examples.times, self.since).tolist(), len(examples)]
        spans = (examples.span(first, end) for first, end in pairwise(edges))
        return np.concatenate(
            [scorer.scores(span.features, span.prior) for scorer, span in zip(self.scorers, spans, strict=True)]
        )


def train_hourly(
    examples: Examples, pools: Examples | None = None, advance: Callable[[int], None] = lambda _: None
) -> Schedule:
    """As the scheduled stage would. `examples` are in time order; `advance` is told of the visits gone by."""
    usable = (examples.clicks > 0) & (examples.clicks < examples.sizes)
    examples = examples if usable.all() else examples.take(np.flatnonzero(usable))
    schedule, tried_through, done = Schedule(), 0, 0
    for hour in np.unique((examples.times // HOUR + 1) * HOUR).tolist():
        first, end = np.searchsorted(examples.times, [hour - WINDOW, hour]).tolist()
        if not reason_to_wait(examples.times[first:end], examples.clicks[first:end], tried_through):
            known = pools and latest(pools.through(hour - 1), MOST_CLICKS)
            verdict = contest(latest(examples.span(first, end), MOST_CLICKS), schedule.scorers[-1], hour, known)
            tried_through = int(examples.times[end - 1])
            schedule.fits += 1
            if verdict.winner:
                schedule.since.append(hour)
                schedule.scorers.append(Scorer(f"model {len(schedule.scorers)}", verdict.winner))
        advance(end - done)
        done = end
    return schedule
