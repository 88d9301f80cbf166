"""Rows in Parquet files that are only added to, so that one server appends while others, and a build, read.

Every row has a position, counted from 0. Small files are merged now and then; positions never change, so a cursor
stays good through merging and erasure.
"""

from __future__ import annotations

import hashlib
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from r4_collab.formats import JOURNAL_STATE
from r4_collab.journal_files import Part, list_parts, mark_end, missing, naming_damage
from r4_common.console import log
from r4_common.errors import DamagedFileError, describe
from r4_common.files import drafts_in, fresh, remove_draft, replacing
from r4_common.settings import Settings
from r4_common.storage import Place

if TYPE_CHECKING:
    import pyarrow as pa
    from pyarrow.compute import Expression
    from pyarrow.parquet import ParquetFile

    from r4_collab.events import Table

_FILES_PER_MERGE = 16
_LARGEST_MERGE = 200_000
_LARGEST_KEPT, _MOST_KEPT = 300, 400
_just_written: dict[tuple[Path, int, int, int], Table] = {}
"""A server reads each small file that it writes at once, and again to merge it, while requests wait."""


@dataclass(frozen=True)
class Revision:
    """Equal as long as the journal's content is."""

    end: int = 0
    erasures: int = 0


class Journal:
    place: Place

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.folder = self.place.path(settings)
        self._state = self.folder / "state.json"
        self._file_lock = FileLock(self.folder / "log.lock")

    def schema(self) -> pa.Schema:
        """The columns that every row has. One of them is `timestamp`."""
        raise NotImplementedError

    def revision(self) -> Revision:
        parts = self._parts()
        return Revision(parts[-1].end if parts else 0, JOURNAL_STATE.read(self._state).get("erasures", 0))

    def append(self, rows: Table) -> int:
        import numpy as np

        with self._lock():
            parts = self._parts()
            if "expired_before" not in JOURNAL_STATE.read(self._state):
                mark_end(self.folder, parts[-1].end if parts else 0)
                self._note()
            if len(rows):
                first = parts[-1].end if parts else 0
                end = first + len(rows)
                parts.append(self._write(rows.append_column("position", [np.arange(first, end)]), first, end))
                mark_end(self.folder, end)
                try:
                    self._merge_small(parts)
                except (DamagedFileError, OSError) as error:
                    # The rows are stored, and a failure would make the sender repeat them.
                    log.warning("The small files of %s were not merged: %s", self.folder, describe(error))
        return len(rows)

    def follow(self, cursor: int = 0) -> tuple[Table, int]:
        """The rows from `cursor` on, in the order of their arrival, and the cursor to give next time."""
        rows, end = self.follow_whole(cursor)
        return rows.select(self.schema().names), end

    def follow_whole(self, cursor: int = 0) -> tuple[Table, int]:
        """The same with `position`, and with the columns that only some rows have, if any of these has them."""
        while True:
            parts = [part for part in self._parts() if part.end > cursor]
            try:
                rows = self._read(parts)
            except FileNotFoundError:
                continue  # merged meanwhile
            return rows.slice(int(rows["position"].to_numpy().searchsorted(cursor))), parts[-1].end if parts else cursor

    def select(self, wanted: Expression) -> Table:
        """The rows that meet a condition on the usual columns, as `follow_whole` gives them. It reads every file."""
        while True:
            try:
                return self._joined([self._read([part]).filter(wanted) for part in self._parts()])
            except FileNotFoundError:
                continue  # merged meanwhile

    def between(self, times: Sequence[str], first: int, last: int) -> Iterator[Table]:
        """The rows in which any of these columns lies from `first` to `last`. Of other times it reads only footers."""
        import pyarrow.compute as pc

        cursor = 0
        while True:
            try:
                for part in (part for part in self._parts() if part.end > cursor):
                    with naming_damage(path := self._path(part)), _opened(path) as file:
                        held = [pc.field(name) for name in times if name in file.schema_arrow.names]
                        wanted = reduce(or_, ((time >= first) & (time <= last) for time in held))
                        for group in _groups_between(file, times, first, last):
                            rows = file.read_row_group(group, use_threads=False)
                            yield rows.filter(wanted & (pc.field("position") >= cursor))
                    cursor = part.end
                return
            except FileNotFoundError:
                continue  # merged meanwhile

    def snapshot(self, folder: Path) -> Revision:
        """Links the files into `folder`, where later appends and merges do not reach them."""
        folder.mkdir(parents=True)
        with self._lock():
            for part in self._parts():
                path = self._path(part)
                try:
                    os.link(path, folder / part.name)
                except OSError:  # Not every shared volume has hard links.
                    shutil.copyfile(path, folder / part.name)
            revision = self.revision()
        mark_end(folder, revision.end)
        return revision

    def damage(self, thorough: bool = False) -> Iterator[DamagedFileError]:
        """Unless `thorough`, only each file's footer is read."""
        for part in self._parts():
            try:
                with naming_damage(path := self._path(part)), _opened(path) as file:
                    deque(file.iter_batches() if thorough else (), maxlen=0)
            except FileNotFoundError:
                pass  # merged meanwhile
            except DamagedFileError as error:
                yield error

    def check(self, thorough: bool = False) -> None:
        for error in self.damage(thorough):
            raise error

    def close_gaps(self) -> None:
        """Gives up the rows of missing files. To whoever follows the journal, that is an erasure."""
        with self._lock():
            parts = self._parts()
            self._note(erasure=True)
            for part in (part for part in parts if part.is_missing):
                self._write(self._joined([]), part.first, part.end)
            mark_end(self.folder, parts[-1].end if parts else 0)

    def remove(self, unwanted: Expression, before_each: Callable[[], object] = lambda: None) -> int:
        """Returns how many rows met the condition. `before_each` is called before a file is written anew."""
        if not self._parts():
            return 0
        removed = 0
        with self._lock():
            self.check()
            parts = self._parts()
            self._remove_merged(parts)
            for part in parts:
                rows = self._read([part])
                if found := len(rows.filter(unwanted)):
                    before_each()
                    self._note(erasure=True)
                    self._write(rows.filter(~unwanted | unwanted.is_null()), part.first, part.end)
                    removed += found
            if removed:
                # Noted before in case this is cut short, and again for whoever read the journal meanwhile.
                self._note(erasure=True)
                # Models that follow a journal keep their snapshots beside it.
                for learned in self.folder.glob("*.npz"):
                    learned.unlink()
        return removed

    def expire(self, before: int) -> int:
        """Removes the rows of earlier times, and returns how many there were. Rows without a time stay."""
        if not self._parts() or self.expired_before() >= before:
            return 0
        import pyarrow.compute as pc

        with self._lock():
            removed = self.remove((pc.field("timestamp") > 0) & (pc.field("timestamp") < before))
            parts = self._parts()
            empty = next((n for n, part in enumerate(parts) if _opened(self._path(part)).metadata.num_rows), len(parts))
            if empty > 1:
                self._remove_merged([self._write(self._joined([]), 0, parts[empty - 1].end), *parts[empty:]])
            self._note(expired_before=before)
        return removed

    def expired_before(self) -> int:
        return int(JOURNAL_STATE.read(self._state).get("expired_before", 0))

    def _erased(self) -> dict[str, int]:
        erased: dict[str, int] = JOURNAL_STATE.read(self._state).get("erased", {})
        return erased

    def _note(self, erasure: bool = False, **changes: Any) -> None:
        state: dict[str, Any] = (
            {"erasures": 0, "erased": {}, "expired_before": 0} | JOURNAL_STATE.read(self._state) | changes
        )
        JOURNAL_STATE.write(self._state, state | {"erasures": state["erasures"] + erasure})

    def _lock(self) -> FileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self._file_lock

    def _end_without_marker(self) -> int:
        return 0

    def _parts(self) -> list[Part]:
        parts = list_parts(self.folder, self._end_without_marker)
        if any(part.is_missing for part in parts):
            # A listing made during a merge can miss both the old files and the new one.
            with self._lock():
                return list_parts(self.folder, self._end_without_marker)
        return parts

    def _path(self, part: Part) -> Path:
        """An erasure writes a part anew under the same name."""
        if part.is_missing:
            raise missing(self.folder, part)
        return fresh(self.folder / part.name)

    def _read(self, parts: list[Part]) -> Table:
        tables = []
        for part in parts:
            if (rows := _just_written.get(_version(path := self._path(part)))) is None:
                with naming_damage(path), _opened(path) as file:
                    rows = file.read(use_threads=part.end - part.first > _LARGEST_MERGE)
            tables.append(rows)
        return self._joined(tables)

    def _joined(self, tables: list[Table]) -> Table:
        import pyarrow as pa

        tables = tables or [self.schema().append(pa.field("position", pa.int64())).empty_table()]
        return pa.concat_tables(tables, promote_options="default")

    def _write(self, rows: Table, first: int, end: int) -> Part:
        import pyarrow.parquet as pq

        part = Part(first, end)
        with replacing(self.folder / part.name) as draft:
            pq.write_table(rows, draft, row_group_size=250_000, write_page_checksum=True)
        if len(rows) <= _LARGEST_KEPT:
            _just_written[_version(self.folder / part.name)] = rows.combine_chunks()
            for old in list(_just_written)[:-_MOST_KEPT]:
                _just_written.pop(old, None)
        return part

    def _merge_small(self, parts: list[Part]) -> None:
        """Merges the newest files once enough of them are of a size, so that a row is rewritten only a few times."""
        for above, limit in pairwise((0, 10, 300, 10_000, _LARGEST_MERGE)):
            stops = (n for n, part in enumerate(reversed(parts)) if part.is_missing or part.end - part.first > limit)
            small = next(stops, len(parts))
            if sum(part.end - part.first > above for part in parts[len(parts) - small :]) >= _FILES_PER_MERGE:
                parts[-small:] = [self._write(self._read(parts[-small:]), parts[-small].first, parts[-1].end)]
                self._remove_merged(parts)

    def _remove_merged(self, parts: list[Part]) -> None:
        kept = {part.name for part in parts}
        for path in self.folder.glob("*.parquet"):
            if path.name not in kept:
                path.unlink()
        for draft in drafts_in(self.folder):
            # Other files here are written without the journal's lock.
            if ".parquet." in draft.name:
                remove_draft(draft)


def erasure_key(user: str) -> str:
    """Under which an erasure is noted, so that the note does not hold the name."""
    return hashlib.sha256(user.encode()).hexdigest()


def _version(path: Path) -> tuple[Path, int, int, int]:
    status = path.stat()
    return path, status.st_ino, status.st_mtime_ns, status.st_size


def _groups_between(file: ParquetFile, times: Sequence[str], first: int, last: int) -> Iterator[int]:
    for group in range(file.num_row_groups):
        columns = map(file.metadata.row_group(group).column, range(file.metadata.num_columns))
        spans = (column.statistics for column in columns if column.path_in_schema in times)
        if any(span and span.has_min_max and span.min <= last and span.max >= first for span in spans):
            yield group


def _opened(path: Path) -> ParquetFile:
    import pyarrow.parquet as pq

    return pq.ParquetFile(path, page_checksum_verification=True)
