"""Logs and progress. Both go to standard error, which leaves standard output to results."""

import json
import logging
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from r4_common import clock

log = logging.getLogger("r4")

_SECONDS_BETWEEN_PROGRESS_LINES = 10
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Keeps a feed's text from steering the terminal."""
    return _CONTROL_CHARACTERS.sub("", text)


def _wants_json() -> bool:
    return os.environ.get("R4_LOG_FORMAT", "").lower() == "json"


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = self.format(record)
        if _wants_json():
            entry = {"time": clock.now(), "level": record.levelname.lower(), "message": message}
            line = json.dumps(entry | getattr(record, "fields", {}))
        else:
            prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
            line = prefix + printable(message)
        # Looked up on each call, since a progress bar swaps sys.stderr to keep its own line.
        print(line, file=sys.stderr, flush=True)


def configure_logging() -> None:
    for logger, level in ((log, logging.INFO), (logging.getLogger("uvicorn"), logging.WARNING)):
        logger.handlers = [_StderrHandler()]
        logger.setLevel(level)
        logger.propagate = False


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields `advance(steps)`. A terminal gets a bar; a log gets a line now and then."""
    if sys.stderr.isatty() and not _wants_json():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(description), total=total)
            yield lambda steps: bar.advance(task, steps)
        return

    done, last_line = 0, time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, last_line
        done += steps
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_PROGRESS_LINES:
            last_line = time.monotonic()
            log.info("%s: %s%s", description, done, f" of {total}" if total else "")

    yield advance
