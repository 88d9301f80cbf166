"""Runs scheduled steps as child processes, so that reading stays responsive and their memory is given back."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from r4_common import clock, keys
from r4_common.console import log
from r4_common.knowledge import Knowledge
from r4_common.records import StageReport
from r4_common.run_reports import CUT_SHORT
from r4_common.urls import host_of
from r4_workflows import flows

_NICENESS = 10
_TOO_SLOW = "It was stopped at its limit of {} minutes. The next run takes up its work."


class ChildSteps:
    def __init__(self, knowledge: Knowledge, origin: str) -> None:
        self._knowledge = knowledge
        environment = knowledge.settings.environment
        unproxied = ",".join(filter(None, (environment.get("no_proxy", environment.get("NO_PROXY")), host_of(origin))))
        self._environment = {**environment, "KNOWLEDGE_BASE_API_URL": origin, "no_proxy": unproxied}
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = False

    def run(self, step: str, **variables: str) -> bool:
        program, *arguments = flows.command(step)
        # -P: a folder in the working directory must not stand in for one of our packages.
        command = [sys.executable, "-P", *(("-m", "r4_cli") if program == "r4" else ()), *arguments]
        began = clock.now()
        with self._lock:
            if self._closed:
                return False
            child = self._child = subprocess.Popen(
                command, env=self._environment | variables, stdin=subprocess.DEVNULL, start_new_session=True
            )
        with suppress(OSError):
            os.setpriority(os.PRIO_PGRP, child.pid, _NICENESS)
        try:
            code = child.wait(flows.deadline_seconds(step))
        except subprocess.TimeoutExpired:
            _kill(child)
            self._report_death(step, began, _TOO_SLOW.format(flows.deadline_seconds(step) // flows.MINUTE))
            return False
        if code < 0 and not self._closed:
            self._report_death(step, began, CUT_SHORT, f" (signal {-code})")
        return code == 0

    def _report_death(self, step: str, began: int, cause: str, detail: str = "") -> None:
        """A process that is killed says nothing itself."""
        log.error("%s failed%s: %s", step, detail, cause)
        if step in keys.STAGES:
            shard = self._knowledge.settings.shard[0]
            self._knowledge.report(StageReport(step, "failed", cause, began, clock.now() - began, shard=shard))

    def close(self) -> None:
        """Any stage may be killed; its next run takes up the work."""
        with self._lock:
            self._closed = True
            if self._child and self._child.poll() is None:
                _kill(self._child)


def _kill(child: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
