"""Finds the article that was read on the same subject as a candidate, where there surely is one."""

import numpy as np

from r4_common.vectors import Floats
from r4_rank.catalog import Catalog
from r4_rank.evidence import evidence_in
from r4_rank.timeline import NEVER, Ints

_FALSE_SHARE = 0.06
# This share of unrelated pairs reaches the least likeness, and it falls by a factor of e with each step beyond.
_LEAST_LIKENESS, _SHARE_BY_CHANCE, _STEP = 0.3, 0.004, 0.055
_SURE_LIKENESS, _ALLOWANCE_FOR_CHANCE = 0.42, 0.025
_WORD_WEIGHT = 0.3
_MOST_FROM_WORDS = 0.1
_LEAST_OVERLAP = 0.1
_MOST_TRIED = 3


def kindred(catalog: Catalog, rows: Ints, read_rows: Ints) -> dict[int, int]:
    """For those of `rows` that have one, the row of such an article among `read_rows`."""
    if not len(rows) or not len(read_rows):
        return {}
    evidence = evidence_in(catalog)
    likeness = evidence.vectors[rows] @ evidence.vectors[read_rows].T
    likeness *= np.minimum(evidence.substance[rows, None], evidence.substance[read_rows]) * catalog.scale(NEVER)
    likeness[rows[:, None] == read_rows] = 0
    bar = _bar(likeness)
    found: dict[int, int] = {}
    places = np.arange(len(rows))
    for _ in range(_MOST_TRIED):
        nearest = likeness.argmax(axis=1)
        values = likeness[places, nearest]
        likeness[places, nearest] = 0
        for row, read, value in zip(rows.tolist(), read_rows[nearest].tolist(), values.tolist(), strict=True):
            if row in found or value + _MOST_FROM_WORDS < bar:
                continue
            needs_words = evidence.needs_words(row, read)
            overlap = evidence.overlap(row, read) if needs_words or value < bar else 0
            if value + _WORD_WEIGHT * overlap >= bar and (overlap >= _LEAST_OVERLAP or not needs_words):
                found[row] = read
    return found


def _bar(likeness: Floats) -> float:
    """The Benjamini-Hochberg bar: it rises with the pairs that may pass by chance, and falls with those that pass."""
    best = np.sort(likeness.max(axis=1))[::-1]
    passing = np.arange(1, len(best) + 1)
    bars = _LEAST_LIKENESS + _STEP * np.log(_SHARE_BY_CHANCE * likeness.size / (_FALSE_SHARE * passing))
    # The best of n draws from a normal distribution grows like this. Past it, a likeness is believed by itself.
    highest = _SURE_LIKENESS + _ALLOWANCE_FOR_CHANCE * np.sqrt(2 * np.log(likeness.shape[1]))
    return max(float(bars[best >= bars].min(initial=highest)), _LEAST_LIKENESS)
