"""`r4 serve` and MongoDB in processes of their own, for benchmarks that need a server."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import R4


@contextmanager
def live_server(home: Path, variables: Mapping[str, str] | None = None) -> Iterator[dict[str, str]]:
    """Yields the variables that lead a stage to it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    command = [*R4, "serve", "--no-scheduler", "--port", str(address[1])]
    with subprocess.Popen(
        command, env={**os.environ, **(variables or {}), "R4_HOME": str(home)}, stdout=subprocess.DEVNULL
    ) as server:
        try:
            while not is_listening(address):
                if server.poll() is not None:
                    raise RuntimeError("r4 serve did not start")
                time.sleep(0.1)
            yield {"R4_HOME": str(home), "KNOWLEDGE_BASE_API_URL": f"http://127.0.0.1:{address[1]}"}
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
