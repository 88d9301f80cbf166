"""A real Gorse on loopback, and the configurations that it is given."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx

KEY = "benchmark"
_LAST_TASK = "Collect Garbage in Cache"
_LONGEST_FIT = 3600


@dataclass(frozen=True)
class Setup:
    """`recommenders` are Gorse's names. `non-personalized/24` is a count that halves every 24 hours."""

    recommenders: tuple[str, ...]
    positive: tuple[str, ...]
    read: tuple[str, ...] = ()
    ranker: str = "none"
    replacement: bool = False
    context_size: int = 100
    cache_size: int = 100
    days_kept: int = 0

    @property
    def program(self) -> str:
        """The others are answered from the master's lists, and a worker would only compute what nobody reads."""
        return "gorse-in-one" if self.ranker != "none" or "collaborative" in self.recommenders else "gorse-master"

    def recommending(self) -> dict[str, Any]:
        def named(kind: str) -> list[str]:
            return [name.partition("/")[2] for name in self.recommenders if name.startswith(f"{kind}/")]

        def decayed(hours: str) -> str:
            return f"float(sum(feedback, 0.5 ** ((now() - .Timestamp).Hours() / {hours})))"

        fitting = {"fit_period": "24h", "early_stopping": {"patience": 10}}
        return {
            "cache_size": self.cache_size,
            "context_size": self.context_size,
            "data_source": {
                "positive_feedback_types": self.positive,
                "read_feedback_types": self.read,
                "positive_feedback_ttl": self.days_kept,
            },
            "non-personalized": [{"name": hours, "score": decayed(hours)} for hours in named("non-personalized")],
            "item-to-item": [{"name": kind, "type": kind} for kind in named("item-to-item")],
            "user-to-user": [{"name": kind, "type": kind} for kind in named("user-to-user")],
            "collaborative": {"type": "mf" if "collaborative" in self.recommenders else "none", **fitting},
            "replacement": {"enable_replacement": self.replacement},
            # Without a ranker it takes one recommender, and the others can only fill a short list.
            "ranker": {
                "type": self.ranker,
                "recommenders": self.recommenders[:1] if self.ranker == "none" else self.recommenders,
                **fitting,
            },
            "fallback": {"recommenders": [*(self.recommenders[1:] if self.ranker == "none" else ()), "latest"]},
        }


class Gorse:
    def __init__(self, origin: str, process: subprocess.Popen[bytes]) -> None:
        self.origin, self.process = origin, process
        self._http = httpx.Client(base_url=f"{origin}/api", headers={"X-API-Key": KEY}, timeout=600)

    def fit(self) -> None:
        """Does now what it does after each `fit_period`. An import starts that, even an empty one."""
        began = time.time()
        self._http.post("/bulk/feedback", files={"file": ("nothing.jsonl", b"")}).raise_for_status()
        self.wait(began)

    def wait(self, began: float) -> None:
        while self.process.poll() is None and time.time() < began + _LONGEST_FIT:
            with suppress(httpx.ConnectError):
                tasks = {task["Name"]: task for task in self._http.get("/dashboard/tasks").json() or ()}
                first, last = tasks.get("Load Dataset"), tasks.get(_LAST_TASK)
                if first and last and began <= _start(first) <= _start(last) and last["Status"] != "Running":
                    return
            time.sleep(min(0.02 + (time.time() - began) / 50, 1))
        raise RuntimeError("Gorse did not finish its tasks")


@contextmanager
def gorse(programs: Path, setup: Setup, folder: Path) -> Iterator[Gorse]:
    """`programs` holds gorse-in-one and gorse-master. It keeps all in `folder`, in SQLite."""
    folder.mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        port, http_port = one.getsockname()[1], other.getsockname()[1]
    stores = {name: f"sqlite://{folder / name}?_pragma=synchronous(normal)" for name in ("data_store", "cache_store")}
    configuration = {
        "database": stores,
        "master": {"host": "127.0.0.1", "port": port, "http_host": "127.0.0.1", "http_port": http_port, "n_jobs": 2},
        "server": {"api_key": KEY, "clock_error": "0s"},
        "blob": {"uri": str(folder / "blob")},
        "recommend": setup.recommending(),
    }
    (folder / "config.toml").write_text("".join(f"{name} = {_toml(part)}\n" for name, part in configuration.items()))
    command: Sequence[str | Path] = [programs / setup.program, "-c", "config.toml", "--cache-path", folder]
    began = time.time()
    with (
        (folder / "log").open("a") as log,
        subprocess.Popen(command, cwd=folder, env={"HOME": str(folder)}, stdout=log, stderr=log) as process,
    ):
        try:
            peer = Gorse(f"http://127.0.0.1:{http_port}", process)
            peer.wait(began)
            yield peer
        except RuntimeError as error:
            raise RuntimeError(f"{error}:\n{(folder / 'log').read_text()[-2000:]}") from error
        finally:
            process.kill()


def _start(task: dict[str, Any]) -> float:
    return datetime.fromisoformat(task["StartTime"]).timestamp()


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {_toml(part)}" for name, part in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value)
