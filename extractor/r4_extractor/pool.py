"""Extracts pages on all cores, in worker processes, so that a page that hangs or crashes costs only itself."""

import json
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from queue import LifoQueue
from typing import IO, Self, cast

from r4_common.cores import usable_cores
from r4_common.errors import R4Error
from r4_common.extraction import Extraction
from r4_common.settings import Settings

MAX_PAGE_BYTES = 10_000_000
DEFAULT_PAGE_SECONDS = 10
_PAGES_AHEAD_PER_WORKER = 16


@dataclass(frozen=True)
class Page:
    url: str
    markup: str | bytes
    """Bytes are in whatever encoding the page was saved in."""


class Pool:
    def __init__(self, settings: Settings) -> None:
        for library in ("trafilatura", "nh3"):
            if not find_spec(library):
                raise ModuleNotFoundError(name=library)
        count = settings.whole_number("R4_EXTRACTOR_WORKERS", 0) or usable_cores()
        seconds = settings.whole_number("R4_EXTRACTOR_PAGE_SECONDS", 0) or DEFAULT_PAGE_SECONDS
        self._workers = [_Worker(seconds) for _ in range(count)]
        self._threads = ThreadPoolExecutor(count)
        self._idle = LifoQueue[_Worker]()
        for worker in self._workers:
            self._idle.put(worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.stop()

    def extract(self, pages: Iterable[Page]) -> Iterator[Extraction]:
        """In the order given, reading only a few pages ahead."""
        pending = deque[Future[Extraction]]()
        for page in pages:
            pending.append(self._threads.submit(self._extract_one, page))
            if len(pending) > _PAGES_AHEAD_PER_WORKER * len(self._workers):
                yield pending.popleft().result()
        yield from (future.result() for future in pending)

    def _extract_one(self, page: Page) -> Extraction:
        worker = self._idle.get()
        try:
            return worker.extract(page)
        finally:
            self._idle.put(worker)


class _Worker:
    """Starts its process for its first page, and again after a page that ended it."""

    def __init__(self, seconds: int) -> None:
        self._seconds = seconds
        self._process: subprocess.Popen[bytes] | None = None

    def extract(self, page: Page) -> Extraction:
        markup = page.markup.encode(errors="replace") if isinstance(page.markup, str) else page.markup
        if len(markup) > MAX_PAGE_BYTES:
            return Extraction(page.url, error="page too large")
        if self._process and self._process.poll() is not None:
            # Ended while idle, as when memory runs short, which is no fault of this page.
            self.stop()
        process = self._process or self._start()
        requests, replies = _pipes(process)
        header = json.dumps([page.url, len(markup), isinstance(page.markup, str)])
        with suppress(BrokenPipeError):
            requests.write(header.encode() + b"\n" + markup)
            requests.flush()
        if (reply := replies.readline()).endswith(b"\n"):
            return Extraction(**json.loads(reply))
        timed_out = process.wait() == -signal.SIGPROF
        self.stop()
        return Extraction(page.url, error="extraction took too long" if timed_out else "extraction crashed")

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def stop(self) -> None:
        self.kill()
        if self._process:
            self._process.communicate()
            self._process = None

    def _start(self) -> subprocess.Popen[bytes]:
        # -P keeps the working folder off the import path, and its own session keeps Ctrl-C for the parent.
        command = [sys.executable, "-P", "-Wignore", "-m", "r4_extractor.worker", str(self._seconds)]
        self._process = process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        # A broken installation fails the stage. It must not be recorded against every page.
        if not _pipes(process)[1].readline():
            self.stop()
            raise R4Error("An extractor process could not start. In the R4 checkout, run: pip install '.[extractor]'")
        return process


def _pipes(process: subprocess.Popen[bytes]) -> tuple[IO[bytes], IO[bytes]]:
    return cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
