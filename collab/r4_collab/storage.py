"""What the collaborative models store below `<nfs>/collab/`."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from r4_collab.build_files import BUILDS, build_damage
from r4_collab.descriptions import FIRST_FORMAT, ItemLog, UserLog
from r4_collab.journal import Journal
from r4_collab.log import EventLog
from r4_collab.places import EXPERIMENTS, REBUILDS, RULES, VECTORS
from r4_collab.served import ServedLog
from r4_common.console import log
from r4_common.formats.neighbours import NEIGHBOURS
from r4_common.settings import Settings
from r4_common.storage import Place


def erase_user(settings: Settings, user: str) -> int:
    """Removes all that is stored of a user, and returns how many events they had. The next build forgets the rest."""
    UserLog(settings).erase(user)
    ServedLog(settings).erase(user)
    return EventLog(settings).erase(user)


def _places_of(
    journal: type[Journal], *state: str, forget: Callable[[Settings, str], object] | None = None
) -> tuple[Place, Place]:
    rows = replace(
        journal.place,
        find_damage=lambda settings: journal(settings).damage(thorough=True),
        mend=lambda settings: journal(settings).close_gaps(),
        forget=forget,
        snapshot=lambda settings, folder: journal(settings).snapshot(folder),
    )
    return rows, Place("nfs_root", rows.folder, ("state.json", *state), "original", cure=rows.cure)


WORK = Place("nfs_root", "collab", ("*.lock", "*/log.lock", "scratch/**/*", "report-*/**/*", "import/**/*"), "scratch")
PLACES = (
    *_places_of(EventLog, "mirrored.json", forget=erase_user),
    *_places_of(ItemLog),
    *_places_of(UserLog),
    *_places_of(ServedLog),
    FIRST_FORMAT,
    REBUILDS,
    RULES,
    EXPERIMENTS,
    VECTORS,
    replace(BUILDS, find_damage=lambda settings: build_damage(settings, thorough=True), may_be_set_aside=False),
    NEIGHBOURS,
    WORK,
)


def lock_of(settings: Settings, name: str) -> FileLock:
    """The thread that holds it may take it again."""
    WORK.path(settings).mkdir(parents=True, exist_ok=True)
    return FileLock(WORK.path(settings) / f"{name}.lock", is_singleton=True)


@contextmanager
def locked(settings: Settings, name: str) -> Iterator[None]:
    """`name` is `import`, `update` or `build`. Whoever needs several takes them in that order."""
    lock = lock_of(settings, name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for a collaborative %s to finish.", name)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def emptied(settings: Settings, lock: str, folder: str) -> Iterator[Path]:
    """An empty folder for one process at a time. What a killed one leaves goes when the next comes."""
    scratch = WORK.path(settings) / folder
    with locked(settings, lock):
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
