"""Streaming factorisation: replay against a plain Python loop, and two learners on librdkafka's mock cluster."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import R4, Figure, Options, timed
from r4_stream.kafka.connection import Group
from r4_stream.kafka.topics import Topic
from r4_stream.kafka.view import View
from r4_stream.model import COUNT

_MOCK = (sys.executable, str(Path(__file__).parents[1] / "tests" / "support" / "mock_kafka.py"))

_PLAIN_LOOP = """
import collections, csv, random, sys
start = lambda: [0.0, [random.uniform(-0.1, 0.1) for _ in range(10)]]
users, items, total = collections.defaultdict(start), collections.defaultdict(start), 0.0
rows = csv.reader(open(sys.argv[1]))
next(rows)
for count, (user, item, _, score) in enumerate(rows, 1):
    u, p, score = users[user], items[item], float(score)
    total += score
    error = score - total / count - u[0] - p[0] - sum(a * b for a, b in zip(u[1], p[1]))
    for own, other in ((p, u), (u, p)):
        own[0] += 0.04 * (error - 0.1 * own[0])
        own[1] = [a + 0.03 * (error * b - 0.1 * a) for a, b in zip(own[1], other[1])]
"""


def measure(options: Options) -> Iterator[Figure]:
    count = 100_000 if options.quick else 5_000_000
    log = _write(options.scratch / "large.csv", _made_up(count, count // 50, count // 250))
    small = _write(options.scratch / "small.csv", _made_up(100, 10, 10))
    timed([*R4, "stream", "replay", small])  # compiles the core, which happens once for each installation
    ours, plain = timed([*R4, "stream", "replay", log]), timed([sys.executable, "-c", _PLAIN_LOOP, log])
    yield Figure(
        f"`r4 stream replay` of {count:,} ratings in a CSV file",
        f"{count / ours.seconds:,.0f} a second, {ours.peak_megabytes:,.0f} MB",
        f"a plain Python loop: {count / plain.seconds:,.0f} a second (ratio {plain.seconds / ours.seconds:.1f})",
        "500,000 a second",
        count / ours.seconds >= 500_000,
    )
    yield from _on_kafka(options)


def _made_up(count: int, users: int, items: int) -> pa.Table:
    chance = np.random.default_rng(1)
    user, item = chance.integers(users, size=count), (items * chance.random(count) ** 2).astype(int)
    taste = np.einsum("ij,ij->i", chance.normal(size=(users, 3))[user], chance.normal(size=(items, 3))[item])
    biases = chance.normal(size=users)[user] + chance.normal(size=items)[item]
    scores = np.round(3 + 0.4 * (taste + biases + chance.normal(size=count)), 1)
    return pa.table({"user": user, "item": item, "timestamp": 1_700_000_000 + np.arange(count), "score": scores})


def _write(path: Path, ratings: pa.Table) -> Path:
    csv.write_csv(ratings, path)
    return path


def _on_kafka(options: Options) -> Iterator[Figure]:
    """Every tenth rating is held out. The first half of the rest is timed; during the second, a learner is killed."""
    count = 10_000 if options.quick else 60_000
    if movielens := options.inputs.get("movielens"):
        kind, ratings = "MovieLens", csv.read_csv(movielens / "all.csv").slice(0, count)
    else:
        kind, ratings = "made-up", _made_up(count, 600, 400)
    held_out = np.arange(count) % 10 == 0
    train, test = ratings.filter(~held_out), _write(options.scratch / "test.csv", ratings.filter(held_out))
    half = len(train) // 2
    with _Cluster(options.scratch) as cluster:
        cluster.ask("topics")
        cluster.learner("a")
        victim = cluster.learner("b")
        cluster.wait_for_sharing("a", "b")
        with closing(View(cluster.group, [Topic(cluster.group.topic("stats"), 1, {})])) as stats:

            def learned() -> float:
                stats.drain()
                return float(stats.model.tally[COUNT])

            def learned_beyond(mark: int) -> tuple[float, float]:
                _wait(lambda: learned() > mark)
                return time.monotonic(), stats.model.tally[COUNT]

            cluster.start("first", "r4", "stream", "produce", _write(options.scratch / "1.csv", train[:half]))
            (began, early), (ended, late) = learned_beyond(0), learned_beyond(half - 1)
            sender = cluster.start("second", "r4", "stream", "produce", _write(options.scratch / "2.csv", train[half:]))
            learned_beyond(half)
        victim.kill()
        victim.wait()
        shutil.rmtree(options.scratch / "b")
        cluster.learner("b")
        sender.wait()
        _wait(lambda: not json.loads(cluster.ask("status", "--json"))["waiting"])
        result = json.loads(cluster.ask("predict", "--test", test, "--json"))
        alone = json.loads(cluster.ask("replay", _write(options.scratch / "all.csv", train), "--test", test, "--json"))
    yield Figure("Two learners on the mock cluster", f"{(late - early) / (ended - began):,.0f} ratings a second")
    yield Figure(
        f"The same on {len(train):,} {kind} ratings, one learner killed and its state emptied",
        f"{result['ratings']:,} learned; held-out RMSE {result['test_rmse']:.4f}",
        f"without a broker: {alone['test_rmse']:.4f}",
        "none lost; within 0.02",
        result["ratings"] >= len(train) and abs(result["test_rmse"] - alone["test_rmse"]) <= 0.02,
    )


class _Cluster(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._variables = {name: value for name, value in os.environ.items() if not name.startswith("R4_")}

    def __enter__(self) -> "_Cluster":
        report = self._folder / "broker.json"
        self.start("broker", "broker", report)
        _wait(report.exists)
        self._variables |= json.loads(report.read_text())
        self.group = Group.choose(self._variables["R4_KAFKA_BROKERS"], "r4", self._variables)
        return self

    def start(self, name: str, *arguments: str | Path) -> "subprocess.Popen[bytes]":
        with (self._folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen([*_MOCK, *arguments], stdout=log, stderr=log, env=self._variables)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def learner(self, name: str) -> "subprocess.Popen[bytes]":
        return self.start(name, "r4", "stream", "learn", "--state", self._folder / name)

    def wait_for_sharing(self, *names: str) -> None:
        logs = [self._folder / f"{name}.log" for name in names]
        _wait(lambda: all(log.read_text().endswith(("[0, 1]\n", "[2, 3]\n")) for log in logs))

    def ask(self, *arguments: str | Path) -> bytes:
        return subprocess.check_output([*_MOCK, "r4", "stream", *arguments], env=self._variables)


def _wait(condition: Callable[[], Any]) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("The mock cluster or its learners made no progress for five minutes.")
        time.sleep(0.02)
