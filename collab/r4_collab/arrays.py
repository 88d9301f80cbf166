"""Arrays on disk, mapped rather than read, so that a model opens at once and processes share its memory."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from r4_common.errors import DamagedFileError

CURE = "Run `r4 collab update`, which builds it again."

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]


def save_arrays(folder: Path, **arrays: NDArray[Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)


def load_array(folder: Path, name: str) -> NDArray[Any]:
    path = folder / f"{name}.npy"
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except (EOFError, ValueError) as error:
        raise DamagedFileError(path, CURE) from error


def best(scores: Floats, n: int, allowed: Mask | None = None) -> Ints:
    """The positions of the `n` highest allowed scores above zero. Of equals, the first."""
    # The n-th best of a sample is a floor for the n-th best of all, and spares most of the work.
    sample = scores[::16] if allowed is None else scores[::16][allowed[::16]]
    floor = np.sort(sample)[-n] if 0 < n < len(sample) else 0
    (found,) = (scores >= floor if floor > 0 else scores > 0).nonzero()
    found = found if allowed is None else found[allowed[found]]
    if 0 < n < len(found):
        values = scores[found]
        found = found[values >= np.partition(values, -n)[-n]]
    return found[np.argsort(-scores[found], kind="stable")[:n]]


def sum_by(keys: Ints, values: Floats | None, size: int) -> Floats:
    return np.bincount(keys, values, size).astype(np.float64, copy=False)


def offsets_of(counts: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def padded(values: Floats, size: int) -> Floats:
    """With zeros for the items that are newer than a model."""
    return values if len(values) == size else np.concatenate([values, np.zeros(size - len(values), values.dtype)])


def spans(offsets: Ints, rows: Ints, limit: int | None = None) -> tuple[Ints, Ints]:
    """Where the first `limit` values of each row are stored, and how many each has."""
    starts = offsets[rows]
    counts = offsets[rows + 1] - starts
    counts = counts if limit is None else np.minimum(counts, limit)
    return np.repeat(starts - offsets_of(counts)[:-1], counts) + np.arange(counts.sum()), counts


class Growing:
    """An array with room at its end, so that adding a row seldom copies the others."""

    def __init__(self, values: NDArray[Any], filler: float = 0) -> None:
        self._filler = filler
        self.values = self._room = values
        self._make_room(len(values))

    def grow_to(self, size: int) -> None:
        if size > len(self._room):
            self._make_room(size)
        self.values = self._room[: max(size, len(self.values))]

    def extend(self, rows: NDArray[Any]) -> None:
        self.grow_to((end := len(self.values)) + len(rows))
        self.values[end:] = rows

    def _make_room(self, size: int) -> None:
        held = self.values
        self._room = np.full((size + size // 4 + 16, *held.shape[1:]), self._filler, held.dtype)
        self.values = self._room[: len(held)]
        self.values[:] = held
