"""What every benchmark shares: its options, a timed process and a line of the report."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.memory import resident_below

R4 = (sys.executable, "-m", "r4_cli")
_SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Options:
    scratch: Path
    """An empty folder, removed afterwards."""
    quick: bool
    """Small sizes: shows that the benchmark runs, and proves no target."""
    inputs: Mapping[str, Path]
    """Data sets and peers' programs, by the names given to `--input`."""

    def input(self, name: str) -> Path:
        if name not in self.inputs:
            raise MissingInputError(name)
        return self.inputs[name]


class MissingInputError(Exception):
    pass


@dataclass(frozen=True)
class Figure:
    work: str
    ours: str
    peer: str = ""
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    output: str
    together_megabytes: float
    """The sampled peak of all its processes together; at least `peak_megabytes`."""


# A child inherits the peak memory of the process that forks it, so a small launcher stands between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def timed(command: Sequence[str | Path], environment: Mapping[str, str] | None = None, cores: int = 2) -> Usage:
    """Runs a whole process on `cores` cores. The peak is that of its largest process."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    with tempfile.NamedTemporaryFile("r") as report:
        launch = ["taskset", "-c", allowed, sys.executable, "-S", "-c", _LAUNCHER, report.name, *map(str, command)]
        variables, together = {**os.environ, **(environment or {})}, 0.0
        with subprocess.Popen(launch, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
            while True:
                try:
                    output, errors = run.communicate(timeout=_SAMPLE_SECONDS)
                    break
                except subprocess.TimeoutExpired:
                    together = max(together, resident_below(Path("/proc", str(run.pid))))
        if run.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{errors[-4000:]}")
        seconds, cpu_seconds, peak = map(float, report.read().split())
    return Usage(seconds, cpu_seconds, peak, output, max(together, peak))
