"""Opens the configured store: MongoDB when R4_MONGODB_URI is set, else SQLite in R4_HOME."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from r4_common.settings import Settings
from r4_common.storage import refuse_half_restored, set_aside
from r4_knowledge.migrations import migrate
from r4_knowledge.storage import sqlite_path
from r4_knowledge.store.base import Store


@contextmanager
def open_store(settings: Settings) -> Iterator[Store]:
    refuse_half_restored(settings)
    with closing(connect_store(settings)) as store:
        migrate(store, settings)
        yield store


def connect_store(settings: Settings) -> Store:
    if settings.mongodb_uri:
        from r4_knowledge.store.mongo import MongoStore

        return MongoStore(settings.mongodb_uri)
    from r4_knowledge.store.sqlite import SqliteStore

    return SqliteStore(sqlite_path(settings))


def set_store_aside(settings: Settings) -> Path:
    """With its log of writes, which may hold the latest rows."""
    path = sqlite_path(settings)
    aside = set_aside(path)
    for suffix in ("-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside
