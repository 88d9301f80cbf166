"""The encoder's vectors of items, turned so that what tells this catalogue's items apart counts most."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from r4_collab.arrays import Floats, Growing, Ints, Mask, load_array, save_arrays
from r4_collab.encoding import Encoding, digest
from r4_collab.formats import JSON
from r4_common.vectors import unit

MOST_ENCODED = 100_000
_DIMENSIONS = 256
_WHITENING = 0.35
"""Each principal direction is divided by this power of its variance. At 0.5 all would count alike."""
_UNSEEN_ITEMS = 200
"""Taken to lie evenly around the origin, so that a small catalogue's vectors are turned little."""


def encode_catalogue(texts: Sequence[str], encoding: Encoding, folder: Path) -> str:
    """Returns a few words on what was done. Of too many texts, the last are encoded."""
    rows = [row for row, text in enumerate(texts) if text][-MOST_ENCODED:]
    if not rows:
        return "no text to encode"
    if (vectors := encoding.vectors([texts[row] for row in rows])) is None:
        return f"no vectors, as {encoding.trouble}"
    count = len(vectors) + _UNSEEN_ITEMS
    mean = vectors.sum(axis=0) / count
    spread = (vectors - mean).T @ (vectors - mean) + np.eye(len(mean)) * _UNSEEN_ITEMS / len(mean)
    variances, directions = np.linalg.eigh(spread / count)
    turn = (directions / variances**_WHITENING)[:, -_DIMENSIONS:].astype(np.float32)
    digests = np.array([digest(texts[row]) for row in rows])
    save_arrays(folder, encoded=np.array(rows), digests=digests, mean=mean, turn=turn)
    save_arrays(folder, vectors=unit((vectors - mean) @ turn))
    JSON.write(folder / "encoder.json", {"name": encoding.name})
    return f"{len(rows):,} encoded by {encoding.name}"


class VectorIndex:
    def __init__(self, folder: Path, shelved: Ints) -> None:
        self.encoder: str = JSON.read(folder / "encoder.json")["name"]
        self._mean, self._turn = load_array(folder, "mean"), load_array(folder, "turn")
        self._vectors, self._digests = (Growing(load_array(folder, name)) for name in ("vectors", "digests"))
        self._items, self._row_of = Growing(shelved[load_array(folder, "encoded")]), Growing(np.zeros(0, np.int64), -1)
        self._rows(self._items.values)
        self._row_of.values[self._items.values] = np.arange(len(self._items.values))
        self.waiting: dict[int, str] = {}
        """The texts that are newer than their item's vector."""

    @classmethod
    def load(cls, folder: Path, shelved: Ints) -> Self | None:
        return cls(folder, shelved) if (folder / "encoder.json").exists() else None

    def note(self, item: int, text: str) -> None:
        (row,) = self._rows(np.array([item]))
        self.waiting.pop(item, None)
        if text and (row < 0 or self._digests.values[row] != digest(text)) and len(self.waiting) < MOST_ENCODED:
            self.waiting[item] = text

    def put(self, texts: dict[int, str], vectors: Floats) -> None:
        for (item, text), vector in zip(texts.items(), unit((vectors - self._mean) @ self._turn), strict=True):
            if self.waiting.get(item) == text:
                del self.waiting[item]
                if self._row_of.values[item] < 0:
                    self._row_of.values[item] = len(self._items.values)
                    self._items.extend(np.array([item]))
                    for column in (self._vectors, self._digests):
                        column.grow_to(len(self._items.values))
                row = self._row_of.values[item]
                self._vectors.values[row], self._digests.values[row] = vector, digest(text)

    def has(self, items: Ints) -> Mask:
        return self._rows(items) >= 0

    def between(self, items: Ints, others: Ints) -> Floats:
        """Meaningless for an item without a vector."""
        return np.asarray(self._vectors.values[self._rows(items)] @ self._vectors.values[self._rows(others)].T)

    def likeness(self, items: Ints, weights: Floats) -> tuple[Ints, Floats]:
        """The items that have vectors, and their scores."""
        profile = (weights * self.has(items)).astype(np.float32) @ self._vectors.values[self._rows(items)]
        return self._items.values, self._vectors.values @ profile

    def _rows(self, items: Ints) -> Ints:
        self._row_of.grow_to(int(items.max(initial=-1)) + 1)
        return np.asarray(self._row_of.values[items])
