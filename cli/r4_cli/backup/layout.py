"""What belongs in a backup, and how it is kept still."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from r4_common import keys
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_common.stage import stages_paused
from r4_knowledge.store import open_store
from r4_knowledge.store.base import Store

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TABLES = "tables"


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
        "users": settings.nfs_root / "users",
        "collab": settings.collab_root,
        "models": settings.model_root,
    }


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
    """Opens the store itself, and keeps the stages waiting so that their files and watermarks agree."""
    if settings.knowledge_url and not settings.mongodb_uri:
        raise R4Error(
            "This works on the store itself, and KNOWLEDGE_BASE_API_URL points at a server. Run it where the server"
            " runs, with the server's variables."
        )
    with stages_paused(settings, keys.STAGES), open_store(settings) as store:
        yield store
