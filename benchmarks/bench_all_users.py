"""`recommend --all-users` on Amazon Beauty, beside an earlier checkout's. The lists must match single requests."""

import csv
import io
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import R4, Figure, Options, timed
from r4_collab.api import Recommender, Settings

_ALL_USERS = ("collab", "recommend", "--all-users")
_USERS_COMPARED = 300


def measure(options: Options) -> Iterator[Figure]:
    log, earlier = options.input("beauty") / "train.csv", options.input("earlier")
    ours, theirs = ({"R4_HOME": str(options.scratch / name)} for name in ("ours", "theirs"))
    theirs["PYTHONPATH"] = os.pathsep.join(str(package.parent) for package in earlier.glob("*/r4_*"))
    for variables in (ours, theirs):
        timed([*R4, "collab", "import", log], variables)
        timed([*R4, "collab", "build", "--primary", "purchase"], variables)

    usage = timed([*R4, *_ALL_USERS], ours)
    lists: dict[str, list[tuple[str, str]]] = {}
    for row in csv.DictReader(io.StringIO(usage.output)):
        lists.setdefault(row["user"], []).append((row["item"], row["reason"]))
    recommender = Recommender(Settings.from_environment(ours))
    for user in list(lists)[:: len(lists) // _USERS_COMPARED + 1]:
        if lists[user] != [(found.item, found.reason) for found in recommender.recommend(user)]:
            raise RuntimeError(f"{user} gets another list when asked for alone")
    each, peer = usage.seconds / len(lists), _seconds_a_user(theirs, 100 if options.quick else 2000, earlier)
    yield Figure(
        f"recommend --all-users, {len(lists):,} users",
        f"{usage.seconds:.0f} s, {1000 * each:.1f} ms a user: {peer / each:.1f} times as fast",
        f"the earlier checkout: {1000 * peer:.1f} ms a user",
        "10 times",
        peer >= 10 * each,
    )


def _seconds_a_user(variables: dict[str, str], count: int, folder: Path) -> float:
    """From its first list on, so its start does not count."""
    command, first_at = [sys.executable, "-u", *R4[1:], *_ALL_USERS], dict[str, float]()
    with subprocess.Popen(command, env=os.environ | variables, cwd=folder, stdout=subprocess.PIPE, text=True) as run:
        for row in csv.DictReader(run.stdout or ()):
            first_at.setdefault(row["user"], time.perf_counter())
            if len(first_at) > count:
                break
        run.kill()
    return (max(first_at.values()) - min(first_at.values())) / (len(first_at) - 1)
