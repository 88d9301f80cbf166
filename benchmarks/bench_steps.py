"""Each step's peak memory, beside what its pod asks for, on a generated site and an empty encoder cache."""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import memory
from benchmarks.harness import R4, Figure, Options, timed
from benchmarks.live_server import live_server
from benchmarks.newsroom import open_newsroom
from r4_common import clock
from r4_common.knowledge import NativeKnowledge, connect
from r4_common.records import Feedback
from r4_common.settings import Settings
from r4_workflows.flows import STEPS
from r4_workflows.local import run_all

_SHOWN_PER_VISIT = 20


def measure(options: Options) -> Iterator[Figure]:
    feeds, articles, visits, events = (5, 60, 2, 2_000) if options.quick else (300, 4_000, 100, 200_000)
    peaks: dict[str, float] = {}
    # Or the server would build before the step does.
    idle = {"R4_COLLAB_REBUILD_SECONDS": "0"}
    with open_newsroom(feeds) as newsroom, live_server(options.scratch, idle) as variables:
        (server,) = memory.children(Path("/proc/self"))
        variables["R4_ENCODER_CACHE"] = str(options.scratch / "encoders")
        knowledge = connect(Settings.from_environment(variables))
        assert isinstance(knowledge, NativeKnowledge)

        def run(step: str) -> bool:
            program, *arguments = STEPS[step].command
            usage = timed([*(R4 if program == "r4" else [sys.executable]), *arguments], variables)
            print(f"{usage.output.strip()} ({usage.together_megabytes:,.0f} MiB)", file=sys.stderr)
            peaks[step] = max(peaks.get(step, 0), usage.together_megabytes)
            return True

        newsroom.publish(articles, clock.now() - 5 * clock.DAY, clock.now())
        knowledge.subscribe(newsroom.subscriptions)
        run_all(run)
        knowledge.give_feedback(_reading([entry.article.url for entry in knowledge.listed(1000)], visits))
        timed([*R4, "collab", "import", _event_log(options.scratch, events)], variables)
        for step in ("collab", "imports", "embedding", "recall", "prerank", "train", "rank"):
            run(step)
        server_peak = memory.megabytes(server, "VmHWM")
    for step, peak in peaks.items():
        asked = STEPS[step].memory_mib
        yield Figure(f"peak memory of {step}", f"{peak:,.0f} MiB", "", f"its request, {asked:,} MiB", peak <= asked)
    yield Figure("peak memory of the server meanwhile, on SQLite", f"{server_peak:,.0f} MiB")


def _reading(urls: list[str], visits: int) -> Iterator[Feedback]:
    chance = random.Random(1)
    for visit in range(visits):
        moment = clock.now() - (visits - visit) * clock.HOUR
        shown = chance.sample(urls, _SHOWN_PER_VISIT)
        yield from (Feedback(url, "show", moment) for url in shown)
        yield from (Feedback(url, "finish", moment + 30) for url in shown[:3])


def _event_log(folder: Path, events: int) -> Path:
    chance, start = random.Random(1), clock.now() - 30 * clock.DAY
    rows = (
        f"u{chance.randrange(events // 20)},view,i{int(events // 40 * chance.random() ** 3)},{start + number * 10}\n"
        for number in range(events)
    )
    (folder / "events.csv").write_text("user,action,item,timestamp\n" + "".join(rows))
    return folder / "events.csv"
