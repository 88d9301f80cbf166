"""The `r4` command, in this process or as a user starts it."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from support.services import free_port, running

R4 = [sys.executable, "-m", "r4_cli"]


def r4(*arguments, status=0, **variables):
    """Runs a whole process and returns it, ended."""
    done = subprocess.run([*R4, *map(str, arguments)], env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def r4_json(*arguments, **variables):
    return json.loads(r4(*arguments, "--json", **variables).stdout)


@contextmanager
def r4_serve(log, *arguments, **variables):
    """Yields the process and its origin."""
    port = free_port()
    with running([*R4, "serve", "--port", port, *arguments], log, port=port, env=os.environ | variables) as process:
        yield process, f"http://127.0.0.1:{port}"
