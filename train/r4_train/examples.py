"""Visits as rows of features and labels, in time order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from r4_common.vectors import Floats
from r4_rank.crowd import Crowd
from r4_rank.features import Features, features
from r4_rank.history import History
from r4_rank.parameters import Parameters
from r4_rank.prior import prior
from r4_rank.timeline import Ints
from r4_train.visits import Choice


@dataclass(frozen=True)
class Examples:
    features: Features
    prior: Floats
    labels: NDArray[np.bool_]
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
        rows = self._rows_of(visits)
        columns = {name: column[rows] for name, column in self.features.items()}
        return Examples(columns, self.prior[rows], self.labels[rows], self.sizes[visits], self.times[visits])

    def span(self, first: int, end: int) -> "Examples":
        """Shares its arrays with this."""
        rows = slice(self.starts[first], self.starts[end])
        columns = {name: column[rows] for name, column in self.features.items()}
        return Examples(columns, self.prior[rows], self.labels[rows], self.sizes[first:end], self.times[first:end])


def examples_of(history: History, crowd: Crowd | None, visits: Sequence[Choice], parameters: Parameters) -> Examples:
    sizes = np.array([len(visit.urls) for visit in visits], np.int64)
    times = np.array([visit.at for visit in visits], np.int64)
    rows = np.array([history.catalog.row_of[url] for visit in visits for url in visit.urls], np.int64)
    columns = features(history, crowd, rows, np.repeat(times, sizes), parameters)
    labels = np.array([chosen for visit in visits for chosen in visit.chosen], bool)
    return Examples(columns, prior(columns, parameters), labels, sizes, times)


def joined(parts: Sequence[Examples]) -> Examples:
    """In the order given."""
    return Examples(
        {name: np.concatenate([part.features[name] for part in parts]) for name in parts[0].features},
        *(np.concatenate([getattr(part, name) for part in parts]) for name in ("prior", "labels", "sizes", "times")),
    )


def in_time_order(examples: Examples) -> Examples:
    return examples.take(np.argsort(examples.times, kind="stable"))
