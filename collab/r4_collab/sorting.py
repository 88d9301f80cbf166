"""Puts a file's events in the order of time, on disk if they are many."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from r4_collab.database import spilling_database
from r4_collab.events import SCHEMA, Table
from r4_collab.parsing import in_time_order
from r4_collab.storage import emptied
from r4_common.batches import batches
from r4_common.console import progress
from r4_common.settings import Settings

ROWS_PER_FILE = 2_000_000
# Copies of a row must come in one piece, for the log to count them, and a whole log may have one time.
_SORTED = 'SELECT * EXCLUDE (n) FROM read_parquet($file, hive_partitioning = false) ORDER BY timestamp, "user", n'


def by_time(pieces: Iterator[Table], settings: Settings) -> Iterator[Table]:
    """All are read before the first is given back. One user's events of one second keep their order."""
    first = list(islice(pieces, 2))
    if len(first) < 2:
        yield from map(in_time_order, first)
        return
    with emptied(settings, "import", "import") as scratch:
        count = _write(chain(first, pieces), file := scratch / "events.parquet")
        with spilling_database(settings, scratch) as database, progress("storing events", count) as advance:
            rows = database.sql(_SORTED, params={"file": str(file)}).to_arrow_reader(ROWS_PER_FILE)
            tables = (pa.Table.from_batches(group).cast(SCHEMA) for group in batches(rows, ROWS_PER_FILE, len))
            for events in _cut_between_moments(tables):
                yield events
                advance(len(events))


def _write(pieces: Iterable[Table], file: Path) -> int:
    count, schema = 0, SCHEMA.append(pa.field("n", pa.int64()))
    with pq.ParquetWriter(file, schema, use_dictionary=False) as writer, progress("reading events") as advance:
        for events in pieces:
            writer.write_table(events.append_column("n", [np.arange(count, count + len(events))]))
            count += len(events)
            advance(len(events))
    return count


def _cut_between_moments(pieces: Iterable[Table]) -> Iterator[Table]:
    """A moment is one user's second."""
    held = SCHEMA.empty_table()
    for piece in pieces:
        if len(held):
            is_same = pc.and_(*(pc.equal(piece[name], held[name][-1]) for name in ("timestamp", "user")))
            same = pc.sum(is_same).as_py()
            held, piece = pa.concat_tables([held, piece[:same]]), piece[same:]
        if len(piece):
            if len(held):
                yield held
            held = piece
    yield held
