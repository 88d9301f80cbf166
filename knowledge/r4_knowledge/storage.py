"""The SQLite store's files and the secret key. A backup holds the rows instead, which either store can read."""

from pathlib import Path

from r4_common.settings import Settings
from r4_common.storage import Place

_FILES = (
    "knowledge.sqlite",
    "knowledge.sqlite-wal",
    "knowledge.sqlite-shm",
    "knowledge.lock",
    "knowledge.format-*.sqlite",
)
# On the volume that all servers share, since a pod's home does not last.
_KEY_FILE = Place("nfs_root", "", ("secret.key",), "scratch")
PLACES = (Place("home", "", _FILES, "scratch"), _KEY_FILE)


def sqlite_path(settings: Settings) -> Path:
    return settings.home / _FILES[0]


def copies_kept(settings: Settings) -> list[Path]:
    """Of the store, as it was before each migration."""
    return sorted(settings.home.glob(_FILES[-1]))


def key_path(settings: Settings) -> Path:
    return _KEY_FILE.file(settings)


def has_store(settings: Settings) -> bool:
    return bool(settings.mongodb_uri) or sqlite_path(settings).exists()
