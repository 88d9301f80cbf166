"""`r4 serve` and MongoDB in processes of their own, for benchmarks that need a server."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import R4

_CONTRACT_ONLY = """
import sys, uvicorn
from r4_common.settings import Settings
from r4_knowledge import contract
from r4_knowledge.opening import open_store
from r4_knowledge.scope import Refresher
from r4_server.access import AUTHENTICATED
from r4_server.app import create_app

with open_store(settings := Settings.from_environment()) as store:
    app = create_app(settings, "R4", store)
    app.state.refresher = Refresher()
    app.include_router(contract.router, prefix="/knowledge", dependencies=AUTHENTICATED)
    uvicorn.run(app, port=int(sys.argv[-1]), log_level="warning")
"""


@contextmanager
def live_server(home: Path, variables: Mapping[str, str] | None = None) -> Iterator[dict[str, str]]:
    """Yields the variables that lead a stage to it."""
    with serving(["serve", "--no-scheduler"], {**(variables or {}), "R4_HOME": str(home)}) as (origin, _):
        yield {"R4_HOME": str(home), "KNOWLEDGE_BASE_API_URL": origin}


@contextmanager
def contract_server(home: Path) -> Iterator[str]:
    """R4's server without its own routes."""
    with serving([], {"R4_HOME": str(home)}, (sys.executable, "-c", _CONTRACT_ONLY)) as (origin, _):
        yield origin


@contextmanager
def serving(
    arguments: Sequence[str], variables: Mapping[str, str], program: Sequence[str] = R4
) -> Iterator[tuple[str, int]]:
    """Runs a command of `r4` that listens. Yields its origin and its process's id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    command = [*program, *arguments, "--port", str(address[1])]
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
