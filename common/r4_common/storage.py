"""Each module's `storage.PLACES` says what it stores. Backup, erasure, retention and `r4 doctor` follow from that."""

import json
import shutil
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from glob import escape
from importlib import import_module
from pathlib import Path
from typing import Literal

from r4_common import clock
from r4_common.console import log
from r4_common.errors import DamagedFileError, R4Error
from r4_common.files import remove_draft
from r4_common.settings import Settings

Root = Literal["home", "juicefs_root", "nfs_root", "model_root"]
_MODULES = ("common", "knowledge", "sync", "embedding", "recall", "rank", "collab", "stream", "replay")
SET_ASIDE = ".damaged-*"
"""Follows the name of a file that `set_aside` has renamed."""


@dataclass(frozen=True)
class Place:
    root: Root
    folder: str
    """Below the root. It may hold `{source}`."""
    files: tuple[str, ...]
    """Patterns below the folder. One with `{reader}` in it is that reader's."""
    kind: Literal["original", "derived", "cache", "scratch"] = "derived"
    """An original cannot be made again. The last two are left out of backups, and a restore removes a cache."""
    per_reader: bool = False
    """Each reader has the folder, below their own root."""
    cure: str = "It is made again by the next run."
    find_damage: Callable[[Settings], Iterable[DamagedFileError]] | None = None
    """For files that are neither JSON nor `.npz`."""
    may_be_set_aside: bool = True
    """False where the module replaces a damaged file by itself, and would not miss one."""
    mend: Callable[[Settings], object] | None = None
    """Lets the module go on once its damaged files have been set aside."""
    expired: Callable[[Settings, int], Iterable[Path]] | None = None
    """The files that have passed retention at that time."""
    forget: Callable[[Settings, str], object] | None = None
    """Takes a reader out of files that all share."""
    snapshot: Callable[[Settings, Path], object] | None = None
    """Fills a new folder with the files of one moment, where a running server changes them."""

    @property
    def is_lasting(self) -> bool:
        return self.kind in ("original", "derived")

    def root_in(self, settings: Settings) -> Path:
        root: Path = getattr(settings, self.root)
        return root

    def path(self, settings: Settings, reader: str = "") -> Path:
        root = self.root_in(settings)
        return (settings.reader_root(root, reader) if self.per_reader else root) / self.folder.format(
            source=settings.source
        )

    def file(self, settings: Settings) -> Path:
        """Of a place that is one file."""
        return self.path(settings) / self.files[0]

    def paths(self, settings: Settings) -> list[Path]:
        """The files of every reader and source, without hidden ones, which are drafts."""
        root = self.root_in(settings)
        found = {path for pattern in self.patterns() for path in root.glob(pattern)}
        return sorted(path for path in found if "/." not in f"/{path.relative_to(root)}" and path.is_file())

    def patterns(self, source: str = "*", reader: str = "*") -> Iterator[str]:
        for owner in ("", "users/*") if self.per_reader and reader == "*" else ("",):
            for files in self.files:
                yield str(Path(owner, self.folder, files)).format(source=source, reader=reader)

    def damage(self, settings: Settings) -> Iterable[DamagedFileError]:
        if self.find_damage:
            return self.find_damage(settings)
        paths = self.paths(settings) if self.is_lasting else []
        return (DamagedFileError(path, self.cure) for path in paths if not _is_sound(path))


LOCKS = Place("nfs_root", "locks/{source}", ("*.lock",), "scratch")
RESTORE = Place("nfs_root", "", ("unfinished-restore",), "scratch")
PLACES = (LOCKS, RESTORE)


def all_places() -> list[Place]:
    return [place for module in _MODULES for place in import_module(f"r4_{module}.storage").PLACES]


def erase_readers_files(settings: Settings, reader: str) -> None:
    is_default = reader == settings.default_reader
    for place in all_places():
        root = place.root_in(settings)
        if place.per_reader and not is_default:
            if (folder := settings.reader_root(root, reader)).exists():
                shutil.rmtree(folder)
        elif place.per_reader or any("{reader}" in files for files in place.files):
            # Other programs may keep files of other sources in the default reader's folders.
            for pattern in place.patterns(escape(settings.source) if place.per_reader else "*", escape(reader)):
                for path in [*root.glob(pattern), *root.glob(pattern + SET_ASIDE), *_drafts(root, pattern)]:
                    remove_draft(path)
        if place.forget:
            place.forget(settings, reader)
        if place.forget or place.root == "home":
            for path in place.path(settings).glob(f"*{SET_ASIDE}"):
                log.warning("%s was set aside, and may still hold data of %s. Delete it.", path, reader)


def apply_retention(settings: Settings, now: int) -> int:
    """Returns how many files had expired. What killed runs left goes too."""
    expired = [path for place in all_places() if place.expired for path in place.expired(settings, now)]
    for path in [*expired, *abandoned_drafts(settings)]:
        with suppress(FileNotFoundError):
            remove_draft(path)
    for folder in {path.parent for path in expired}:
        with suppress(OSError):  # it is not empty
            folder.rmdir()
    return len(expired)


def abandoned_drafts(settings: Settings) -> list[Path]:
    """Those older than a day, by the system's clock, whatever R4's is set to."""
    drafts = {
        draft
        for place in all_places()
        for pattern in place.patterns()
        for draft in _drafts(place.root_in(settings), pattern)
    }
    old = []
    for draft in sorted(drafts):
        with suppress(FileNotFoundError):
            old += [draft] if draft.stat().st_mtime < time.time() - clock.DAY else []
    return old


def set_aside(path: Path) -> Path:
    return path.rename(path.with_name(path.name + SET_ASIDE.replace("*", str(clock.now()))))


def restore_marker(settings: Settings) -> Path:
    """It holds the archive's path from a restore's first change to its last."""
    return RESTORE.file(settings)


def refuse_half_restored(settings: Settings) -> None:
    if (marker := restore_marker(settings)).exists():
        archive = marker.read_text(errors="replace")
        raise R4Error(f"{marker} says that a restore is half done. Unless it still runs: r4 restore --force {archive}")


def _drafts(root: Path, pattern: str) -> Iterable[Path]:
    return root.glob(str(Path(pattern).with_name(f".{Path(pattern).name}.*.tmp")))


def _is_sound(path: Path) -> bool:
    try:
        if path.suffix == ".json":
            return "format" in json.loads(path.read_bytes())
        with zipfile.ZipFile(path) as arrays:
            return arrays.testzip() is None
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        return False
    except FileNotFoundError:
        return True
