"""Columns that need not fit in memory: they are written and read a part at a time."""

import mmap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from r4_collab.arrays import Ints, load_array

Columns: TypeAlias = list[NDArray[Any]]

ROWS_PER_PART = 1_000_000
TIMES_SAMPLED = 1_000_000
"""Enough to tell a log's quantiles."""


def save_parts(folder: Path, types: Mapping[str, DTypeLike], parts: Iterable[Iterable[ArrayLike]]) -> Columns:
    """Writes what `save_arrays` would for the joined parts, and returns it mapped."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as exits:
        files = {exits.enter_context((folder / f"{name}.npy").open("wb")): kind for name, kind in types.items()}
        _write_headers(files, rows := 0)
        for part in parts:
            for (file, kind), column in zip(files.items(), part, strict=True):
                file.write((values := np.ascontiguousarray(column, kind)).data)
            rows += len(values)
        _write_headers(files, rows)
    return [load_array(folder, name) for name in types]


def spooled(scratch: Path, types: Sequence[DTypeLike], parts: Iterable[Iterable[ArrayLike]]) -> Columns:
    """The same under no name. They go with `scratch`."""
    return save_parts(Path(mkdtemp(dir=scratch)), {str(number): kind for number, kind in enumerate(types)}, parts)


def in_parts(columns: Sequence[NDArray[Any]], keys: Ints | None = None) -> Iterator[Columns]:
    """Given sorted `keys`, rows with the same key stay together."""
    start = 0
    while start < len(columns[0]):
        end = min(start + ROWS_PER_PART, len(columns[0]))
        end = end if keys is None else int(keys.searchsorted(keys[end - 1], "right"))
        yield [column[start:end] for column in columns]
        start = end
        release(columns)


def release(columns: Iterable[NDArray[Any]]) -> None:
    """What was read of a mapped file counts as the process's memory until it is given back."""
    for column in columns:
        owner: object = column
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, mmap.mmap):
            owner.madvise(mmap.MADV_DONTNEED)


def _write_headers(files: Mapping[Any, DTypeLike], rows: int) -> None:
    """numpy pads a header so that a longer array's fits in its place."""
    file: BinaryIO
    for file, kind in files.items():
        file.seek(0)
        header = {"descr": np.dtype(kind).str, "fortran_order": False, "shape": (rows,)}
        np.lib.format.write_array_header_1_0(file, header)
