"""Files are written beside their target and renamed, so that nobody reads half of one, and looked up afresh."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

Stamp = tuple[int, int, int] | None


def fresh(path: Path) -> Path:
    """Call it before each look at a file that another node may have replaced or removed.

    A shared volume's mount remembers which file a name stood for, lock or no lock: JuiceFS for a second, and for five
    minutes on Olares. Linux asks the volume again before it creates a name, and linking a folder never creates one.
    """
    with suppress(OSError):
        # Without the dot, a parent that is a symbolic link would itself be linked.
        os.link(f"{path.parent}/.", path)
    return path


def stamp_of(path: Path) -> Stamp:
    """Changes when a file is replaced. None while there is no such file."""
    try:
        status = fresh(path).stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path to write; it becomes `target` when the block ends without an error."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # In a folder of its own, where no listing meets it: a mount with `writeback_cache` keeps the first size it saw.
    with TemporaryDirectory(".tmp", f".{target.name}.", target.parent, ignore_cleanup_errors=True) as folder:
        draft = Path(folder, "draft.tmp")
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        except OSError as error:
            # A failed write names no file.
            error.filename = error.filename or (str(target) if error.errno else None)
            raise
        draft.replace(target)


def drafts_in(folder: Path, of: str = "*") -> list[Path]:
    """Those being written, and those that a killed writer left. `of` is a pattern for their targets' names."""
    return list(folder.glob(f".{of}.*.tmp"))


def remove_draft(draft: Path) -> None:
    """Earlier releases left plain files."""
    if draft.is_dir():
        shutil.rmtree(draft)
    else:
        draft.unlink(missing_ok=True)


def write_atomically(target: Path, content: bytes) -> None:
    with replacing(target) as draft:
        draft.write_bytes(content)
