"""`r4 run` for a thousand readers who each follow a tenth of the same feeds: idle, and with 100 new articles."""

import random
import sys
from collections.abc import Iterator

from benchmarks.bench_cycle import store_the_past
from benchmarks.harness import R4, Figure, Options, timed
from benchmarks.newsroom import TOPICS, open_newsroom, topic_of
from r4_cli.session import open_knowledge
from r4_common import clock
from r4_common.algorithm_config import PRERANK_SIZE
from r4_common.console import progress
from r4_common.records import Feedback
from r4_common.settings import Settings

_NEW = 100
_READS = 20


def measure(options: Options) -> Iterator[Figure]:
    readers, feeds, stored = (5, 30, 600) if options.quick else (1000, 300, 5000)
    variables, chance = {"R4_HOME": str(options.scratch)}, random.Random(0)
    with open_newsroom(feeds) as newsroom, open_knowledge(settings=Settings.from_environment(variables)) as knowledge:
        knowledge.subscribe(newsroom.subscriptions)
        store_the_past(knowledge, newsroom, stored)
        # With every page encoded beforehand, the readers' profiles are settled after one run.
        knowledge.set_configs({PRERANK_SIZE: stored})
        timed([*R4, "run"], variables)
        alone, before = timed([*R4, "run"], variables), _megabytes(options)
        with progress("Enrolling readers", readers) as advance:
            for number in range(readers):
                reader, followed = knowledge.as_reader(f"reader{number}"), chance.sample(range(feeds), feeds // 10)
                reader.subscribe(newsroom.subscriptions[feed] for feed in followed)
                liked = [url for feed in followed for url in newsroom.urls(feed) if topic_of(url) == number % TOPICS]
                reader.give_feedback(Feedback(url, "finish") for url in liked[:_READS])
                advance(1)
        who, first = f"{readers:,} readers with {stored // 10:,} articles each", timed([*R4, "run"], variables)
        size = (_megabytes(options) - before) / readers
        yield Figure(f"{who}: their first run", f"{first.seconds:.0f} s; {size:.2f} MB on disk for each")

        idle = timed([*R4, "run"], variables)
        each = 1000 * (idle.cpu_seconds - alone.cpu_seconds) / readers
        yield Figure(
            f"{who}: nothing new, processor time",
            f"{idle.cpu_seconds:.1f} s: {each:.1f} ms for each",
            f"one reader: {alone.cpu_seconds:.1f} s",
            "10 ms for each",
            each <= 10,
        )

        newsroom.publish(_NEW, clock.now() - 600, clock.now())
        cycle = timed([*R4, "run"], variables)
        print(idle.output, cycle.output, file=sys.stderr)
        if f"{_NEW} new, {_NEW} embedded" not in cycle.output:
            raise RuntimeError("the cycle did not find the new articles")
        usage = f"{cycle.seconds:.0f} s ({cycle.cpu_seconds:.0f} CPU-s), {cycle.together_megabytes:,.0f} MB"
        yield Figure(f"{who}: {_NEW} new articles", usage, "", "600 s", cycle.seconds <= 600)


def _megabytes(options: Options) -> float:
    return sum(path.stat().st_size for path in options.scratch.rglob("*") if path.is_file()) / 2**20
