"""The builds' folder. A pointer names the build in use, and each build lists the size and checksum of its files."""

import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path

from r4_collab.arrays import CURE, load_array
from r4_collab.formats import JSON
from r4_common.errors import DamagedFileError
from r4_common.formats.versioned import VersionedJson
from r4_common.settings import Settings
from r4_common.storage import Place

BUILDS = Place("nfs_root", "collab/builds", ("**/*",))
POINTER = VersionedJson(2, "Run `r4 collab update`, or `r4 collab build` with the last build's options.")
_CHECKSUMS = "checksums.json"


def pointer_path(settings: Settings) -> Path:
    return BUILDS.path(settings) / "current.json"


def built_through(settings: Settings) -> int:
    """The end of the log that the build in use was made from."""
    return int(POINTER.read_if_sound(pointer_path(settings)).get("revision", {}).get("end", 0))


def write_checksums(folder: Path) -> None:
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    JSON.write(
        folder / _CHECKSUMS, {"files": {name: [path.stat().st_size, _crc(path)] for name, path in files.items()}}
    )


def build_damage(settings: Settings, thorough: bool = False) -> Iterator[DamagedFileError]:
    """The first fault of the build in use. Unless `thorough`, only sizes are compared."""
    try:
        if name := POINTER.read(pointer_path(settings)).get("name"):
            check_build(BUILDS.path(settings) / name, thorough)
    except DamagedFileError as error:
        yield error


def check_build(folder: Path, thorough: bool = False) -> None:
    if not folder.exists():
        raise DamagedFileError(folder, CURE, "is missing")
    listed = VersionedJson(JSON.version, CURE).read(folder / _CHECKSUMS).get("files", {})
    for name, (size, checksum) in listed.items():
        if not (path := folder / name).exists():
            raise DamagedFileError(path, CURE, "is missing")
        if path.stat().st_size != size or (thorough and _crc(path) != checksum):
            raise DamagedFileError(path, CURE)
    # The first release listed nothing.
    for path in () if listed else folder.rglob("*.*"):
        if not path.stat().st_size:
            raise DamagedFileError(path, CURE, "is empty")
        if path.suffix == ".npy":
            load_array(path.parent, path.stem)


def remove_builds(settings: Settings) -> None:
    pointer_path(settings).unlink(missing_ok=True)
    shutil.rmtree(BUILDS.path(settings))


def _crc(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while piece := file.read(2**20):
            checksum = zlib.crc32(piece, checksum)
    return checksum
