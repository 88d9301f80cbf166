"""Reads users' log files: CSV, TSV, JSON lines, Parquet and GH Archive, compressed or in folders."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from r4_collab.events import SCHEMA, Table
from r4_collab.parsing import github
from r4_collab.parsing.cleaning import clean
from r4_collab.parsing.delimited import LONGEST_ROW, read_delimited
from r4_collab.parsing.exporters import arrange
from r4_collab.parsing.files import File, list_files
from r4_collab.parsing.guesses import check_rejected, check_related
from r4_collab.parsing.objects import SPARSE, read_objects, tabulate
from r4_collab.parsing.twins import twin_actions, twin_ids
from r4_collab.read_options import ReadOptions, Rejected
from r4_common.batches import batches
from r4_common.errors import R4Error

__all__ = ["ParsedLog", "ReadOptions", "Rejected", "read_events"]

BYTES_PER_PIECE = 2**27
_ROWS_PER_BATCH = 50_000
_JSON_START = re.compile(r'\{|\[\s*([\[\]{]|$)|((#|//|```).*\n+)+\{"')


@dataclass
class ParsedLog:
    events: Table
    """In time order; events of the same second keep the order of their file."""
    rejected: Rejected
    notes: list[str]
    """How the file was understood, such as the unit of its times."""
    warnings: list[str]
    """What was read as it stands, and may not have been meant."""
    repositories: list[github.Row] = field(default_factory=list)
    """What GH Archive events say of their items."""


def read_events(address: str | Path, options: ReadOptions | None = None) -> ParsedLog:
    """Reads a file, or all the log files below a folder."""
    options = options or ReadOptions()
    rejected = Rejected()
    logs = [read_file(file, options, rejected) for file in list_files(address, options.name_contains)]
    check_related(sum(len(log.events) for log in logs), rejected)
    return ParsedLog(
        in_time_order(pa.concat_tables(log.events for log in logs)),
        rejected,
        list(dict.fromkeys(note for log in logs for note in log.notes)),
        list(dict.fromkeys(warning for log in logs for warning in log.warnings)),
        [row for log in logs for row in log.repositories],
    )


def read_file(file: File, options: ReadOptions, rejected: Rejected) -> ParsedLog:
    parsed = ParsedLog(SCHEMA.empty_table(), rejected, [], [])
    parsed.events = in_time_order(pa.concat_tables([parsed.events, *read_pieces(file, options, parsed)]))
    return parsed


def read_pieces(file: File, options: ReadOptions, told: ParsedLog) -> Iterator[Table]:
    """The events in the order of the file. Until the last piece has been read, the file may yet be refused."""
    own, names, count, timed, fruitful = Rejected(), [], 0, False, set[str]()
    distinct = {role: pa.chunked_array([], pa.string()) for role in ("user", "item", "action")}
    with naming(file):
        for table in _pieces(file, options, own, told.repositories):
            names = table.column_names
            table, arranged, layout = arrange(table, options, own, fruitful)
            told.notes += layout
            if table.num_columns:
                events, notes, warnings = clean(table, arranged, own, timed)
                told.notes, told.warnings = told.notes + notes, told.warnings + warnings
                has_times = bool(pc.max(events["timestamp"]).as_py())
                if has_times and count and not timed:
                    raise R4Error(f"the first {count:,} rows have no times, and later ones do. Split the file there.")
                count, timed = count + len(events), timed or has_times
                distinct = {role: _distinct(known, events[role]) for role, known in distinct.items()}
                yield events
        check_rejected(count, own, options, names)
    told.warnings += twin_ids(distinct["user"], "user") + twin_ids(distinct["item"], "item")
    told.warnings += twin_actions(distinct["action"])
    told.rejected.include(own)


def read_table(file: File, options: ReadOptions, required: Sequence[str], rejected: Rejected) -> Table:
    """The file's own columns."""
    return _joined(list(_read_tables(file, options, required, rejected, [])))


def _pieces(file: File, options: ReadOptions, rejected: Rejected, repositories: list[github.Row]) -> Iterator[Table]:
    """All with the same columns."""
    tables = _read_tables(file, options, ("user", "item"), rejected, repositories)
    pieces = batches(tables, BYTES_PER_PIECE, lambda table: table.nbytes)
    first, header = list(islice(pieces, 2)), []
    if len(first) == 2 and first[0][0].schema.metadata == SPARSE:
        keys = dict.fromkeys(key for row in _objects(file, options, Rejected(), []) for key in row)
        header = [pa.schema([(key, pa.string()) for key in keys], SPARSE).empty_table()]
    while piece := first.pop(0) if first else next(pieces, None):
        yield _joined(header + piece)


def _read_tables(
    file: File, options: ReadOptions, required: Sequence[str], rejected: Rejected, repositories: list[github.Row]
) -> Iterator[Table]:
    """The format is told by the file's first bytes."""
    with file.open() as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        with file.seekable() as stream, pq.ParquetFile(stream) as rows:
            if not rows.metadata.num_rows:
                yield rows.schema_arrow.empty_table()
            yield from (pa.Table.from_batches([batch]) for batch in rows.iter_batches(_ROWS_PER_BATCH))
        return
    if magic == b"PK\x03\x04":
        raise R4Error("this is a workbook or a zip archive. Save it as CSV, or unpack it.")
    with file.text(options.encoding) as text:
        start = text.read(4096).lstrip()
    if _JSON_START.match(start):
        yield from tabulate(_objects(file, options, rejected, repositories))
    elif start:
        yield from read_delimited(file, options, required, rejected)


def _objects(
    file: File, options: ReadOptions, rejected: Rejected, repositories: list[github.Row]
) -> Iterator[github.Row]:
    with file.text(options.encoding) as text:
        rows = read_objects(text, rejected)
        if (first := next(rows, None)) is not None:
            rows = chain([first], rows)
            yield from github.flatten(rows, repositories) if github.is_github_event(first) else rows


def _distinct(known: pa.ChunkedArray, more: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([pa.chunked_array(known.chunks + more.chunks, pa.string()).unique()])


def _joined(tables: list[Table]) -> Table:
    if not tables:
        return pa.table({})
    # Only JSON's columns change from table to table, and only a CSV file's may share a name.
    return pa.concat_tables(tables, promote_options="default" if tables[0].schema.metadata == SPARSE else "none")


@contextmanager
def naming(file: File) -> Iterator[None]:
    """Says which file a failure is about."""
    try:
        yield
    except R4Error as error:
        raise R4Error(f"{file.path}: {error}") from error
    except RecursionError as error:
        raise R4Error(f"{file.path} holds JSON that is nested too deeply. Remove that row.") from error
    except (UnicodeError, LookupError, pa.ArrowException, csv.Error, OSError) as error:
        if "straddl" in str(error) or "field limit" in str(error):
            cure = f"A row is longer than {LONGEST_ROW >> 20} MB, or a quotation mark is never closed. Mend it."
        elif isinstance(error, UnicodeError) or "UTF8" in str(error) or "unknown encoding" in str(error):
            cure = "Save it as UTF-8, or set --encoding, for example to cp1252 or utf-16."
        else:
            cure = "Check that it is a whole CSV, JSON or Parquet file."
        raise R4Error(f"{file.path} cannot be read ({str(error)[:200]}). {cure}") from error


def in_time_order(events: Table) -> Table:
    times = events["timestamp"].to_numpy()
    return events if (times[1:] >= times[:-1]).all() else events.take(times.argsort(kind="stable"))
