"""Entry packages on the JuiceFS volume: `entry/<provider>/<feed_name>/<model>/<day>/<start>.zlib`."""

import zlib
from collections.abc import Iterable
from pathlib import Path

from google.protobuf.message import DecodeError

from r4_common.clock import DAY
from r4_common.errors import R4Error
from r4_common.files import write_atomically
from r4_common.settings import Channel, Settings
from r4_protobuf_entity.entry_pb2 import Entry, EntryList, WireEntryList

MAX_PACKAGE_BYTES = 256 * 2**20
_ZLIB_FIRST_BYTE = b"\x78"
_FIELDS_OF_BOTH_LAYOUTS = (
    *("url", "created_at", "published_at", "title", "author", "feed_id", "feed_url", "image_url"),
    *("keyword_list", "language", "published_at_timestamp"),
)


class CorruptPackageError(R4Error):
    pass


def package_folder(settings: Settings, channel: Channel, model_name: str) -> Path:
    return settings.juicefs_root / "entry" / channel.provider / channel.feed_name / model_name


def package_path(folder: Path, start: int) -> Path:
    return folder / str(start - start % DAY) / f"{start}.zlib"


def write_entries(path: Path, entries: Iterable[Entry]) -> None:
    """Writes the disk layout, which is not compressed whatever the suffix says."""
    write_atomically(path, EntryList(entries=entries).SerializeToString())


def read_entries(path: Path, model_name: str) -> EntryList:
    """Reads a recall file, or a package of either generation."""
    if path.stat().st_size > MAX_PACKAGE_BYTES:
        raise CorruptPackageError(f"it is larger than {MAX_PACKAGE_BYTES >> 20} MB")
    content = path.read_bytes()
    if content.startswith(_ZLIB_FIRST_BYTE):
        return from_wire(content, model_name)
    try:
        return EntryList.FromString(content)
    except DecodeError as error:
        raise CorruptPackageError("it is not an entry list") from error


def from_wire(compressed: bytes, model_name: str) -> EntryList:
    """Turns what a provider sends into the disk layout, with the vectors of one model."""
    try:
        wire = WireEntryList.FromString(inflate(compressed))
    except DecodeError as error:
        raise CorruptPackageError("it is not an entry list") from error
    return EntryList(
        entries=[
            Entry(
                embedding={"bert_v2": entry.bert_v2, "bert_v3": entry.bert_v3}.get(model_name, b""),
                **{name: getattr(entry, name) for name in _FIELDS_OF_BOTH_LAYOUTS},
            )
            for entry in wire.entries
        ]
    )


def inflate(compressed: bytes) -> bytes:
    stream = zlib.decompressobj()
    try:
        content = stream.decompress(compressed, MAX_PACKAGE_BYTES)
    except zlib.error as error:
        raise CorruptPackageError(f"it cannot be unpacked ({error})") from error
    if not stream.eof:
        raise CorruptPackageError(f"it is cut short, or unpacks to more than {MAX_PACKAGE_BYTES >> 20} MB")
    return content
