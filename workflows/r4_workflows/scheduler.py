"""Runs the flows on their schedules inside `r4 serve`.

One thread runs one step at a time, which keeps every mutex and the memory of a small machine.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Self

from r4_common import clock
from r4_common.console import log
from r4_common.settings import Settings
from r4_workflows.flows import BACKOFF_FACTOR, FIRST_BACKOFF_SECONDS, PIPELINE, RETRIES, Flow
from r4_workflows.local import RunStep, run_all, run_all_with_early_lists, run_steps
from r4_workflows.schedules import schedules

# The clock is read again this often, since it jumps when a laptop wakes.
_TICK_SECONDS = 0.5
_FIRST_STEP = PIPELINE[0].steps[0].name


class Scheduler:
    """A context manager. Leaving it starts no further step; ending the one in progress is up to `run_step`'s owner."""

    def __init__(self, settings: Settings, run_step: RunStep, take_first_look: Callable[[], bool] = bool) -> None:
        """`take_first_look` does so, and says that it did, if a reader is waiting for their first list."""
        self._run_step, self._take_first_look = run_step, take_first_look
        self._next_time = schedules(settings)
        self._due = {flow: next_time() for flow, next_time in self._next_time.items()}
        self._step: str | None = None
        self._requested = False
        self._stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="scheduler", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()
        self._thread.join(_TICK_SECONDS)

    def run_now(self) -> None:
        """Queues one run of the whole pipeline. Requests made before it starts count as one."""
        with self._changed:
            self._requested = True
            self._changed.notify()

    @property
    def current_step(self) -> str | None:
        """The step in progress or about to start; None when idle with nothing queued."""
        with self._changed:
            return self._step or (_FIRST_STEP if self._requested else None)

    @property
    def next_fetch(self) -> int:
        """When the feeds are next polled; 0 if that flow is switched off."""
        return int(self._due.get(PIPELINE[0], 0))

    def _work(self) -> None:
        # All that is due runs in the declared order before any flow runs again, so none is starved.
        queue: list[Flow] = []
        while not self._stopped:
            with self._changed:
                requested, self._requested = self._requested, False
                self._step = _FIRST_STEP if requested else None
                queue = queue or [flow for flow, due in self._due.items() if due <= clock.now()]
                if not (requested or queue):
                    self._changed.wait(_TICK_SECONDS)
                    continue
            if requested:
                # Somebody is waiting for the list, and the schedule retries what fails.
                has_looked = self._attempt(_FIRST_STEP, self._take_first_look)
                (run_all_with_early_lists if has_looked else run_all)(self._attempt)
            else:
                flow = queue.pop(0)
                run_steps(flow.steps, partial(self._with_retries, give_up_at=clock.now() + flow.deadline_seconds))
                self._due[flow] = self._next_time[flow]()

    def _with_retries(self, step: str, give_up_at: int) -> bool:
        for retry in range(RETRIES + 1):
            if retry and not self._back_off(FIRST_BACKOFF_SECONDS * BACKOFF_FACTOR ** (retry - 1)):
                break
            if clock.now() >= give_up_at:
                log.warning("%s was not started, because its flow has passed its deadline", step)
                break
            if self._attempt(step):
                return True
        return False

    def _back_off(self, seconds: int) -> bool:
        """False when cut short by a request, which runs the step again anyway, or by the end."""
        until = clock.now() + seconds
        with self._changed:
            while not (self._stopped or self._requested):
                if clock.now() >= until:
                    return True
                self._changed.wait(_TICK_SECONDS)
        return False

    def _attempt(self, step: str, run: Callable[[], bool] | None = None) -> bool:
        with self._changed:
            if self._stopped:
                return False
            self._step = step
        try:
            return run() if run else self._run_step(step)
        except Exception:
            log.exception("%s could not be run", step)
            return False
