"""The store for clusters: a MongoDB collection for each table."""

import math
import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from bson.errors import InvalidDocument
from pymongo import ASCENDING, DESCENDING, IndexModel, MongoClient, ReturnDocument, UpdateOne, WriteConcern
from pymongo.errors import PyMongoError

from r4_common.errors import R4Error
from r4_knowledge.store.base import SECONDS_TO_WAIT_FOR_A_WRITER, Is, Row, Store, StoreError, Table, Where
from r4_knowledge.store.lease import Lease

_OPERATORS = {"<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte", "!=": "$ne", "in": "$in", "not in": "$nin"}


class MongoStore(Store):
    def __init__(self, uri: str) -> None:
        super().__init__()
        with _explained(ValueError):
            self._client: MongoClient[Row] = MongoClient(uri, serverSelectionTimeoutMS=10_000)
            asked = self._client.write_concern
            # A standalone MongoDB otherwise acknowledges from memory, and a kill loses its last 100 ms.
            concern = WriteConcern(**{"j": True} | asked.document) if asked.acknowledged else WriteConcern(w=1)
            self._database = self._client.get_default_database("r4", write_concern=concern)
        self._writer, self._is_writing = threading.RLock(), False
        self._lease = Lease(self._database["leases"], "writer")

    def create(self, tables: Iterable[Table]) -> None:
        with _explained():
            for table in tables:
                indexes = [IndexModel(list(table.key), unique=True), *(IndexModel(list(on)) for on in table.indexes)]
                collection = self._database[table.name]
                # One pass over the collection, however many columns there are.
                lacking = {"$or": [{name: {"$exists": False}} for name in table.columns]}
                filled = {
                    name: {"$ifNull": [f"${name}", {"$literal": default}]} for name, default in table.columns.items()
                }
                collection.update_many(lacking, [{"$set": filled}])
                collection.create_indexes(indexes)

    def has(self, table: Table) -> bool:
        with _explained():
            return bool(self._database.list_collection_names(filter={"name": table.name}))

    def migrating(self) -> AbstractContextManager[object]:
        return self._writing(patience=math.inf)

    def keep_copy(self, version: int) -> None:
        pass

    def compact(self) -> None:
        pass

    def scrub(self) -> None:
        pass

    def check(self) -> None:
        with _explained():
            self._database.command("ping")

    def scan(
        self,
        table: Table,
        where: Where,
        columns: Sequence[str] = (),
        order: Sequence[str] = (),
        limit: int | None = None,
        offset: int = 0,
    ) -> Generator[Row]:
        if limit == 0:  # which MongoDB takes for no limit
            return
        projection = {"_id": False} | dict.fromkeys(columns or table.columns, True)
        sort = [(name.lstrip("-"), DESCENDING if name[0] == "-" else ASCENDING) for name in order]
        collection = self._database[table.name]
        with _explained(), collection.find(_filter(where), projection, offset, limit or 0, sort=sort or None) as cursor:
            yield from cursor

    def count(self, table: Table, where: Where) -> int:
        with _explained():
            return self._database[table.name].count_documents(_filter(where))

    def count_by(self, table: Table, column: str, where: Where) -> dict[Any, int]:
        steps: list[Row] = [{"$match": _filter(where)}, {"$group": {"_id": f"${column}", "count": {"$sum": 1}}}]
        with _explained():
            # MongoDB 8.3 counts twenty times as slowly if it may spill to disk, and the groups are few.
            groups = self._database[table.name].aggregate(steps, allowDiskUse=False)
            return {group["_id"]: group["count"] for group in groups}

    def put(self, table: Table, rows: Iterable[Row]) -> None:
        self._write_each(table, rows, upsert=True)

    def amend(self, table: Table, rows: Iterable[Row]) -> None:
        self._write_each(table, rows, upsert=False)

    def update(self, table: Table, where: Where, changes: Row) -> int:
        with self._write():
            return self._database[table.name].update_many(_filter(where), {"$set": changes}).matched_count

    def delete(self, table: Table, where: Where) -> int:
        with self._write():
            return self._database[table.name].delete_many(_filter(where)).deleted_count

    def increment(self, table: Table, key: Row, column: str, step: int) -> int:
        change = {"$inc": {column: step}, "$setOnInsert": _defaults(table, [*key, column])}
        collection = self._database[table.name]
        with self._write():
            row = collection.find_one_and_update(key, change, upsert=True, return_document=ReturnDocument.AFTER)
        return int((row or {})[column])

    def transaction(self) -> AbstractContextManager[object]:
        return self._writing(SECONDS_TO_WAIT_FOR_A_WRITER)

    def snapshot(self) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        self._lease.close()
        self._client.close()

    @contextmanager
    def _writing(self, patience: float) -> Iterator[None]:
        with self._writer:
            if self._is_writing:
                yield
                return
            with _explained():
                self._lease.acquire(patience)
            self._is_writing = True
            try:
                self.before_writing()
                yield
            finally:
                self._is_writing = False
                self._lease.release()

    @contextmanager
    def _write(self) -> Iterator[None]:
        with self.transaction(), _explained():
            self._lease.check()
            yield

    def _write_each(self, table: Table, rows: Iterable[Row], upsert: bool) -> None:
        writes = [
            UpdateOne(
                {name: row[name] for name in table.key}, {"$set": row, "$setOnInsert": _defaults(table, row)}, upsert
            )
            for row in rows
        ]
        if writes:
            with self._write():
                self._database[table.name].bulk_write(writes)


@contextmanager
def _explained(also: type[Exception] = PyMongoError) -> Iterator[None]:
    try:
        yield
    except InvalidDocument as error:
        raise R4Error(f"MongoDB cannot take this value: {str(error)[:300]}") from error
    except (PyMongoError, also) as error:
        problem = str(error).partition(", Timeout:")[0][:300]
        raise StoreError(f"MongoDB failed: {problem}. Check the server and R4_MONGODB_URI.") from error


def _defaults(table: Table, given: Iterable[str]) -> Row:
    return {name: table.columns[name] for name in table.columns.keys() - given}


def _filter(where: Where) -> Row:
    # `$eq` keeps a value from being read as an operator.
    return {
        name: {_OPERATORS[wanted.operator]: wanted.value} if isinstance(wanted, Is) else {"$eq": wanted}
        for name, wanted in where.items()
    }
