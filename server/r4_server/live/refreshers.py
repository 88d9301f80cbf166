"""When a refresh runs: in the background of a server, or in a command as it reads the list."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from r4_common.console import log
from r4_common.errors import describe
from r4_common.settings import Settings
from r4_knowledge.rules import freshness
from r4_knowledge.scope import Refresher, Scope

if TYPE_CHECKING:
    from r4_server.live.refresh import Refresh

LONGEST_WAIT = 3.0
# Acts come in bursts, and the page that follows one should be served first.
_SECONDS_FOR_MORE_ACTS = 0.3
_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_AFTER_A_FAILURE = 30
_WORKERS = 2


class OnDemand(Refresher):
    def finish(self, scope: Scope) -> None:
        self.refresh(scope)

    def refresh(self, scope: Scope) -> bool:
        """The list is still served if it fails, in its earlier order."""
        try:
            # The act may still be in its transaction.
            with scope.store.transaction():
                pass
            self._refresh(scope)
        except Exception as error:
            cause = describe(error)
            log.error("%s's list waits for rank's next run: %s", scope.reader, cause or error, exc_info=not cause)
            return False
        return True

    @cached_property
    def _refresh(self) -> "Refresh":
        from r4_server.live.refresh import Refresh

        return Refresh()


@dataclass
class _Job:
    is_awaited: threading.Event = field(default_factory=threading.Event)
    is_done: threading.Event = field(default_factory=threading.Event)
    made_at: float = field(default_factory=time.monotonic)
    goes_again: bool = False


class InBackground(OnDemand):
    """A list has one job at a time in this process. Other servers may run their own, and the newest result stands."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_WORKERS, "refresh")
        self._lock = threading.Lock()
        self._jobs: dict[tuple[str, str], _Job] = {}
        self._failed_at: dict[tuple[str, str], float] = {}
        self._is_closed = False

    def warm_up(self, settings: Settings) -> None:
        """The first act should not wait for imports, and LightGBM's takes seconds."""
        from r4_rank.storage import has_models

        self._pool.submit(import_module, "r4_server.live.refresh")
        if has_models(settings):
            self._pool.submit(import_module, "lightgbm")

    def begin(self, scope: Scope) -> None:
        self._job(scope, again=True)

    def finish(self, scope: Scope) -> None:
        wanted, deadline = freshness.read(scope), time.monotonic() + LONGEST_WAIT
        # It looks at the store, since another server may get there first.
        while time.monotonic() < deadline and not freshness.read(scope).holds(wanted):
            if not (job := self._job(scope, again=False)):
                return
            job.is_awaited.set()
            job.is_done.wait(_SECONDS_BETWEEN_LOOKS)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._pool.shutdown(cancel_futures=True)

    def _job(self, scope: Scope, again: bool) -> _Job | None:
        key = scope.reader, scope.source
        with self._lock:
            has_just_failed = (
                key in self._failed_at and time.monotonic() - self._failed_at[key] < _SECONDS_AFTER_A_FAILURE
            )
            if self._is_closed or has_just_failed:
                return None
            if job := self._jobs.get(key):
                job.goes_again |= again
            else:
                job = self._jobs[key] = _Job()
                self._pool.submit(self._run, scope, job)
            return job

    def _run(self, scope: Scope, job: _Job) -> None:
        key = scope.reader, scope.source
        job.is_awaited.wait(job.made_at + _SECONDS_FOR_MORE_ACTS - time.monotonic())
        job.goes_again = False
        succeeded = self.refresh(scope)
        with self._lock:
            del self._jobs[key]
            if not succeeded:
                self._failed_at[key] = time.monotonic()
        job.is_done.set()
        if job.goes_again:
            self.begin(scope)
