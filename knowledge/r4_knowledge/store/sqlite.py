"""The default store: one SQLite file, which the server and commands may have open at once."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from filelock import FileLock

from r4_knowledge.store.base import Is, Row, Store, StoreError, Table, Where

_SQL_TYPES = {str: "TEXT", int: "INTEGER", bool: "INTEGER", float: "REAL", bytes: "BLOB", list: "TEXT", dict: "TEXT"}
_DECODERS: dict[type, Callable[[Any], Any]] = {bool: bool, list: json.loads, dict: json.loads}
_SECONDS_TO_WAIT_FOR_A_WRITER = 50


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        self._idle: list[sqlite3.Connection] = []
        self._thread = threading.local()
        self._writer = threading.RLock()

    def create(self, tables: Iterable[Table]) -> None:
        # Switching to WAL does not wait for another process that is doing the same.
        with FileLock(self._path.with_suffix(".lock")), self._connection() as database:
            # It holds reading history and credentials. Touching an existing file would drop SQLite's locks on it.
            if not self._path.stat().st_size:
                self._path.chmod(0o600)
            database.execute("PRAGMA journal_mode = WAL")
            for table in tables:
                columns = ", ".join(_definition(name, default) for name, default in table.columns.items())
                database.execute(
                    f"CREATE TABLE IF NOT EXISTS {table.name} ({columns}, PRIMARY KEY ({_list(table.key)}))"
                )
                for index in table.indexes:
                    name = f"{table.name}_by_{'_'.join(index)}"
                    database.execute(f"CREATE INDEX IF NOT EXISTS {name} ON {table.name} ({_list(index)})")

    def scan(
        self,
        table: Table,
        where: Where,
        columns: Sequence[str] = (),
        order: Sequence[str] = (),
        limit: int | None = None,
        offset: int = 0,
    ) -> Iterator[Row]:
        names = list(dict.fromkeys(columns or table.columns))
        decoders = [(name, decode) for name in names if (decode := _DECODERS.get(type(table.columns[name])))]
        condition, values = _condition(where)
        ordering = ", ".join(f'"{name.lstrip("-")}"{" DESC" if name[0] == "-" else ""}' for name in order)
        query = f"SELECT {_list(names)} FROM {table.name} WHERE {condition} {ordering and 'ORDER BY '}{ordering}"
        with self._connection() as database:
            cursor = database.execute(f"{query} LIMIT ? OFFSET ?", [*values, -1 if limit is None else limit, offset])
            try:
                for record in cursor:
                    row = dict(zip(names, record, strict=True))
                    for name, decode in decoders:
                        row[name] = decode(row[name])
                    yield row
            finally:
                with suppress(sqlite3.ProgrammingError):  # the store was closed first
                    cursor.close()

    def count(self, table: Table, where: Where) -> int:
        condition, values = _condition(where)
        with self._connection() as database:
            return int(database.execute(f"SELECT count(*) FROM {table.name} WHERE {condition}", values).fetchone()[0])

    def count_by(self, table: Table, column: str, where: Where) -> dict[Any, int]:
        condition, values = _condition(where)
        with self._connection() as database:
            return dict(
                database.execute(f'SELECT "{column}", count(*) FROM {table.name} WHERE {condition} GROUP BY 1', values)
            )

    def put(self, table: Table, rows: Iterable[Row]) -> None:
        def statement(names: Sequence[str]) -> str:
            changes = ", ".join(f'"{name}" = excluded."{name}"' for name in names if name not in table.key)
            return (
                f"INSERT INTO {table.name} ({_list(names)}) VALUES ({', '.join(f':{name}' for name in names)})"
                f" ON CONFLICT ({_list(table.key)}) DO {f'UPDATE SET {changes}' if changes else 'NOTHING'}"
            )

        self._write_each(rows, statement)

    def amend(self, table: Table, rows: Iterable[Row]) -> None:
        def statement(names: Sequence[str]) -> str:
            changes = ", ".join(f'"{name}" = :{name}' for name in names if name not in table.key)
            match = " AND ".join(f'"{name}" = :{name}' for name in table.key)
            return f"UPDATE {table.name} SET {changes} WHERE {match}"

        self._write_each(rows, statement)

    def delete(self, table: Table, where: Where) -> int:
        condition, values = _condition(where)
        with self.transaction() as database:
            return database.execute(f"DELETE FROM {table.name} WHERE {condition}", values).rowcount

    def increment(self, table: Table, key: Row, column: str, step: int) -> int:
        with self.transaction():
            value = int((self.get(table, key) or table.columns)[column]) + step
            self.put(table, [key | {column: value}])
        return value

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._writer, self._begun("IMMEDIATE") as database:
            yield database

    def snapshot(self) -> AbstractContextManager[object]:
        return self._begun("DEFERRED")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _write_each(self, rows: Iterable[Row], statement: Callable[[Sequence[str]], str]) -> None:
        if encoded := [{name: _encode(value) for name, value in row.items()} for row in rows]:
            with self.transaction() as database:
                for names, alike in groupby(encoded, key=tuple):
                    database.executemany(statement(names), alike)

    @contextmanager
    def _begun(self, mode: str) -> Iterator[sqlite3.Connection]:
        with self._connection() as database:
            if database.in_transaction:
                yield database
                return
            database.execute(f"BEGIN {mode}")
            self._thread.database = database
            try:
                with database:
                    yield database
            finally:
                self._thread.database = None

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """The connection of this thread's transaction, or else any idle one."""
        held = getattr(self._thread, "database", None)
        database = None
        try:
            database = held or self._idle_or_new()
            yield database
        except sqlite3.DatabaseError as error:
            if type(error) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
                raise
            raise StoreError(
                f"{self._path}: {error}. Check the disk's free space and the file, then try again."
            ) from error
        finally:
            if database and not held:
                self._idle.append(database)

    def _idle_or_new(self) -> sqlite3.Connection:
        with suppress(IndexError):
            return self._idle.pop()
        database = sqlite3.connect(
            self._path, _SECONDS_TO_WAIT_FOR_A_WRITER, isolation_level=None, check_same_thread=False
        )
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")
        return database


def _list(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _encode(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | dict) else value


def _definition(name: str, default: object) -> str:
    literal = f"x'{default.hex()}'" if isinstance(default, bytes) else repr(_encode(default))
    return f'"{name}" {_SQL_TYPES[type(default)]} NOT NULL DEFAULT {literal}'


def _condition(where: Where) -> tuple[str, list[object]]:
    clauses, values = [], []
    for name, wanted in where.items():
        operator, value = (wanted.operator, wanted.value) if isinstance(wanted, Is) else ("=", wanted)
        # A list goes as one JSON value, so its length meets no limit on parameters.
        clauses.append(f'"{name}" {operator} {"(SELECT value FROM json_each(?))" if operator == "in" else "?"}')
        values.append(_encode(value))
    return " AND ".join(clauses) or "1", values
