"""The memory of running processes, from Linux's /proc."""

from contextlib import suppress
from pathlib import Path


def children(process: Path) -> list[Path]:
    with suppress(OSError):
        return [Path("/proc", pid) for listed in process.glob("task/*/children") for pid in listed.read_text().split()]
    return []


def megabytes(process: Path, field: str) -> float:
    with suppress(OSError, IndexError):
        return int((process / "status").read_text().split(f"{field}:")[1].split()[0]) / 1024
    return 0


def resident_below(process: Path) -> float:
    """Of all its descendants together."""
    return sum(megabytes(child, "VmRSS") + resident_below(child) for child in children(process))
