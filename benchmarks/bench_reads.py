"""`r4 run` after one new read, for a reader with a short past and one with a long past."""

import random
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.bench_cycle import store_the_past
from benchmarks.harness import R4, Figure, Options, timed
from benchmarks.newsroom import open_newsroom, topic_of
from benchmarks.visitor import SCREEN
from r4_cli.session import open_knowledge
from r4_common import clock
from r4_common.knowledge import NativeKnowledge
from r4_common.records import Feedback
from r4_common.settings import Settings

_READS_PER_VISIT = 4
_SECONDS_BETWEEN_VISITS = 4 * clock.HOUR
_RUN = (*R4, "run", "--no-crawl")


def measure(options: Options) -> Iterator[Figure]:
    feeds, stored, counts = (10, 600, (20, 100)) if options.quick else (300, 30_000, (1000, 10_000))
    few, many = (_seconds(options.scratch / str(reads), feeds, stored, reads) for reads in counts)
    yield Figure(
        f"a run after one new read, with {counts[1]:,} reads: processor time",
        f"{many:.1f} s: {many / few:.2f} times",
        f"with {counts[0]:,} reads: {few:.1f} s",
        "1.3 times",
        many <= 1.3 * few,
    )


def _seconds(home: Path, feeds: int, stored: int, reads: int) -> float:
    variables, seconds = {"R4_HOME": str(home)}, []
    with open_newsroom(feeds) as newsroom, open_knowledge(settings=Settings.from_environment(variables)) as knowledge:
        knowledge.subscribe(newsroom.subscriptions)
        _read(knowledge, store_the_past(knowledge, newsroom, stored), reads)
        timed(_RUN, variables)
        for _ in range(3):
            knowledge.give_feedback([Feedback(knowledge.listed(1)[0].article.url, "finish")])
            seconds.append(timed(_RUN, variables).cpu_seconds)
    return median(seconds)


def _read(knowledge: NativeKnowledge, urls: list[str], count: int) -> None:
    """Each visit shows a screen, and the reader finishes those of it whose topics they like best."""
    chance, unread = random.Random(1), set(urls)
    for number in range(count // _READS_PER_VISIT, 0, -1):
        moment = clock.now() - number * _SECONDS_BETWEEN_VISITS
        seen = [url for url in chance.sample(urls, 2 * SCREEN) if url in unread][:SCREEN]
        unread -= set(read := sorted(seen, key=topic_of)[:_READS_PER_VISIT])
        knowledge.give_feedback(
            [*(Feedback(url, "show", moment) for url in seen), *(Feedback(url, "finish", moment) for url in read)]
        )
