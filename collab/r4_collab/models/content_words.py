"""TF-IDF over items' terms, in rows that are only added to. A changed item gets a new row."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from r4_collab.arrays import Floats, Growing, Ints, load_array, offsets_of, save_arrays, spans, sum_by

_TERMS = 2**18
_UNSEEN_ITEMS = 50
"""Taken to lack every term, so that the first few items get weights like the later ones'."""


class WordIndex:
    def __init__(self) -> None:
        # Row 0 is empty, for items without a description.
        self._offsets = Growing(np.zeros(2, np.int32))
        self._terms, self._values = Growing(np.zeros(0, np.int32)), Growing(np.zeros(0, np.float32))
        self._row_of = Growing(np.zeros(0, np.int64))
        self._items_with, self._described = np.zeros(_TERMS, np.int32), 0
        self._matrix: csr_array | None = None

    @property
    def is_empty(self) -> bool:
        return not self._described

    def put(self, items: Ints, described: Iterable[set[str]]) -> None:
        rows = [np.unique(np.array([_number(term) for term in terms], np.int32)) for terms in described]
        terms, counts = np.concatenate([np.zeros(0, np.int32), *rows]), np.array(list(map(len, rows)), np.int64)
        places, counts_before = self._spans(items)
        np.subtract.at(self._items_with, self._terms.values[places], 1)
        np.add.at(self._items_with, terms, 1)
        self._described += int(np.count_nonzero(counts) - np.count_nonzero(counts_before))
        # A term that one item alone has matches nothing, and should not make that item less like all others.
        owners, weights = np.repeat(np.arange(len(items)), counts), self._rarity(terms) ** 2
        lengths = np.sqrt(sum_by(owners, weights * np.where(self._items_with[terms] > 1, 1, 0.3), len(items)))
        self._row_of.values[items] = np.arange(len(items)) + len(self._offsets.values) - 1
        self._offsets.extend(offsets_of(counts)[1:] + len(self._terms.values))
        self._terms.extend(terms)
        self._values.extend(1 / lengths[owners])
        self._matrix = None

    def likeness(self, items: Ints, weights: Floats, size: int) -> Floats:
        places, counts = self._spans(items)
        if not len(places):
            return np.zeros(size)
        terms, profile = self._terms.values[places], np.zeros(_TERMS, np.float32)
        amounts = np.repeat(weights, counts) * self._values.values[places] * self._rarity(terms) ** 2
        np.add.at(profile, terms, amounts.astype(np.float32))
        if self._matrix is None:
            shape = len(self._offsets.values) - 1, _TERMS
            self._matrix = csr_array((self._values.values, self._terms.values, self._offsets.values), shape)
        self._row_of.grow_to(size)
        return np.asarray((self._matrix @ profile)[self._row_of.values[:size]], np.float64)

    def between(self, items: Ints, others: Ints) -> Floats:
        (own, own_counts), (theirs, their_counts) = self._spans(items), self._spans(others)
        terms, values = self._terms.values, self._values.values
        shared = np.intersect1d(terms[own], terms[theirs])

        def dense(places: Ints, counts: Ints) -> Floats:
            columns = shared.searchsorted(terms[places])
            is_shared = np.append(shared, -1)[columns] == terms[places]
            rows = np.zeros((len(counts), len(shared)), np.float32)
            owners = np.repeat(np.arange(len(counts)), counts)
            rows[owners[is_shared], columns[is_shared]] = values[places[is_shared]]
            return rows * self._rarity(shared)

        return dense(own, own_counts) @ dense(theirs, their_counts).T

    def _spans(self, items: Ints) -> tuple[Ints, Ints]:
        self._row_of.grow_to(int(items.max(initial=-1)) + 1)
        return spans(self._offsets.values, self._row_of.values[items])

    def _rarity(self, terms: Ints) -> Floats:
        return np.log((self._described + _UNSEEN_ITEMS) / np.maximum(self._items_with[terms], 1), dtype=np.float32)

    def save(self, folder: Path) -> None:
        save_arrays(folder, offsets=self._offsets.values, terms=self._terms.values, values=self._values.values)

    @classmethod
    def load(cls, folder: Path, items: Ints) -> Self:
        """`items` are those of the saved rows."""
        index = cls()
        index._offsets, index._terms, index._values = (
            Growing(load_array(folder, name)) for name in ("offsets", "terms", "values")
        )
        index._row_of.grow_to(int(items.max(initial=-1)) + 1)
        index._row_of.values[items] = np.arange(len(items)) + 1
        index._items_with = np.bincount(index._terms.values, minlength=_TERMS).astype(np.int32)
        index._described = int(np.count_nonzero(np.diff(index._offsets.values)))
        return index


def _number(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace")) % _TERMS
