"""The one source of time, which tests and replay can set."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

HOUR = 3600
DAY = 24 * HOUR

# R4_NOW carries a set clock into other processes.
_set_to: int | None = int(os.environ["R4_NOW"]) if os.environ.get("R4_NOW", "").isdecimal() else None


def now() -> int:
    """Unix seconds."""
    return int(time.time()) if _set_to is None else _set_to


@contextmanager
def set_to(moment: int) -> Iterator[None]:
    """Holds the clock of this process, in all its threads, at `moment`."""
    global _set_to
    before, _set_to = _set_to, moment
    try:
        yield
    finally:
        _set_to = before
