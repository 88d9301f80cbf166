"""How a run of a stage tells what becomes of it: signs of life while it works, and the warnings that it logs."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from r4_common.console import log
from r4_common.knowledge import Knowledge, KnowledgeError
from r4_common.records import StageReport
from r4_common.text import shortened

SECONDS_BETWEEN_SIGNS_OF_LIFE = 30
CUT_SHORT = (
    "It was stopped before it finished, as by a restart or for lack of memory. The next run takes up its work;"
    " if this happens again, give R4 more memory."
)
_MAX_WARNINGS = 10

feed_log = log.getChild("feeds")
"""For what names a feed. That stays out of the report, which is not any one reader's; the feed's record has it."""


@contextmanager
def signs_of_life(knowledge: Knowledge, report: StageReport) -> Iterator[None]:
    """Knowledge takes the run for killed once they end without a report."""
    sign, ended = replace(report, running_since=report.started_at), threading.Event()

    def send() -> None:
        with suppress(KnowledgeError):
            knowledge.report(sign)

    def keep_sending() -> None:
        while not ended.wait(SECONDS_BETWEEN_SIGNS_OF_LIFE):
            send()

    send()
    thread = threading.Thread(target=keep_sending, name="signs of life", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


class _Collector(logging.Handler):
    def __init__(self, warnings: list[str]) -> None:
        super().__init__(logging.WARNING)
        self._warnings = warnings

    def emit(self, record: logging.LogRecord) -> None:
        warning = shortened(record.getMessage(), 500)
        if record.name != feed_log.name and warning not in self._warnings and len(self._warnings) < _MAX_WARNINGS:
            self._warnings.append(warning)


@contextmanager
def collecting_warnings(report: StageReport) -> Iterator[None]:
    log.addHandler(collector := _Collector(report.warnings))
    try:
        yield
    finally:
        log.removeHandler(collector)
