"""R4 beside Gorse: quality, time to build, memory and speed, all through Gorse's API.

Without `--input gorse=DIR`, only R4 is measured. For Gorse alone, or with other configurations, run
`python -m benchmarks.gorse_trials`.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from benchmarks.gorse_peer import KEY, Setup, gorse
from benchmarks.gorse_replay import (
    Client,
    Log,
    held_out_quality,
    live_quality,
    requests_a_second,
    slowest_percentile,
    with_error,
)
from benchmarks.gorse_setups import SETUPS
from benchmarks.harness import R4, Figure, Options, timed
from benchmarks.live_server import serving
from benchmarks.memory import megabytes

_LIVE = "deskdrop"
_MOST_USERS = 5000
_SLOWEST_MILLISECONDS = 20


@dataclass(frozen=True)
class Measured:
    gains: list[float]
    loading_seconds: float
    building_seconds: float
    memory: str
    requests_a_second: float
    slowest_milliseconds: float

    def figures(self) -> dict[str, str]:
        return {
            "nDCG@10": with_error(self.gains),
            "time to load, and to build": f"{self.loading_seconds:.0f} s, {self.building_seconds:.0f} s",
            "peak memory": self.memory,
            "requests a second, 4 callers": f"{self.requests_a_second:,.0f}",
            "99th percentile while events arrive": f"{self.slowest_milliseconds:.1f} ms",
        }


def measure(options: Options) -> Iterator[Figure]:
    for name in [name for name in SETUPS if name in options.inputs] or [_LIVE]:
        ours, peer = measure_r4(name, options), None
        if "gorse" in options.inputs:
            peer = measure_gorse(name, next(iter(SETUPS[name].values())), options)
        targets = {
            "nDCG@10": ("above Gorse", mean(ours.gains) > mean(peer.gains) if peer else None),
            "99th percentile while events arrive": (
                f"{_SLOWEST_MILLISECONDS} ms",
                ours.slowest_milliseconds < _SLOWEST_MILLISECONDS,
            ),
        }
        for work, figure in ours.figures().items():
            theirs = f"Gorse {peer.figures()[work]}" if peer else ""
            yield Figure(f"{name} through Gorse's API: {work}", figure, theirs, *targets.get(work, ("", None)))
        if peer and name == "tmall":
            # Its best configuration there computes each list when asked. This one has them ready, and is far faster.
            for work, figure in measure_gorse(name, SETUPS[name]["ranker"], options).figures().items():
                yield Figure(f"{name}, with Gorse's ranker: {work}", ours.figures()[work], f"Gorse {figure}")


def measure_r4(name: str, options: Options) -> Measured:
    variables = {"R4_HOME": str(options.scratch / f"r4-{name}"), "R4_TOKEN": KEY, "R4_COLLAB_REBUILD_SECONDS": "0"}
    flags = ["--no-encode"] * options.quick
    if name == "tmall":
        flags, variables = [*flags, "--primary", "purchase"], variables | {"R4_GORSE_REPLACEMENT": "true"}
    peaks = []

    def build() -> None:
        peaks.append(timed([*R4, "collab", "build", *flags], variables).together_megabytes)

    with serving(["collab", "serve"], variables) as (origin, pid):
        return _measured(
            name, options, origin, build, lambda: None, lambda: f"{_peak(pid)}; a build {peaks[0]:,.0f} MB"
        )


def measure_gorse(name: str, setup: Setup, options: Options) -> Measured:
    """In the live replay it fits again after every hour, and the replay waits for that."""
    with gorse(options.input("gorse"), setup, Path(tempfile.mkdtemp(dir=options.scratch))) as peer:
        return _measured(name, options, peer.origin, peer.fit, peer.fit, lambda: _peak(peer.process.pid))


def _measured(
    name: str,
    options: Options,
    origin: str,
    build: Callable[[], None],
    refresh: Callable[[], None],
    memory: Callable[[], str],
) -> Measured:
    hours, seconds = (12, 1) if options.quick else (14 * 24, 10)
    client = Client(origin, Log(options.input(name), hours * (name == _LIVE), 10_000 if options.quick else None))
    began = time.perf_counter()
    client.send(client.log.train)
    loaded = time.perf_counter()
    build()
    client.recommend(client.log.train[-1].user)
    built = time.perf_counter()
    if name == _LIVE:
        gains = live_quality(client, refresh)
    else:
        gains = held_out_quality(client, "purchase", 200 if options.quick else _MOST_USERS)
    rate, slowest = requests_a_second(client, seconds), slowest_percentile(client, seconds)
    return Measured(gains, loaded - began, built - loaded, memory(), rate, slowest)


def _peak(pid: int) -> str:
    return f"{megabytes(Path('/proc', str(pid)), 'VmHWM'):,.0f} MB"
