"""Visits with each ranking's scores, and the figures that come of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from r4_rank.history import History
from r4_rank.timeline import Ints
from r4_rank.visits import Choice
from r4_train.examples import Examples
from r4_train.metrics import Doubles, Estimate, Labels, Ranks, estimate

R4, PRIOR_ALONE = "R4", "R4's prior alone"
_CLICK_BANDS = (0, 1, 5, 10, 25, 50, 100, 200, 400)


@dataclass(frozen=True)
class Band:
    """The visits of readers who had read at least this much, and less than the next band's."""

    clicks_so_far: int
    visits: int
    auc: dict[str, Estimate]


@dataclass
class Scored:
    scores: dict[str, Doubles]
    """By ranking; like `labels`, one for each article of each visit."""
    labels: Labels
    sizes: Ints
    readers: Ints
    clicks_so_far: Ints
    is_judged: Labels
    """The visit has a click, a skip, and a title for every article."""

    @cached_property
    def measures(self) -> dict[str, dict[str, Doubles]]:
        """By ranking and measure, a value for each judged visit."""
        rows = np.repeat(self.is_judged, self.sizes)
        found = {}
        for name in sorted(self.scores, key=lambda name: not name.startswith(R4)):
            ranks = Ranks(self.scores[name][rows], self.labels[rows], self.sizes[self.is_judged])
            found[name] = {"auc": ranks.auc(), "mrr": ranks.mrr(), "ndcg@5": ranks.ndcg(5), "ndcg@10": ranks.ndcg(10)}
        return found

    def estimate(self, values: Doubles, among: Labels | slice = slice(None)) -> Estimate:
        """One reader's visits resemble each other, so among several the reader is the unit."""
        readers = self.readers[self.is_judged]
        return estimate(values[among], readers[among] if len(np.unique(readers)) > 1 else None)

    def figures(self) -> dict[str, dict[str, Estimate]]:
        return {
            name: {measure: self.estimate(values) for measure, values in by_measure.items()}
            for name, by_measure in self.measures.items()
        }

    def bands(self) -> list[Band]:
        band_of = np.searchsorted(_CLICK_BANDS, self.clicks_so_far[self.is_judged], side="right") - 1
        return [
            Band(
                _CLICK_BANDS[band],
                int((band_of == band).sum()),
                {name: self.estimate(values["auc"], band_of == band) for name, values in self.measures.items()},
            )
            for band in np.unique(band_of).tolist()
        ]


def scored(
    reader: int,
    history: History,
    visits: Sequence[Choice],
    examples: Examples,
    baselines: Callable[[History, Ints, Ints], dict[str, Doubles]],
) -> Scored:
    """R4's scores are those of its prior, until the caller puts a model's in their place."""
    catalog = history.catalog
    rows = np.array([catalog.row_of[url] for visit in visits for url in visit.urls], np.int64)
    prior = examples.prior.astype(np.float64)
    is_described = np.logical_and.reduceat(catalog.has_vector[rows], examples.starts[:-1])
    return Scored(
        {R4: prior, PRIOR_ALONE: prior} | baselines(history, rows, np.repeat(examples.times, examples.sizes)),
        examples.labels,
        examples.sizes,
        np.full(len(visits), reader),
        history.reads.all.count(0, examples.times),
        is_described & (examples.clicks > 0) & (examples.clicks < examples.sizes),
    )


def all_of(parts: Sequence[Scored]) -> Scored:
    arrays = ("labels", "sizes", "readers", "clicks_so_far", "is_judged")
    return Scored(
        {name: np.concatenate([part.scores[name] for part in parts]) for name in parts[0].scores},
        *(np.concatenate([getattr(part, name) for part in parts]) for name in arrays),
    )
