"""A journal's folder.

A file named `<first>-<end>.parquet` holds a range of positions. An empty file `end-<position>` says how far the
journal has come, so that the loss of its last file shows too.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from r4_common.errors import DamagedFileError
from r4_common.storage import Place

_END_FILES = "end-" + "[0-9]" * 15
_CURE = "Put it back from a backup, or go on without it: `r4 doctor --set-aside`."
_PART = re.compile(r"(\d{15})-(\d{15})\.parquet")
_END = re.compile(r"end-(\d{15})")


def journal_place(folder: str) -> Place:
    return Place("nfs_root", folder, ("*.parquet", _END_FILES), "original", cure=_CURE)


class Part(NamedTuple):
    first: int
    end: int
    is_missing: bool = False

    @property
    def name(self) -> str:
        return f"{self.first:015d}-{self.end:015d}.parquet"


def list_parts(folder: Path, end_without_marker: Callable[[], int]) -> list[Part]:
    """In order and without a gap, leaving out the files that a merged one covers."""
    names = os.listdir(folder) if folder.exists() else []  # noqa: PTH208 - on every request
    parts, end, marked = _parsed(tuple(names))
    if marked is None:
        marked = end_without_marker() if "state.json" in names else 0
    return [*parts, Part(end, marked, is_missing=True)] if marked > end else list(parts)


@lru_cache(32)
def _parsed(names: tuple[str, ...]) -> tuple[list[Part], int, int | None]:
    """The parts, their end, and the end that is marked."""
    found = [Part(int(match[1]), int(match[2])) for match in map(_PART.fullmatch, names) if match]
    marks = [int(match[1]) for match in map(_END.fullmatch, names) if match]
    parts, end = [], 0
    for part in sorted(found, key=lambda part: (part.first, -part.end)):
        if part.first > end:
            parts.append(Part(end, part.first, is_missing=True))
        if part.end > end:
            parts.append(part)
            end = part.end
    return parts, end, max(marks, default=None)


def mark_end(folder: Path, end: int) -> None:
    marker, before = folder / f"end-{end:015d}", list(folder.glob(_END_FILES))
    marker.touch()
    for old in set(before) - {marker}:
        old.unlink(missing_ok=True)


def missing(folder: Path, part: Part) -> DamagedFileError:
    return DamagedFileError(folder / part.name, _CURE, f"is missing, with up to {part.end - part.first:,} rows")


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        # Arrow reports a failed checksum as an OSError without a number.
        if getattr(error, "errno", None):
            raise
        raise DamagedFileError(path, _CURE) from error
