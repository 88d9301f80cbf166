"""Saved pages, extracted by the same pool as crawled ones."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from r4_common.extraction import Extraction
from r4_common.settings import Settings
from r4_extractor.pool import MAX_PAGE_BYTES, Page, Pool

_GZIP_MARK = b"\x1f\x8b"
UNREADABLE = "file cannot be read"


def extract_files(files: Sequence[Path], settings: Settings) -> Iterator[Extraction]:
    """One result for each file, in order. A file that cannot be read does not stop the rest."""
    faults: dict[Path, str] = {}

    def page_of(file: Path) -> Page:
        try:
            return Page("", _read(file))
        except (OSError, EOFError, zlib.error) as error:
            faults[file] = f"{UNREADABLE}: {getattr(error, 'strerror', None) or error}"
            return Page("", b"")

    with Pool(settings) as pool:
        for extraction, file in zip(pool.extract(map(page_of, files)), files, strict=True):
            yield Extraction("", error=faults[file]) if file in faults else extraction


def _read(file: Path) -> bytes:
    """Stops just past the cap, however far the file would unpack."""
    with file.open("rb") as saved:
        stream = gzip.GzipFile(fileobj=saved) if saved.peek(2).startswith(_GZIP_MARK) else saved
        return stream.read(MAX_PAGE_BYTES + 1)
