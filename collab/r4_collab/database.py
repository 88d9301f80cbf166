"""Embedded DuckDB, set up the same way everywhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from r4_common.cores import usable_cores
from r4_common.errors import R4Error
from r4_common.settings import Settings


def connect(**config: str) -> duckdb.DuckDBPyConnection:
    defaults = {"autoinstall_known_extensions": "false", "threads": str(usable_cores())}
    connection = duckdb.connect(config={**defaults, **config})
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


@contextmanager
def spilling_database(settings: Settings, scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    megabytes = settings.collab_memory_mb
    try:
        with connect(memory_limit=f"{megabytes}MB", temp_directory=str(scratch / "spill")) as database:
            yield database
    except duckdb.OutOfMemoryException as error:
        raise R4Error(
            f"The work does not fit in {megabytes} MB and the free disk space. Raise R4_COLLAB_MEMORY_MB."
            " For a build, you can also lower --max-items-per-user, or use --engine spark."
        ) from error
