"""`scripts/start` in a fresh copy with empty caches, beside that of an earlier checkout. It downloads gigabytes."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, Options

_CACHES = ("XDG_CACHE_HOME", "HF_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR")
_LEFT_OUT = ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "VIRTUAL_ENV")


def measure(options: Options) -> Iterator[Figure]:
    earlier = options.input("earlier")
    (seconds, ours), (peer, theirs) = (_start(tree, options.scratch / "copy") for tree in (Path.cwd(), earlier))
    work = "scripts/start with empty caches"
    yield Figure(
        work, f"{ours}: {seconds / peer:.2f} of the time", f"the earlier checkout: {theirs}", "0.5", seconds <= peer / 2
    )


def _start(checkout: Path, copy: Path) -> tuple[float, str]:
    subprocess.run(["git", "clone", "--quiet", checkout, copy], check=True)
    variables = {name: value for name, value in os.environ.items() if name not in _LEFT_OUT}
    variables |= {name: str(copy / ".caches" / name) for name in _CACHES}
    began = time.monotonic()
    run = subprocess.run([copy / "scripts/start"], env=variables, capture_output=True, text=True)
    seconds = time.monotonic() - began
    if run.returncode:
        raise RuntimeError(f"{checkout}/scripts/start failed:\n{run.stderr[-4000:]}")
    size = sum(path.lstat().st_size for path in (copy / ".venv").rglob("*")) / 2**30
    shutil.rmtree(copy)
    return seconds, f"{seconds:.0f} s, {len(run.stderr.splitlines())} lines besides its result, {size:.1f} GB"
