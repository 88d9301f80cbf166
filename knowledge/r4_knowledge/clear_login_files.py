"""Takes the logins that formats 1 to 3 kept in clear out of the files beside the store, once the store has none."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from google.protobuf.message import DecodeError

from r4_common.console import progress
from r4_common.errors import DamagedFileError
from r4_common.files import write_atomically
from r4_common.formats.packages import PACKAGES
from r4_common.settings import Settings
from r4_common.urls import has_clear_login, masked, without_login
from r4_knowledge import clear_logins
from r4_knowledge.rules.articles import entry_id
from r4_knowledge.storage import copies_kept
from r4_knowledge.store.base import Store
from r4_knowledge.store.sqlite import SqliteStore
from r4_knowledge.tables import LISTINGS, LOGINS, SUBSCRIPTIONS
from r4_protobuf_entity.entry_pb2 import Entry, RecallFile

_LOGIN = re.compile(rb"://(?!login-[0-9a-f]{24}@)[^/?#\x00-\x1f]*@")


def protect_copies(settings: Settings) -> None:
    """A copy keeps its format, so the release that wrote it still opens it."""
    for path in copies_kept(settings):
        try:
            with closing(SqliteStore(path)) as copy:
                with copy.transaction():
                    copy.create(clear_logins.TOUCHED)
                    clear_logins.protect(copy, settings)
                copy.compact()
        except DamagedFileError as error:
            raise DamagedFileError(path, "It is an old copy of the store. Delete it.") from error


def protect_entries(store: Store, settings: Settings) -> None:
    """In packages and recall results, an entry goes to each masked feed that lists it, and is dropped if none does."""
    readers = sorted(store.values(LOGINS, "reader", {}))
    provided = store.count_by(SUBSCRIPTIONS, "feed_url", {"polled": False})

    def successors(entry: Entry, owners: list[str]) -> Iterator[Entry]:
        if not has_clear_login(entry.feed_url) or entry.feed_url in provided:
            yield entry
        for url in {masked(entry.feed_url, reader) for reader in owners} - {entry.feed_url}:
            if store.get(LISTINGS, {"feed_url": url, "entry": entry_id(entry.url)}):
                copy = Entry.FromString(entry.SerializeToString())
                copy.feed_url, copy.image_url = url, without_login(entry.image_url)
                yield copy

    files = [*((path, readers) for path in _packages(store, settings)), *_recall_results(store, settings)]
    with progress("Migrating packages", len(files)) as advance:
        for path, owners in files:
            # A damaged file is `r4 doctor`'s business.
            with suppress(FileNotFoundError, DecodeError):
                if _LOGIN.search(content := path.read_bytes()):
                    # A package is a recall file with only the first field.
                    stored = RecallFile.FromString(content)
                    entries = [new for entry in stored.entries for new in successors(entry, owners)]
                    if entries != list(stored.entries):
                        _rewrite(path, stored, entries)
            advance(1)


def _packages(store: Store, settings: Settings) -> list[Path]:
    """Those that sync wrote for polled feeds. A provider's may be millions, and hold no reader's login."""
    own = settings.own_channel
    channels = {name.rpartition("/")[0] for name in store.count_by(LISTINGS, "packaged_for", {}) if name}
    folders = (PACKAGES.path(settings) / channel for channel in {*channels, f"{own.provider}/{own.feed_name}"})
    return sorted(path for folder in folders for path in folder.glob("*/*/*.zlib"))


def _recall_results(store: Store, settings: Settings) -> Iterator[tuple[Path, list[str]]]:
    root = settings.nfs_root
    folders = {settings.default_reader: root} | {folder.name: folder for folder in root.glob("users/*")}
    for source in {settings.source, *store.count_by(SUBSCRIPTIONS, "source", {})}:
        for reader, folder in folders.items():
            yield from ((path, [reader]) for path in (folder / "recall" / source).glob("*.recall"))


def _rewrite(path: Path, stored: RecallFile, entries: list[Entry]) -> None:
    rewritten = RecallFile(entries=entries)
    stored.ClearField("entries")
    rewritten.MergeFrom(stored)
    if content := rewritten.SerializeToString():
        write_atomically(path, content)
    else:
        path.unlink()
