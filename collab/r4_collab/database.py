"""Embedded DuckDB, set up the same way everywhere."""

import duckdb


def connect(**config: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": "false", **config})
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection
