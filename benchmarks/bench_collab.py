"""Builds from skewed events, `llr` beside `implicit`'s item-item model; and the time of one answer."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import R4, Figure, Options, Usage, timed

_SELF = (sys.executable, "-m", "benchmarks.bench_collab")
_REQUESTS = 1000
_ROUNDS = 3
_TARGET = "300 s, 4,096 MB"


def measure(options: Options) -> Iterator[Figure]:
    small, large = (20_000, 50_000) if options.quick else (1_000_000, 10_000_000)
    for events in (small, large):
        log, home = options.scratch / f"{events}.csv", {"R4_HOME": str(options.scratch / str(events))}
        generate(log, events)
        yield Figure(f"collab: import {events:,} events", cost(timed([*R4, "collab", "import", log], home)))
        build, target = [*R4, "collab", "build"], "no slower" if events == large else ""
        pairs = [(timed([*build, "--models", "llr"], home), timed([*_SELF, "peer", log])) for _ in range(_ROUNDS)]
        ours, peer = sorted(pairs, key=lambda pair: pair[0].seconds / pair[1].seconds)[_ROUNDS // 2]
        yield Figure(
            f"collab: build llr with all events as one action, {events:,} events",
            f"{cost(ours)}: {ours.seconds / peer.seconds:.2f} times the peer's time",
            f"implicit's CosineRecommender: {cost(peer)}",
            target,
            ours.seconds <= peer.seconds if target else None,
        )
        build += ["--primary", "purchase"]
        yield Figure(
            f"collab: build llr and vav, {events:,} events", cost(timed([*build, "--models", "llr,vav"], home))
        )
        whole = timed(build, home)
        verdict = (_TARGET, _meets_target(whole)) if events == large else ("", None)
        yield Figure(f"collab: build all models, {events:,} events", cost(whole), "", *verdict)
        for model in ("blend", "llr", "vav") if events == large else ("blend", "llr", "als", "graph"):
            median, slowest = map(float, timed([*_SELF, "ask", model], home).output.split())
            work = f"collab: one recommendation over HTTP, {model}, {events:,} events"
            yield Figure(work, f"median {median:.1f} ms, 99th percentile {slowest:.1f} ms", "", "20 ms", slowest < 20)


def generate(log: Path, events: int, users: int = 0, items: int = 0) -> None:
    """By default a user has 20 events on average, and an item 100."""
    timed([*_SELF, "write", log, *map(str, (events, users or events // 20, items or events // 100))])


def _meets_target(usage: Usage) -> bool:
    return usage.seconds < 300 and usage.peak_megabytes < 4096


def cost(usage: Usage) -> str:
    return f"{usage.seconds:.1f} s ({usage.cpu_seconds:.0f} CPU-s), {usage.peak_megabytes:,.0f} MB"


def write_log(path: Path, events: int, user_count: int, item_count: int) -> None:
    """Users and items follow power laws, so the heaviest user is a bot. Users have tastes, and come in visits."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    random = np.random.default_rng(0)

    def skewed(count: int, exponent: float) -> "np.typing.NDArray[np.int64]":
        weights = np.arange(1, count + 1) ** -exponent
        return random.choice(count, events, p=weights / weights.sum())

    users, items = skewed(user_count, 0.75), skewed(item_count, 0.9)
    items = np.where(random.random(events) < 0.5, items, items // 50 * 50 + users % 50)
    visits = random.integers(0, np.bincount(users)[users] // 8 + 1)
    times = 1_700_000_000 + (users * 7919 + visits * 1_000_003) * 2_654_435 % (90 * 86400)
    actions = pa.array(["view", "cart", "purchase"]).take(random.choice(3, events, p=[0.85, 0.05, 0.1]))
    columns = {"user": users, "action": actions, "item": items, "timestamp": times + random.integers(0, 1800, events)}
    pyarrow.csv.write_csv(pa.table(columns).sort_by("timestamp"), path)


def fit_peer(path: Path) -> None:
    import numpy as np
    import pyarrow.csv
    from implicit.nearest_neighbours import CosineRecommender
    from scipy.sparse import csr_matrix

    log = pyarrow.csv.read_csv(path)
    matrix = csr_matrix((np.ones(len(log)), (log["user"].to_numpy(), log["item"].to_numpy())))
    CosineRecommender(K=100).fit(matrix, show_progress=False)


def ask(model: str) -> None:
    """Prints the median and the 99th percentile in milliseconds, for users drawn evenly, one request at a time."""
    import http.client
    import random
    import re
    import subprocess
    import time

    from r4_collab.api import Recommender, Settings

    users = random.Random(0).choices(Recommender(Settings.from_environment()).users(), k=_REQUESTS + 10)
    with subprocess.Popen([*R4, "collab", "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(match[1] for line in server.stderr or () if (match := re.search(r"127\.0\.0\.1:(\d+)", line)))
            connection, seconds = http.client.HTTPConnection("127.0.0.1", int(port)), []
            for user in users:
                began = time.perf_counter()
                connection.request("GET", f"/collab/recommendations?user={user}&model={model}")
                reply = connection.getresponse()
                body = reply.read()
                seconds.append(time.perf_counter() - began)
                if reply.status != 200:
                    raise RuntimeError(body)
        finally:
            server.terminate()
    # The first requests load the model.
    ordered = sorted(seconds[10:])
    print(1000 * ordered[_REQUESTS // 2], 1000 * ordered[_REQUESTS * 99 // 100])


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", path, *sizes]:
            write_log(Path(path), *map(int, sizes))
        case ["peer", path]:
            fit_peer(Path(path))
        case ["ask", model]:
            ask(model)
