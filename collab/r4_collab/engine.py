"""Runs the heavy joins. Their SQL is written once, in what DuckDB and Spark have in common."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import Protocol

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from r4_collab.database import spilling_database
from r4_collab.events import Table
from r4_collab.options import EngineName
from r4_collab.parsing.files import locate
from r4_collab.parts import ROWS_PER_PART
from r4_common.console import progress
from r4_common.settings import Settings

_ROWS_PER_SLICE = 8_000_000


class Engine(Protocol):
    def put(self, name: str, parts: Iterable[Table]) -> None:
        """There must be at least one part."""

    def read(self, name: str, files: Sequence[Path], condition: str) -> None:
        """Names the rows of this machine's Parquet files that meet the condition."""

    def derive(self, name: str, sql: str, size: str = "") -> None:
        """Stores a query's result as a table.

        A large join may be run in slices. Its SQL then holds `KEY % {slices} = {slice}`, and `size` is a query for
        about how many rows it has.
        """

    def batches(self, name: str) -> Iterator[pa.RecordBatch]: ...

    def stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        """A query's result, in its order."""

    def save(self, name: str, address: str) -> None:
        """Writes a table as Parquet files into an empty or missing folder."""


class DuckDB:
    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database = database

    def put(self, name: str, parts: Iterable[Table]) -> None:
        starts = chain([f"CREATE OR REPLACE TABLE {name} AS"], repeat(f"INSERT INTO {name}"))
        for part, start in zip(parts, starts, strict=False):
            self._database.register("part", part).execute(f"{start} FROM part").unregister("part")

    def read(self, name: str, files: Sequence[Path], condition: str) -> None:
        rows = self._database.read_parquet(list(map(str, files)), hive_partitioning=False, union_by_name=True)
        rows.filter(condition).create_view(name)

    def derive(self, name: str, sql: str, size: str = "") -> None:
        # A slice's hash table fits in memory, which is several times faster than spilling it.
        slices = self.number(size) // _ROWS_PER_SLICE + 1 if size else 1
        with progress(f"joining {name}", slices) as advance:
            for number in range(slices):
                start = f"INSERT INTO {name}" if number else f"CREATE OR REPLACE TABLE {name} AS"
                self._database.execute(f"{start} {sql.format(slices=slices, slice=number)}")
                advance(1)

    def number(self, sql: str) -> int:
        return int(self._database.execute(sql).fetchall()[0][0] or 0)

    def batches(self, name: str) -> Iterator[pa.RecordBatch]:
        return self.stream(f"FROM {name}")

    def stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        yield from self._database.sql(sql).to_arrow_reader(ROWS_PER_PART)

    def save(self, name: str, address: str) -> None:
        system, path = locate(address)
        system.create_dir(path)
        rows = self._database.table(name).to_arrow_reader(ROWS_PER_PART)
        with pq.ParquetWriter(f"{path}/part-00000.parquet", rows.schema, filesystem=system) as writer:
            for batch in rows:
                writer.write_batch(batch)


@contextmanager
def open_engine(name: EngineName, settings: Settings, scratch: Path, shared: str | None = None) -> Iterator[Engine]:
    """`shared` is a folder or address that Spark's executors reach too, for when they do not reach `scratch`."""
    if name == "spark":
        from r4_collab.engine_spark import open_spark

        with open_spark(settings, shared or settings.spark_work_dir or str(scratch)) as spark:
            yield spark
    else:
        with spilling_database(settings, scratch) as database:
            database.execute("SET preserve_insertion_order = false")
            # Newer releases turn "the first n of each group" into a heap of n for every group, which cannot spill.
            for (heaps,) in database.execute("FROM duckdb_optimizers() WHERE name LIKE 'top_n_window%'").fetchall():
                database.execute("SET disabled_optimizers = $name", {"name": heaps})
            yield DuckDB(database)
