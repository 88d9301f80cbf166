"""Opens the configured store: MongoDB when R4_MONGODB_URI is set, else SQLite in R4_HOME."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from r4_common.settings import Settings
from r4_knowledge.store.base import Store, StoreError, Table

FORMAT_VERSION = 1
_FORMAT = Table("format", ("name",), {"name": "", "version": 0})


def all_tables() -> tuple[Table, ...]:
    from r4_knowledge import reading, tables  # they import this package

    return (*tables.TABLES, *reading.TABLES)


@contextmanager
def open_store(settings: Settings) -> Iterator[Store]:
    with closing(_connect(settings)) as store:
        store.create([_FORMAT])
        stored = store.get(_FORMAT, {"name": "knowledge"})
        if stored and stored["version"] > FORMAT_VERSION:
            raise StoreError(
                f"The store has format {stored['version']}, and this R4 reads up to {FORMAT_VERSION}. Upgrade R4."
            )
        store.create(all_tables())
        if not stored:
            store.put(_FORMAT, [{"name": "knowledge", "version": FORMAT_VERSION}])
        yield store


def _connect(settings: Settings) -> Store:
    if settings.mongodb_uri:
        from r4_knowledge.store.mongo import MongoStore

        return MongoStore(settings.mongodb_uri)
    from r4_knowledge.store.sqlite import SqliteStore

    return SqliteStore(settings.home / "knowledge.sqlite")
