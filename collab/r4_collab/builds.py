"""Finished builds. A pointer names the one in use, so that a new one replaces it in a single rename."""

import shutil
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from r4_collab.build import Build, NoBuildError
from r4_collab.build_files import BUILDS, POINTER, build_damage, check_build, pointer_path
from r4_collab.log import EventLog, Revision
from r4_collab.options import ActionWeights, BuildOptions
from r4_common.errors import DamagedFileError
from r4_common.settings import Settings

_MANIFEST, _HISTORY = "manifest.json", "history.json"
_MOST_REMEMBERED = 100


@dataclass(frozen=True)
class Manifest:
    name: str
    built_at: int
    revision: Revision
    """Of the log that it was built from."""
    options: BuildOptions
    events: int
    users: int
    items: int
    notes: dict[str, str]
    """A few words on each model that was built."""
    serves: str | None = None
    """The model that answers by default. A build in format 1 does not say."""
    judged: dict[str, float] = field(default_factory=dict)
    """Each model's nDCG@10 on the log's latest visits, which it had not learnt from. Empty with too few of them."""
    judged_visits: int = 0
    seconds: float = 0
    described: int = 0
    """Changes with each change to items and users."""


@dataclass(frozen=True)
class Status:
    build: Manifest | None
    newer_events: int


def current_manifest(settings: Settings) -> Manifest | None:
    return _manifest(pointer_path(settings))


def last_manifest(settings: Settings) -> Manifest | None:
    """Where the pointer is damaged, the copy in the newest build."""
    try:
        return current_manifest(settings)
    except DamagedFileError:
        if not (copies := list(BUILDS.path(settings).glob(f"*/{_MANIFEST}"))):
            raise
        return _manifest(max(copies, key=lambda path: path.stat().st_mtime_ns))


def _manifest(path: Path) -> Manifest | None:
    return _parsed(state) if (state := POINTER.read(path)) else None


def earlier_manifests(settings: Settings) -> list[Manifest]:
    """Of the latest builds, newest first."""
    return list(map(_parsed, POINTER.read_if_sound(BUILDS.path(settings) / _HISTORY).get("builds", ())))


def _parsed(state: dict[str, Any]) -> Manifest:
    options: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in state.pop("options").items()
    }
    options["weights"] = {action: ActionWeights(*weights) for action, weights in options["weights"].items()}
    return Manifest(options=BuildOptions(**options), revision=Revision(**state.pop("revision")), **state)


def current_status(settings: Settings) -> Status:
    for error in chain(EventLog(settings).damage(), build_damage(settings)):
        raise error
    manifest = current_manifest(settings)
    return Status(manifest, EventLog(settings).revision().end - (manifest.revision.end if manifest else 0))


def current_build(settings: Settings) -> tuple[Manifest, Build]:
    if not (manifest := current_manifest(settings)):
        raise NoBuildError
    folder = BUILDS.path(settings) / manifest.name
    check_build(folder)
    return manifest, Build(folder)


def publish(settings: Settings, manifest: Manifest) -> None:
    """Keeps the build before for requests under way, unless it holds events that were erased since."""
    before = current_manifest(settings) if POINTER.read_if_sound(pointer_path(settings)) else None
    for path in (BUILDS.path(settings) / manifest.name / _MANIFEST, pointer_path(settings)):
        POINTER.write(path, asdict(manifest))
    history = [manifest, *earlier_manifests(settings)][:_MOST_REMEMBERED]
    POINTER.write(BUILDS.path(settings) / _HISTORY, {"builds": list(map(asdict, history))})
    kept = {manifest.name, before.name if before and before.revision.erasures == manifest.revision.erasures else ""}
    for folder in BUILDS.path(settings).iterdir():
        if folder.is_dir() and folder.name not in kept:
            shutil.rmtree(folder, ignore_errors=True)
