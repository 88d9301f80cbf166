"""`r4 restore`. The whole archive is unpacked and checked before anything stored is touched."""

import gzip
import json
import os
import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from r4_cli.backup import layout
from r4_common.console import log, progress
from r4_common.errors import R4Error
from r4_common.files import replacing
from r4_common.settings import Settings
from r4_knowledge import store as stores
from r4_knowledge.store import transfer
from r4_knowledge.store.base import Store
from r4_knowledge.tables import ENTRIES, READERS


def restore_backup(settings: Settings, source: Path, replace: bool) -> layout.Contents:
    folders = layout.folders(settings)
    with (
        layout.held_still(settings) as store,
        TemporaryDirectory(prefix=".r4-restore-", dir=settings.nfs_root) as scratch,
    ):
        if not replace and _holds_data(store, settings):
            raise R4Error("There is data here already. Back it up, then add --force to replace it.")
        unpacked = Path(scratch)
        try:
            _unpack(source, unpacked, {layout.MANIFEST, layout.TABLES, *folders})
            manifest = _checked_manifest(unpacked, folders)
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError) as error:
            raise R4Error(f"{source} is not a whole R4 backup ({error}). Nothing was changed.") from error
        _restore_tables(store, unpacked / layout.TABLES)
        _restore_files(settings, unpacked)
    for variable, name in (("BFL_USER", "default_reader"), ("TERMINUS_RECOMMEND_SOURCE_NAME", "source")):
        if manifest[name] != getattr(settings, name):
            log.warning("The backup was made with %s=%s. Set that here too, to see its data.", variable, manifest[name])
    return layout.Contents(sum(manifest["rows"].values()), manifest["files"])


def _holds_data(store: Store, settings: Settings) -> bool:
    """Whatever is stored for a reader, a token included, registers that reader."""
    return any(store.get(table, {}) for table in (READERS, ENTRIES)) or bool(layout.lasting_files(settings))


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
    has_newer_tables = manifest["rows"].keys() - {table.name for table in stores.all_tables()}
    if (
        manifest["format"] > layout.FORMAT_VERSION
        or manifest["store_format"] > stores.FORMAT_VERSION
        or has_newer_tables
    ):
        raise R4Error("A later release wrote this backup. Upgrade R4, then restore it.")
    files = sum(len(layout.files_below(unpacked / name)) for name in folders)
    tables = {path.stem for path in layout.files_below(unpacked / layout.TABLES)}
    if files != manifest["files"] or tables != manifest["rows"].keys():
        raise ValueError("files are missing from it")
    return manifest


def _restore_tables(store: Store, dumps: Path) -> None:
    with store.transaction(), progress("Restoring tables", len(stores.all_tables())) as advance:
        for table in stores.all_tables():
            store.delete(table, {})
            if (dump := dumps / f"{table.name}.jsonl").exists():
                transfer.load(store, table, dump)
            advance(1)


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
    for stale in set(layout.lasting_files(settings).values()) - wanted.keys():
        stale.unlink()
