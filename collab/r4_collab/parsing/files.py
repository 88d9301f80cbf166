"""Files on this machine or at an address such as `s3://bucket/logs`, plain or compressed."""

import io
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pyarrow as pa
from pyarrow import fs

from r4_common.errors import R4Error

_COMPRESSIONS = (".gz", ".bz2", ".zst")
_EXTENSIONS = (".csv", ".tsv", ".txt", ".log", ".json", ".jsonl", ".ndjson", ".parquet")


@dataclass(frozen=True)
class File:
    system: fs.FileSystem
    path: str

    def open(self) -> pa.NativeFile:
        return self.system.open_input_stream(self.path, compression=self._compression())

    def seekable(self) -> pa.NativeFile:
        """A compressed file is unpacked into memory."""
        if not self._compression():
            return self.system.open_input_file(self.path)
        with self.open() as stream:
            return pa.BufferReader(stream.read())

    def text(self, encoding: str) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.open(), codec(encoding))

    def _compression(self) -> str | None:
        with self.system.open_input_stream(self.path, compression=None) as raw:
            is_gzip = raw.read(2) == b"\x1f\x8b"
        return "gzip" if is_gzip else "detect" if self.path.endswith((".bz2", ".zst")) else None


def codec(encoding: str) -> str:
    return "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding


def locate(address: str | Path) -> tuple[fs.FileSystem, str]:
    if "://" not in str(address):
        return fs.LocalFileSystem(), str(Path(address).expanduser().absolute())
    try:
        system, path = fs.FileSystem.from_uri(str(address))
    except pa.ArrowInvalid as error:
        raise R4Error(f"The address cannot be used ({error}). Give a path, or an s3:// or hdfs:// address.") from error
    # S3 refuses the empty part that a slash at the end of a folder would leave.
    return system, str(PurePosixPath(path))


def list_files(address: str | Path, name_contains: str = "") -> list[File]:
    system, path = locate(address)
    kind = system.get_file_info(path).type
    if kind == fs.FileType.NotFound:
        raise R4Error(f"There is no file or folder at {path}. Check the path.")
    if kind != fs.FileType.Directory:
        return [File(system, path)]
    paths = sorted(info.path for info in system.get_file_info(fs.FileSelector(path, recursive=True)) if info.is_file)
    chosen = [found for found in paths if _is_wanted(PurePosixPath(found).relative_to(path), name_contains)]
    if not chosen and not name_contains:
        # Segment's files end in .gz alone.
        chosen = [found for found in paths if _is_wanted(PurePosixPath(found).relative_to(path), ".gz")]
    if not chosen:
        wanted = f"has {name_contains!r} in its name" if name_contains else f"ends in {', '.join(_EXTENSIONS)}"
        raise R4Error(f"No file below {path} {wanted}. Name the files themselves, or another folder.")
    return [File(system, found) for found in chosen]


def _is_wanted(path: PurePosixPath, name_contains: str) -> bool:
    # Hadoop and Spark leave _SUCCESS and .crc files beside their parts.
    if any(part.startswith((".", "_")) for part in path.parts):
        return False
    if name_contains:
        return name_contains in path.name
    return (path.with_suffix("") if path.suffix in _COMPRESSIONS else path).suffix.lower() in _EXTENSIONS
