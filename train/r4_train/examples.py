"""Visits as rows of features and labels, in time order."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from r4_common.clock import DAY
from r4_common.vectors import Floats
from r4_rank.crowd import Crowd
from r4_rank.features import Features, features
from r4_rank.history import History
from r4_rank.parameters import Parameters
from r4_rank.prior import prior
from r4_rank.timeline import Ints
from r4_train.visits import Choice

_BYSTANDERS = 4
_BYSTANDER_AGE = 2 * DAY


@dataclass(frozen=True)
class Examples:
    features: Features
    prior: Floats
    labels: NDArray[np.bool_]
    shown: NDArray[np.bool_]
    """False for a bystander: a recent article that was not on offer."""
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
        return self._by_visit(self.labels)

    @cached_property
    def shown_counts(self) -> Ints:
        return self._by_visit(self.shown)

    def _by_visit(self, marks: NDArray[np.bool_]) -> Ints:
        return np.diff(np.concatenate([[0], np.cumsum(marks)])[self.starts])

    def _rows_of(self, visits: Ints) -> Ints:
        sizes = self.sizes[visits]
        return np.asarray(np.repeat(self.starts[visits] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum()))

    def take(self, visits: Ints) -> "Examples":
        rows = self._rows_of(visits)
        columns = {name: column[rows] for name, column in self.features.items()}
        return Examples(
            columns, self.prior[rows], self.labels[rows], self.shown[rows], self.sizes[visits], self.times[visits]
        )

    def as_shown(self) -> "Examples":
        """Without the bystanders."""
        if (kept := self.shown).all():
            return self
        columns = {name: column[kept] for name, column in self.features.items()}
        return Examples(columns, self.prior[kept], self.labels[kept], kept[kept], self.shown_counts, self.times)

    def span(self, first: int, end: int) -> "Examples":
        """Shares its arrays with this."""
        rows = slice(self.starts[first], self.starts[end])
        columns = {name: column[rows] for name, column in self.features.items()}
        return Examples(
            columns, self.prior[rows], self.labels[rows], self.shown[rows], self.sizes[first:end], self.times[first:end]
        )


def examples_of(history: History, crowd: Crowd | None, visits: Sequence[Choice], parameters: Parameters) -> Examples:
    """A crowd's model is large enough to learn the quirks of what gets shown, and would then misjudge all the rest.

    So its visits each get a few bystanders as skips.
    """
    rows, labels, shown, sizes = [], [], [], []
    for visit in visits:
        offered = [history.catalog.row_of[url] for url in visit.urls]
        others = _bystanders(history, visit.at, offered) if crowd else []
        rows += offered + others
        labels += visit.chosen + [False] * len(others)
        shown += [True] * len(offered) + [False] * len(others)
        sizes.append(len(offered) + len(others))
    times = np.array([visit.at for visit in visits], np.int64)
    columns = features(history, crowd, np.array(rows, np.int64), np.repeat(times, sizes), parameters)
    marks = np.array(labels, bool), np.array(shown, bool)
    return Examples(columns, prior(columns, parameters), *marks, np.array(sizes, np.int64), times)


def _bystanders(history: History, moment: int, offered: list[int]) -> list[int]:
    recent = history.catalog.born_between(moment - _BYSTANDER_AGE, moment)
    drawn = random.Random(moment).sample(range(len(recent)), min(_BYSTANDERS, len(recent)))
    return [row for row in recent[drawn].tolist() if row not in offered]


def joined(parts: Sequence[Examples]) -> Examples:
    """In the order given."""
    return Examples(
        {name: np.concatenate([part.features[name] for part in parts]) for name in parts[0].features},
        *(
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("prior", "labels", "shown", "sizes", "times")
        ),
    )


def in_time_order(examples: Examples) -> Examples:
    return examples.take(np.argsort(examples.times, kind="stable"))
