"""Real programs for tests: found on PATH or in .services, started on loopback, always stopped."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
SERVICES = Path(os.environ.get("R4_TEST_SERVICES", REPOSITORY / ".services"))


def missing(what):
    """In CI a missing service is a failure."""
    message = f"{what} is not installed; .ci/install-services installs it"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def program(name):
    folders = [*map(str, sorted(SERVICES.glob("*/bin"))), os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(folders)) or missing(name)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, log, *, port=None, env=None):
    """Runs a command and its children for the block, with its output in `log`; waits for `port` if given."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            [str(part) for part in command], stdout=output, stderr=output, env=env, start_new_session=True
        )
    try:
        if port:
            wait_until(lambda: listening(port) or process.poll() is not None, f"{command[0]} to listen")
            assert process.poll() is None, log.read_text()
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
