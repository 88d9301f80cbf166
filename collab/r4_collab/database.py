"""Embedded DuckDB, set up the same way everywhere."""

import duckdb

from r4_common.cores import usable_cores


def connect(**config: str) -> duckdb.DuckDBPyConnection:
    defaults = {"autoinstall_known_extensions": "false", "threads": str(usable_cores())}
    connection = duckdb.connect(config={**defaults, **config})
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection
