"""Finds the article that was read on the same subject as a candidate, where there surely is one."""

import math

import numpy as np

from r4_rank.catalog import Catalog
from r4_rank.evidence import evidence_in
from r4_rank.timeline import NEVER, Ints

_SAME_SUBJECT = 0.36
_ALLOWANCE_FOR_CHANCE = 0.04
_WORD_WEIGHT = 0.5
_MOST_FROM_WORDS = 0.12
_LEAST_OVERLAP = 0.1
_MOST_TRIED = 3


def kindred(catalog: Catalog, rows: Ints, read_rows: Ints) -> dict[int, int]:
    """For those of `rows` that have one, the row of such an article among `read_rows`."""
    if not len(read_rows):
        return {}
    evidence = evidence_in(catalog)
    # The best of n draws from a normal distribution lies about this many deviations out.
    bar = _SAME_SUBJECT + _ALLOWANCE_FOR_CHANCE * math.sqrt(2 * math.log(len(read_rows)))
    likeness = evidence.vectors[rows] @ evidence.vectors[read_rows].T
    likeness *= np.minimum(evidence.substance[rows, None], evidence.substance[read_rows]) * catalog.scale(NEVER)
    likeness[rows[:, None] == read_rows] = 0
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
