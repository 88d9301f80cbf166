"""What users with the same attributes chose, such as those of one country or plan."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np

from r4_collab.arrays import Mask, best, offsets_of
from r4_collab.catalog import Catalog, History
from r4_collab.formats import JSON
from r4_collab.links import Links
from r4_collab.models.base import Scores, ScoringModel, Training
from r4_collab.parts import TIMES_SAMPLED
from r4_collab.terms import field_values

_FEWEST_USERS = 3
_MOST_SEGMENTS = 10_000
_ITEMS_PER_SEGMENT = 200
_MEMORY = 0.25
"""A choice's weight halves with each such share of the log that follows it."""


def fit(training: Training, folder: Path) -> str:
    from scipy.sparse import csr_array

    data, attributes = training.data, training.attributes
    ids = data.user_ids.to_pylist() if attributes else []
    pairs = [(name, user) for user, known in enumerate(ids) for name in field_values(attributes.get(known, {}))]
    sizes = Counter(name for name, _ in pairs).most_common(_MOST_SEGMENTS)
    numbers = {name: number for number, (name, size) in enumerate(sizes) if size >= _FEWEST_USERS}
    targets, strengths = [np.zeros(0, np.int64)], [np.zeros(0)]
    if numbers:
        cells = np.array([(numbers[name], user) for name, user in pairs if name in numbers]).T
        members = csr_array((np.ones(cells.shape[1]), tuple(cells)), (len(numbers), len(ids)))
        step = len(data) // TIMES_SAMPLED + 1
        times = np.sort(np.concatenate([part.times[part.latest_of_pairs()][::step].copy() for part in data.parts()]))
        counted, shares = csr_array((len(numbers), data.catalog.size)), np.zeros(data.catalog.size)
        for part in data.parts():
            chosen = part.where(part.latest_of_pairs())
            later = 1 - times.searchsorted(chosen.times, "right") / len(times)
            choices = csr_array((0.5 ** (later / _MEMORY), (chosen.users, chosen.items)), (len(ids), data.catalog.size))
            counted, shares = counted + members @ choices, shares + choices.sum(axis=0)
        shares /= shares.sum()
        for start, end in pairwise(counted.indptr):
            items, counts = counted.indices[start:end], counted.data[start:end]
            # Positive where the segment chose an item more than all users did, and larger the surer that is.
            expected = counts.sum() * shares[items]
            surprise = (counts - expected) / np.sqrt(expected + 1)
            kept = best(surprise, _ITEMS_PER_SEGMENT)
            targets.append(items[kept])
            strengths.append(surprise[kept])
    offsets = offsets_of(np.array(list(map(len, targets[1:])), np.int64))
    Links(offsets, np.concatenate(targets), np.concatenate(strengths)).save(folder)
    JSON.write(folder / "segments.json", {"names": list(numbers)})
    return f"{len(numbers):,} attributes that {_FEWEST_USERS} or more users share" if numbers else "no user attributes"


class Segment(ScoringModel):
    source = "segment"

    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self.catalog, self._links = catalog, Links.load(folder)
        self._names: list[str] = JSON.read(folder / "segments.json")["names"]
        self._numbers = {name: number for number, name in enumerate(self._names)}

    def score(self, history: History, allowed: Mask) -> Scores:
        own = np.array([self._numbers[name] for name in history.attributes if name in self._numbers], np.int64)
        votes = self._links.plain_votes(own, np.ones(len(own)), _ITEMS_PER_SEGMENT)
        return Scores(
            votes.totals(self.catalog.size), lambda item: f"popular where {self._names[votes.strongest(item)[1]]}"
        )

    def likeness(self, item: int) -> Scores:
        return Scores(np.zeros(self.catalog.size), str)
