"""What belongs in a backup, and how it is kept still."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from r4_common import keys
from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_common.stage import stages_paused
from r4_knowledge.store import open_store
from r4_knowledge.store.base import Store

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TABLES = "tables"
# MODEL_PATH_ROOT may be any folder, and a restore must not delete what else is in it.
_MODEL_FILE = re.compile(r"(users/[^/]+/)?[^/]+/[^/]+/(crowd/)?(state|model-\d+)\.json")


@dataclass(frozen=True)
class Contents:
    rows: int
    files: int


def folders(settings: Settings) -> dict[str, Path]:
    """By their names in the archive. A root may be shared with other programs, so only our folders are named."""
    return {
        "entry": settings.juicefs_root / "entry",
        "feed": settings.juicefs_root / "feed",
        "recall": settings.nfs_root / "recall",
        "embedding": settings.nfs_root / "embedding",
        "users": settings.nfs_root / "users",
        "collab": settings.collab_root,
        "models": settings.model_root,
    }


def lasting_files(settings: Settings) -> dict[str, Path]:
    """By their names in the archive."""
    files = {}
    for name, folder in folders(settings).items():
        for path in files_below(folder):
            inner = path.relative_to(folder).as_posix()
            is_foreign = name == "models" and not _MODEL_FILE.fullmatch(inner)
            if not (is_foreign or (name == "collab" and inner.startswith("scratch/"))):
                files[f"{name}/{inner}"] = path
    return files


def files_below(folder: Path) -> list[Path]:
    """Without locks and half-written files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and path.suffix != ".lock"
        and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )


@contextmanager
def held_still(settings: Settings) -> Iterator[Store]:
    """Opens the store itself, and keeps stages and builds waiting so that their files and watermarks agree."""
    if settings.knowledge_url and not settings.mongodb_uri:
        raise R4Error(
            "This works on the store itself, and KNOWLEDGE_BASE_API_URL points at a server. Run it where the server"
            " runs, with the server's variables."
        )
    with _builds_paused(settings), stages_paused(settings, keys.STAGES), open_store(settings) as store:
        yield store


@contextmanager
def _builds_paused(settings: Settings) -> Iterator[None]:
    with ExitStack() as exits:
        # In the order in which `r4 collab update` takes them.
        for name in ("update.lock", "build.lock") if settings.collab_root.exists() else ():
            lock = FileLock(settings.collab_root / name)
            try:
                exits.enter_context(lock.acquire(blocking=False))
            except Timeout:
                log.info("Waiting for a collaborative build to finish.")
                exits.enter_context(lock)
        yield
