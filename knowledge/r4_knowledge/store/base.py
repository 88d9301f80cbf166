"""What a store does: keyed rows in declared tables. Rules live above it, once for both stores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal

from r4_common.errors import R4Error

Row = dict[str, Any]

SECONDS_TO_WAIT_FOR_A_WRITER = 50


class StoreError(R4Error):
    """The database is down, full or damaged."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    key: tuple[str, ...]
    columns: Mapping[str, Any]
    """Each column's default, which also gives its type: str, int, float, bool, bytes, or a JSON list or dict."""
    indexes: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class Is:
    """A condition other than equality."""

    operator: Literal["<", "<=", ">", ">=", "!=", "in", "not in"]
    value: Any


def one_of(values: Iterable[str | int]) -> Is:
    return Is("in", list(values))


Where = Mapping[str, Any]
"""Column to value or `Is`; all must hold."""


class Store(ABC):
    def __init__(self) -> None:
        self.before_writing: Callable[[], None] = lambda: None
        """Called at the start of each outermost transaction, which it may refuse."""

    @abstractmethod
    def create(self, tables: Iterable[Table]) -> None:
        """Makes the tables, columns and indexes that are missing. Stored rows get a new column's default."""

    @abstractmethod
    def has(self, table: Table) -> bool: ...

    @abstractmethod
    def migrating(self) -> AbstractContextManager[object]:
        """Keeps out other processes that would migrate, however long it takes."""

    @abstractmethod
    def keep_copy(self, version: int) -> None:
        """Of the store as it is before a migration, where the store is R4's own file."""

    @abstractmethod
    def compact(self) -> None:
        """Rewrites R4's own file without what was deleted. Not within a transaction."""

    @abstractmethod
    def scrub(self) -> None:
        """Leaves no trace of deleted rows in R4's own files. Not within a transaction."""

    @abstractmethod
    def check(self) -> None:
        """Raises if the store is damaged. It may read all of it."""

    @abstractmethod
    def scan(
        self,
        table: Table,
        where: Where,
        columns: Sequence[str] = (),
        order: Sequence[str] = (),
        limit: int | None = None,
        offset: int = 0,
    ) -> Generator[Row]:
        """No `columns` means all. In `order`, `-name` is descending."""

    @abstractmethod
    def count(self, table: Table, where: Where) -> int: ...

    @abstractmethod
    def count_by(self, table: Table, column: str, where: Where) -> dict[Any, int]: ...

    @abstractmethod
    def put(self, table: Table, rows: Iterable[Row]) -> None:
        """Inserts or updates by key. An omitted column keeps its value, or starts at its default."""

    @abstractmethod
    def amend(self, table: Table, rows: Iterable[Row]) -> None:
        """Like `put`, for the rows that exist."""

    @abstractmethod
    def update(self, table: Table, where: Where, changes: Row) -> int:
        """Returns how many rows matched."""

    @abstractmethod
    def delete(self, table: Table, where: Where) -> int: ...

    @abstractmethod
    def increment(self, table: Table, key: Row, column: str, step: int) -> int:
        """Adds atomically, making the row if needed, and returns the new value."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[object]:
        """One writer at a time, in all processes; may be nested.

        SQLite also rolls back on an error. MongoDB needs a replica set for that, so rules order their
        writes such that repeating an interrupted request completes it.
        """

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[object]:
        """Reads of one moment, where the store can give that."""

    @abstractmethod
    def close(self) -> None: ...

    def find(
        self,
        table: Table,
        where: Where,
        columns: Sequence[str] = (),
        order: Sequence[str] = (),
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Row]:
        return list(self.scan(table, where, columns, order, limit, offset))

    def get(self, table: Table, where: Where) -> Row | None:
        return next(iter(self.find(table, where, limit=1)), None)

    def values(self, table: Table, column: str, where: Where) -> set[Any]:
        return {row[column] for row in self.scan(table, where, [column])}

    def by(self, table: Table, column: str, where: Where, columns: Sequence[str] = ()) -> dict[Any, Row]:
        """The matching rows, by the value of a column."""
        return {row[column]: row for row in self.scan(table, where, [column, *columns] if columns else ())}
