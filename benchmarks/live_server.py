"""`r4 serve` and MongoDB in processes of their own, for benchmarks that need a server."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import R4


@contextmanager
def live_server(home: Path, variables: Mapping[str, str] | None = None) -> Iterator[dict[str, str]]:
    """Yields the variables that lead a stage to it."""
    with serving(["serve", "--no-scheduler"], {**(variables or {}), "R4_HOME": str(home)}) as (origin, _):
        yield {"R4_HOME": str(home), "KNOWLEDGE_BASE_API_URL": origin}


@contextmanager
def serving(arguments: Sequence[str], variables: Mapping[str, str]) -> Iterator[tuple[str, int]]:
    """Runs a command of `r4` that listens. Yields its origin and its process's id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    command = [*R4, *arguments, "--port", str(address[1])]
    with subprocess.Popen(command, env={**os.environ, **variables}, stdout=subprocess.DEVNULL) as server:
        try:
            while not is_listening(address):
                if server.poll() is not None:
                    raise RuntimeError(f"r4 {' '.join(arguments)} did not start")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{address[1]}", server.pid
        finally:
            server.terminate()


@contextmanager
def mongodb(program: Path, folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "mongod").mkdir()
    options = f"--bind_ip 127.0.0.1 --port {port} --nounixsocket --wiredTigerCacheSizeGB 0.5".split()
    with subprocess.Popen([program, "--dbpath", folder / "mongod", *options], stdout=subprocess.DEVNULL) as server:
        try:
            yield f"mongodb://127.0.0.1:{port}/r4"
        finally:
            server.terminate()


def is_listening(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
