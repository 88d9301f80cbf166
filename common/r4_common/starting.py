"""Keeps a stage's start short, which is all that a run with its gate shut costs."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading(*unused: str) -> Iterator[None]:
    """For a program's first imports. `unused` are modules that its libraries load only if they can."""
    # httpx would load a command of its own.
    sys.modules.update(dict.fromkeys(["httpx._main", *unused]))  # type: ignore[arg-type]
    # Loading modules leaves no garbage, and searching them for it takes a fifth of the start.
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
