"""The default store: one SQLite file, which the server and commands may have open at once."""

import json
import sqlite3
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from filelock import FileLock

from r4_common.errors import DamagedFileError
from r4_common.files import drafts_in, remove_draft, replacing
from r4_knowledge.store.base import SECONDS_TO_WAIT_FOR_A_WRITER, Is, Row, Store, StoreError, Table, Where

_SQL_TYPES = {str: "TEXT", int: "INTEGER", bool: "INTEGER", float: "REAL", bytes: "BLOB", list: "TEXT", dict: "TEXT"}
_DECODERS: dict[type, Callable[[Any], Any]] = {bool: bool, list: json.loads, dict: json.loads}
CURE = "Restore a backup with `r4 restore FILE --force`, or start afresh with `r4 doctor --set-aside`."
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._idle: list[sqlite3.Connection] = []
        self._thread = threading.local()
        self._writer = threading.RLock()
        if not path.exists():
            self._make_file()
        elif not path.stat().st_size:
            raise DamagedFileError(path, CURE, "is empty")

    def create(self, tables: Iterable[Table]) -> None:
        with self.transaction() as database:
            for table in tables:
                columns = {name: _definition(name, default) for name, default in table.columns.items()}
                body = f"{', '.join(columns.values())}, PRIMARY KEY ({_list(table.key)})"
                database.execute(f"CREATE TABLE IF NOT EXISTS {table.name} ({body})")
                present = {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table.name])}
                for missing in (name for name in columns if name not in present):
                    database.execute(f"ALTER TABLE {table.name} ADD COLUMN {columns[missing]}")
                for index in table.indexes:
                    name = f"{table.name}_by_{'_'.join(index)}"
                    database.execute(f"CREATE INDEX IF NOT EXISTS {name} ON {table.name} ({_list(index)})")

    def has(self, table: Table) -> bool:
        with self._connection() as database:
            return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table.name]).fetchall())

    def migrating(self) -> AbstractContextManager[object]:
        return FileLock(self._path.with_suffix(".lock"))

    def keep_copy(self, version: int) -> None:
        for draft in drafts_in(self._path.parent, f"{self._path.stem}.*"):
            remove_draft(draft)
        with replacing(self._path.with_suffix(f".format-{version}.sqlite")) as draft, self._connection() as database:
            draft.touch(0o600)
            database.execute("VACUUM INTO ?", [str(draft)])

    def scrub(self) -> None:
        for copy in self._path.parent.glob(f"{self._path.stem}.format-*.sqlite"):
            copy.unlink()
        self.compact()

    def compact(self) -> None:
        with self._writer, self._connection() as database:
            database.execute("VACUUM")
            if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreError(f"A long read, such as a backup, keeps old rows in {self._path}-wal. Try again later.")

    def check(self) -> None:
        with self._connection() as database:
            if database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise DamagedFileError(self._path, CURE)

    def scan(
        self,
        table: Table,
        where: Where,
        columns: Sequence[str] = (),
        order: Sequence[str] = (),
        limit: int | None = None,
        offset: int = 0,
    ) -> Generator[Row]:
        names = list(dict.fromkeys(columns or table.columns))
        decoders = [(name, decode) for name in names if (decode := _DECODERS.get(type(table.columns[name])))]
        condition, values = _condition(where)
        ordering = ", ".join(f"`{name.lstrip('-')}`{' DESC' if name[0] == '-' else ''}" for name in order)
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
                database.execute(f"SELECT `{column}`, count(*) FROM {table.name} WHERE {condition} GROUP BY 1", values)
            )

    def put(self, table: Table, rows: Iterable[Row]) -> None:
        def statement(names: Sequence[str]) -> str:
            changes = ", ".join(f"`{name}` = excluded.`{name}`" for name in names if name not in table.key)
            return (
                f"INSERT INTO {table.name} ({_list(names)}) VALUES ({', '.join(f':{name}' for name in names)})"
                f" ON CONFLICT ({_list(table.key)}) DO {f'UPDATE SET {changes}' if changes else 'NOTHING'}"
            )

        self._write_each(rows, statement)

    def amend(self, table: Table, rows: Iterable[Row]) -> None:
        def statement(names: Sequence[str]) -> str:
            changes = ", ".join(f"`{name}` = :{name}" for name in names if name not in table.key)
            match = " AND ".join(f"`{name}` = :{name}" for name in table.key)
            return f"UPDATE {table.name} SET {changes} WHERE {match}"

        self._write_each(rows, statement)

    def update(self, table: Table, where: Where, changes: Row) -> int:
        condition, values = _condition(where)
        statement = f"UPDATE {table.name} SET {', '.join(f'`{name}` = ?' for name in changes)} WHERE {condition}"
        with self.transaction() as database:
            return database.execute(statement, [*map(_encode, changes.values()), *values]).rowcount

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
        is_outermost = not getattr(self._thread, "database", None)
        with self._writer, self._begun("IMMEDIATE") as database:
            if is_outermost:
                self.before_writing()
            yield database

    def snapshot(self) -> AbstractContextManager[object]:
        return self._begun("DEFERRED")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _make_file(self) -> None:
        """Whole or not at all, so that an empty file is always damage."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self.migrating():
            if self._path.exists():
                return
            # SQLite would play the log of a deleted file into the new one.
            for suffix in ("-wal", "-shm"):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            with replacing(self._path) as draft, self._explained():
                draft.touch(0o600)  # it holds reading history and credentials
                with closing(sqlite3.connect(draft)) as database:
                    database.execute("PRAGMA journal_mode = WAL")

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
            with self._explained():
                database = held or self._idle_or_new()
                yield database
        finally:
            if database and not held:
                self._idle.append(database)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if type(error) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
                raise
            if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
                raise DamagedFileError(self._path, CURE, f"is damaged ({error})") from error
            advice = "Run `r4 doctor`." if "no such" in str(error) else "Check the disk's free space, then try again."
            raise StoreError(f"{self._path}: {error}. {advice}") from error

    def _idle_or_new(self) -> sqlite3.Connection:
        with suppress(IndexError):
            return self._idle.pop()
        database = sqlite3.connect(
            self._path, SECONDS_TO_WAIT_FOR_A_WRITER, isolation_level=None, check_same_thread=False
        )
        # A copy that was kept before a migration has no WAL when it is put back.
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")
        return database


def _list(names: Iterable[str]) -> str:
    # In double quotes, a column that does not exist would be taken for a text.
    return ", ".join(f"`{name}`" for name in names)


def _encode(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | dict) else value


def _definition(name: str, default: object) -> str:
    literal = f"x'{default.hex()}'" if isinstance(default, bytes) else repr(_encode(default))
    return f"`{name}` {_SQL_TYPES[type(default)]} NOT NULL DEFAULT {literal}"


def _condition(where: Where) -> tuple[str, list[object]]:
    clauses, values = [], []
    for name, wanted in where.items():
        operator, value = (wanted.operator, wanted.value) if isinstance(wanted, Is) else ("=", wanted)
        # A list goes as one JSON value, so its length meets no limit on parameters.
        clauses.append(f"`{name}` {operator} {'(SELECT value FROM json_each(?))' if 'in' in operator else '?'}")
        values.append(_encode(value))
    return " AND ".join(clauses) or "1", values
