"""`r4 backup`."""

import json
import shutil
import tarfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from r4_common import clock
from r4_common.console import log, progress
from r4_common.errors import R4Error
from r4_common.files import replacing
from r4_common.settings import Settings
from r4_common.text import counted
from r4_knowledge.keyring import Keyring
from r4_knowledge.migrations import newest_format
from r4_knowledge.opening import open_store
from r4_knowledge.rules import logins
from r4_knowledge.store import transfer
from r4_knowledge.store.base import Store
from r4_knowledge.tables import COUNTERS, TABLES
from r4_server.backup import layout

_LOCK = "r4-backup.lock"


def write_backup(settings: Settings, target: Path, with_key: bool = False) -> layout.Contents:
    _remove_leftovers(target.parent)
    layout.refuse_lost_store(settings)
    with (
        layout.held_still(settings),
        open_store(settings) as store,
        replacing(target) as draft,
        FileLock(draft.with_name(_LOCK)),
        TemporaryDirectory(dir=draft.parent) as scratch,
    ):
        # A backup of damage must not take the place of a good one.
        store.check()
        for place in layout.lasting_places():
            for error in place.damage(settings) if place.kind == "original" else ():
                raise error
        dumps, rows = {}, {}
        with store.snapshot(), progress("Reading tables", len(TABLES)) as advance:
            # MongoDB is read table by table, and a counter must not lag behind the numbers in use.
            for table in sorted(TABLES, key=lambda table: table is COUNTERS):
                path = dumps[f"{layout.DUMPS}/{table.name}.jsonl"] = Path(scratch, table.name)
                rows[table.name] = transfer.dump(store, table, path)
                advance(1)
        files = _files(settings, Path(scratch, "snapshots"))
        manifest = {
            "format": layout.FORMAT_VERSION,
            "store_format": newest_format(),
            "created_at": clock.now(),
            "default_reader": settings.default_reader,
            "source": settings.source,
            "rows": rows,
            "files": len(files),
            "secret_keys": Keyring(settings).keys if with_key else [],
        }
        Path(scratch, layout.MANIFEST).write_text(json.dumps(manifest))
        _pack(draft, {layout.MANIFEST: Path(scratch, layout.MANIFEST), **dumps, **files})
        _warn_of_logins(store, settings, with_key)
    return layout.Contents(sum(rows.values()), len(files))


def _warn_of_logins(store: Store, settings: Settings, with_key: bool) -> None:
    if problem := logins.unreadable(store, settings):
        log.warning("%s", problem)
    elif not with_key and (count := logins.count_secrets(store)):
        log.warning(
            "The backup has %s, encrypted, and not the key. Keep a copy of %s apart from it, or add --with-key.",
            counted(count, "login"),
            Keyring(settings).location,
        )


def _files(settings: Settings, snapshots: Path) -> dict[str, Path]:
    """By their names in the archive."""
    files: dict[str, Path] = {}
    for place in layout.lasting_places():
        paths = {path: path for path in place.paths(settings)}
        if place.snapshot and paths:
            place.snapshot(settings, copy := snapshots / place.folder)
            paths = {place.path(settings) / path.relative_to(copy): path for path in layout.files_below(copy)}
        files |= {layout.archive_name(settings, place, path): source for path, source in paths.items()}
    return files


def _remove_leftovers(folder: Path) -> None:
    """Of backups that were killed. One that is under way holds its lock."""
    for lock in folder.glob(f".*.tmp/{_LOCK}"):
        with suppress(Timeout, OSError), FileLock(lock, blocking=False):
            shutil.rmtree(lock.parent)


def _pack(target: Path, members: dict[str, Path]) -> None:
    # It holds reading history, and may hold the secret key.
    target.touch(0o600)
    with (
        tarfile.open(target, "w:gz", compresslevel=1, dereference=True) as archive,
        progress("Writing the backup", len(members)) as advance,
    ):
        for name, path in members.items():
            try:
                archive.add(path, name, filter=_without_owner)
            except FileNotFoundError as error:
                raise R4Error(f"{path} went away during the backup. Run it again.") from error
            advance(1)


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member
