"""Builds in a child process, so that requests stay fast and the memory is given back."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace

from filelock import Timeout

from r4_collab.storage import lock_of
from r4_collab.upkeep.schedule import Attempt, Standing, next_build, note_attempt, read_built, read_standing
from r4_common import clock
from r4_common.console import log
from r4_common.cores import usable_cores
from r4_common.settings import Settings

_LEAST_DEADLINE = 6 * clock.HOUR
_MAX_ERROR_LENGTH = 1000


def is_held(settings: Settings, name: str) -> bool:
    try:
        with lock_of(settings, name).acquire(blocking=False):
            return False
    except Timeout:
        return True


def is_building(settings: Settings, standing: Standing) -> bool:
    """Whether any server on the volume is."""
    return bool(standing.attempt.running_since) and is_held(settings, "rebuild")


class Rebuilder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self._is_closed = False

    def build_if_due(self) -> None:
        """Returns when the build has ended, or at once if anyone else is at work."""
        settings = self._settings
        if not self._cause(read_standing(settings)):
            return
        with suppress(Timeout), lock_of(settings, "rebuild").acquire(blocking=False):
            standing = read_standing(settings)
            if standing.attempt.running_since:
                # It counts as a failure, in case the build is what ended that server.
                self._note(standing, clock.now(), "The server ended during the build.")
            elif (cause := self._cause(standing)) and not (is_held(settings, "update") or is_held(settings, "build")):
                self._attempt(standing, cause)

    def close(self) -> None:
        """A build may be killed at any point; the one before stays in use."""
        with self._lock:
            self._is_closed = True
        self._kill()

    def _cause(self, standing: Standing) -> str:
        plan = next_build(self._settings, standing)
        return plan.cause if plan and plan.at <= clock.now() else ""

    def _attempt(self, standing: Standing, cause: str) -> None:
        began = clock.now()
        note_attempt(self._settings, replace(standing.attempt, running_since=began))
        log.info("Building the collaborative models, as %s.", cause)
        try:
            error = self._run(standing)
        except OSError as refusal:
            error = f"The build could not be started: {refusal}."
        if error and self._is_closed:
            note_attempt(self._settings, standing.attempt)
        else:
            self._note(standing, began, error)

    def _run(self, standing: Standing) -> str:
        """Returns what went wrong, if anything did."""
        # -P: a folder in the working directory must not stand in for one of our packages.
        command = [sys.executable, "-P", "-u", "-m", "r4_collab.upkeep.child", standing.build_name]
        threads = {"OMP_NUM_THREADS": str(max(usable_cores() - 1, 1))}
        with self._lock:
            if self._is_closed:
                return "The server is ending."
            child = self._child = subprocess.Popen(
                command,
                env={**threads, **self._settings.environment, "R4_LOG_FORMAT": ""},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                # Not a session of its own: Linux may give each session an equal share, whatever its priority.
                process_group=0,
            )
        seconds = max(_LEAST_DEADLINE, 10 * standing.built.seconds if standing.built else 0)
        deadline, last_line = threading.Timer(seconds, self._kill), ""
        deadline.start()
        try:
            with child:
                for last_line in filter(None, map(str.rstrip, child.stdout or ())):
                    log.info("collab: %s", last_line)
                code = child.wait()
            was_too_slow = deadline.finished.is_set()
        finally:
            deadline.cancel()
        if code >= 0:
            return (last_line[:_MAX_ERROR_LENGTH] or f"It ended with status {code}.") if code else ""
        if was_too_slow:
            return f"It was stopped after {seconds / clock.HOUR:.0f} hours. Run `r4 collab update` by hand."
        return f"It was ended by signal {-code}. If memory ran out, allow more, or lower R4_COLLAB_MEMORY_MB."

    def _note(self, standing: Standing, began: int, error: str) -> None:
        built, failures = read_built(self._settings), standing.failures + 1 if error else 0
        name, now = built.name if built else "", clock.now()
        note_attempt(self._settings, Attempt(now, now - began, failures, error, name, standing.marks.end))
        if error:
            log.error("The collaborative build failed, and will be tried again. %s", error)

    def _kill(self) -> None:
        if (child := self._child) and child.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
