"""`r4 restore`. The whole archive is unpacked and checked before anything stored is touched."""

import gzip
import json
import os
import shlex
import shutil
import tarfile
import zlib
from contextlib import ExitStack, closing
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from r4_common.console import log, progress
from r4_common.errors import DamagedFileError, R4Error
from r4_common.files import replacing, write_atomically
from r4_common.settings import Settings
from r4_common.storage import RESTORE, all_places, restore_marker
from r4_knowledge.keyring import Keyring
from r4_knowledge.migrations import migrate, newest_format, run_steps, sweep, tables_of
from r4_knowledge.opening import connect_store, open_store, set_store_aside
from r4_knowledge.rules import indexing, logins
from r4_knowledge.store import transfer
from r4_knowledge.store.base import Store
from r4_knowledge.tables import ENTRIES, READERS
from r4_server.backup import layout


def restore_backup(settings: Settings, source: Path, replace: bool) -> layout.Contents:
    folders = layout.folders(settings)
    with (
        layout.held_still(settings),
        TemporaryDirectory(prefix=layout.UNPACKING, dir=RESTORE.path(settings)) as scratch,
    ):
        if not replace and _holds_data(settings):
            raise R4Error("There is data here already. Back it up, then add --force to replace it.")
        unpacked = Path(scratch)
        try:
            _unpack(source, unpacked, {layout.MANIFEST, layout.DUMPS, *folders})
            manifest = _checked_manifest(unpacked, folders)
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError) as error:
            raise R4Error(f"{source} is not a whole R4 backup ({error}). Nothing was changed.") from error
        Keyring(settings).add(manifest.get("secret_keys", []))
        with closing(_sound_store(settings)) as store:
            write_atomically(restore_marker(settings), shlex.quote(str(source.absolute())).encode(errors="replace"))
            _restore_tables(store, settings, unpacked / layout.DUMPS, manifest["store_format"])
            _restore_files(settings, unpacked)
            sweep(store, settings)
            restore_marker(settings).unlink()
            if problem := logins.unreadable(store, settings):
                log.warning("%s", problem)
    for variable, name in (("BFL_USER", "default_reader"), ("TERMINUS_RECOMMEND_SOURCE_NAME", "source")):
        if manifest[name] != getattr(settings, name):
            log.warning("The backup was made with %s=%s. Set that here too, to see its data.", variable, manifest[name])
    return layout.Contents(sum(manifest["rows"].values()), manifest["files"])


def _holds_data(settings: Settings) -> bool:
    """Whatever is stored for a reader, a token included, registers that reader."""
    with open_store(settings) as store:
        return any(store.get(table, {}) for table in (READERS, ENTRIES)) or bool(layout.lasting_files(settings))


def _sound_store(settings: Settings) -> Store:
    try:
        with ExitStack() as on_failure:
            store = on_failure.enter_context(closing(connect_store(settings)))
            store.check()
            migrate(store, settings)
            on_failure.pop_all()
    except DamagedFileError:
        log.warning("The damaged store is kept as %s.", set_store_aside(settings))
        migrate(store := connect_store(settings), settings)
    return store


def _unpack(source: Path, folder: Path, known: set[str]) -> None:
    with (
        gzip.open(source) as stream,
        tarfile.open(fileobj=stream, mode="r|") as archive,
        progress("Unpacking") as advance,
    ):
        for member in archive:
            parts = PurePosixPath(member.name).parts
            if member.isdir():
                continue
            content = archive.extractfile(member) if member.isfile() else None
            if not content or not parts or parts[0] not in known or ".." in parts:
                raise ValueError(f"it holds {member.name!r}")
            if member.size > shutil.disk_usage(folder).free:
                raise R4Error(f"There is no room to unpack the backup in {folder.parent}. Nothing was changed.")
            path = folder.joinpath(*parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
            os.utime(path, (member.mtime, member.mtime))
            advance(1)
        # gzip checks its checksum only at the very end.
        while stream.read(2**20):
            pass


def _checked_manifest(unpacked: Path, folders: dict[str, Path]) -> dict[str, Any]:
    if not (unpacked / layout.MANIFEST).is_file():
        raise ValueError("it has no manifest")
    manifest: dict[str, Any] = json.loads((unpacked / layout.MANIFEST).read_bytes())
    has_newer_tables = manifest["rows"].keys() - {table.name for table in tables_of(manifest["store_format"])}
    if manifest["format"] > layout.FORMAT_VERSION or manifest["store_format"] > newest_format() or has_newer_tables:
        raise R4Error("A later release wrote this backup. Upgrade R4, then restore it.")
    files = sum(len(layout.files_below(unpacked / name)) for name in folders)
    tables = {path.stem for path in layout.files_below(unpacked / layout.DUMPS)}
    if files != manifest["files"] or tables != manifest["rows"].keys():
        raise ValueError("files are missing from it")
    return manifest


def _restore_tables(store: Store, settings: Settings, dumps: Path, version: int) -> None:
    tables = tables_of(version)
    with store.transaction(), progress("Restoring tables", len(tables)) as advance:
        store.create(tables)
        for table in tables:
            store.delete(table, {})
            if (dump := dumps / f"{table.name}.jsonl").exists():
                transfer.load(store, table, dump)
            advance(1)
        run_steps(store, settings, version)
        # A backup of MongoDB is not of one moment, so its index may be torn.
        indexing.mend(store)


def _restore_files(settings: Settings, unpacked: Path) -> None:
    wanted = {
        folder / path.relative_to(unpacked / name): path
        for name, folder in layout.folders(settings).items()
        for path in layout.files_below(unpacked / name)
    }
    with progress("Restoring files", len(wanted)) as advance:
        for target, path in wanted.items():
            with replacing(target) as draft:
                shutil.move(path, draft)
            advance(1)
    caches = {path for place in all_places() if place.kind == "cache" for path in place.paths(settings)}
    for stale in (layout.lasting_files(settings) | caches) - wanted.keys():
        stale.unlink()
