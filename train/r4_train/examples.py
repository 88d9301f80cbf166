"""Visits as rows of features and labels, in time order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from r4_common.vectors import Floats
from r4_rank.features import Features, features_of_visits
from r4_rank.learner import Learner
from r4_rank.page import with_standings
from r4_rank.prior import DEFAULTS, Weights, prior
from r4_rank.rivals import supposed_visit
from r4_rank.timeline import Ints
from r4_rank.visits import Choice, offsets_of

_OF_ROWS = ("prior", "labels", "offsets")
_OF_VISITS = ("sizes", "times")
_RIVALS_IN_A_POOL = 10
# Telling a page from the rest is the easier lesson, and takes fewer visits.
_POOL_EVERY = 3


@dataclass(frozen=True)
class Examples:
    features: Features
    prior: Floats
    """With the weights that the reader's earlier visits had taught."""
    labels: NDArray[np.bool_]
    offsets: Floats
    """The log-odds that a row owes to its place on the page, or to the way it was drawn."""
    sizes: Ints
    """Each visit's number of rows."""
    times: Ints

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def starts(self) -> Ints:
        """Each visit's first row, and then the end."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def clicks(self) -> Ints:
        """By visit."""
        return np.diff(np.concatenate([[0], np.cumsum(self.labels)])[self.starts])

    def _rows_of(self, visits: Ints) -> Ints:
        sizes = self.sizes[visits]
        return np.asarray(np.repeat(self.starts[visits] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum()))

    def take(self, visits: Ints) -> "Examples":
        return self._part(self._rows_of(visits), visits)

    def span(self, first: int, end: int) -> "Examples":
        """Shares its arrays with this."""
        return self._part(slice(self.starts[first], self.starts[end]), slice(first, end))

    def through(self, moment: int) -> "Examples":
        return self.span(0, int(np.searchsorted(self.times, moment, side="right")))

    def _part(self, rows: Ints | slice, visits: Ints | slice) -> "Examples":
        return Examples(
            {name: column[rows] for name, column in self.features.items()},
            *(getattr(self, name)[rows] for name in _OF_ROWS),
            *(getattr(self, name)[visits] for name in _OF_VISITS),
        )


def examples_of(learner: Learner, visits: Sequence[Choice]) -> Examples:
    """`learner` holds what came before these visits, and takes them in."""
    columns = features_of_visits(learner.history, learner.crowd, visits, learner.parameters)
    learner.add(visits, columns)
    examples = _examples(visits, columns, learner.on_a_page)
    return replace(examples, features=with_standings(columns, examples.sizes))


def pools_of(learner: Learner, visits: Sequence[Choice]) -> Examples:
    """The clicks of visits that `learner` has taken in, each set against all that the funnel could have offered."""
    history = learner.history
    clicks = [(visit.urls[visit.chosen.index(True)], visit.at) for visit in visits[::_POOL_EVERY] if any(visit.chosen)]
    drawn = (supposed_visit(history, history.catalog.row_of[url], at, _RIVALS_IN_A_POOL) for url, at in clicks)
    pools = [pool for pool in drawn if pool]
    return _examples(pools, features_of_visits(history, learner.crowd, pools, learner.parameters), learner.among_all)


def _examples(visits: Sequence[Choice], columns: Features, weights_at: Callable[[int], Weights]) -> Examples:
    sizes = np.array([len(visit.urls) for visit in visits], np.int64)
    times = np.array([visit.at for visit in visits], np.int64)
    labels = np.array([chosen for visit in visits for chosen in visit.chosen], bool)
    weights = np.array([weights_at(visit.at) for visit in visits]).reshape(len(visits), len(DEFAULTS))
    scores = prior(columns, np.repeat(weights, sizes, axis=0))
    return Examples(columns, scores, labels, offsets_of(visits), sizes, times)


def joined(parts: Sequence[Examples]) -> Examples:
    """In the order given."""
    return Examples(
        {name: np.concatenate([part.features[name] for part in parts]) for name in parts[0].features},
        *(np.concatenate([getattr(part, name) for part in parts]) for name in (*_OF_ROWS, *_OF_VISITS)),
    )


def in_time_order(examples: Examples) -> Examples:
    return examples.take(np.argsort(examples.times, kind="stable"))
