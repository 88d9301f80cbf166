"""One `r4 run` that finds 100 new articles, in a home that has been in use for weeks."""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import R4, Figure, Options, timed
from benchmarks.newsroom import Newsroom, open_newsroom, topic_of
from benchmarks.visitor import SCREEN, visit
from r4_cli.session import open_knowledge
from r4_common import clock
from r4_common.console import progress
from r4_common.knowledge import NativeKnowledge
from r4_common.records import Feed, Feedback, Poll
from r4_common.settings import Settings
from r4_common.vectors import unit
from r4_embedding.encoder import article_text, load_encoder

_NEW = 100
_DAYS = 50
_LIKED = (0, 1)
_REALLY_ENCODED = 1000


def measure(options: Options) -> Iterator[Figure]:
    sizes = [(10, 500)] if options.quick else [(300, 50_000), (3000, 500_000)]
    for number, (feeds, stored) in enumerate(sizes):
        seconds, megabytes = _cycle(options.scratch / str(number), feeds, stored)
        work = f"one cycle: {feeds:,} feeds, {stored:,} stored articles, {_NEW} new, new reading"
        target, met = ("", None) if number else ("under 30 s and 1.5 GB", seconds < 30 and megabytes < 1500)
        yield Figure(work, f"{seconds:.1f} s, {megabytes:,.0f} MB", "", target, met)


def _cycle(home: Path, feeds: int, stored: int) -> tuple[float, float]:
    variables = {"R4_HOME": str(home)}
    with open_newsroom(feeds) as newsroom, open_knowledge(settings=Settings.from_environment(variables)) as knowledge:
        knowledge.subscribe(newsroom.subscriptions)
        store_the_past(knowledge, newsroom, stored)
        timed([*R4, "run", "--no-crawl"], variables)
        _read_the_past(knowledge)
        timed([*R4, "run"], variables)

        visit(knowledge, _LIKED)
        newsroom.publish(_NEW, clock.now() - 600, clock.now())
        usage = timed([*R4, "run"], variables)
        print(usage.output, file=sys.stderr)
        if f"{_NEW} new, {_NEW} embedded" not in usage.output:
            raise RuntimeError("the cycle did not find the new articles")
    return usage.seconds, usage.together_megabytes


def store_the_past(knowledge: NativeKnowledge, newsroom: Newsroom, count: int) -> list[str]:
    """Returns the addresses. Encoding all would take most of the run, so each gets a blend of two real vectors."""
    by_feed = newsroom.publish(count, clock.now() - _DAYS * clock.DAY, clock.now() - 600)
    encoded = [item for items in by_feed.values() for item in items][:: max(1, count // _REALLY_ENCODED)]
    real = load_encoder(knowledge.settings).encode([article_text(item.title, item.summary) for item in encoded])
    topics = np.array([topic_of(item.url) for item in encoded])
    chance = np.random.default_rng(1)
    with progress("Storing past articles", count) as advance:
        for url, items in by_feed.items():
            knowledge.record_polls([Poll(Feed(url), items)])
            pairs = [chance.choice(np.flatnonzero(topics == topic_of(item.url)), 2) for item in items]
            noise = chance.normal(0, 0.04, (len(items), real.shape[1])).astype(np.float32)
            vectors = unit(real[pairs].sum(axis=1) + noise)
            knowledge.save_vectors("feed", {item.url: vector for item, vector in zip(items, vectors, strict=True)})
            advance(len(items))
    return [item.url for items in by_feed.values() for item in items]


def _read_the_past(knowledge: NativeKnowledge) -> None:
    chance, urls = random.Random(1), [entry.article.url for entry in knowledge.listed(10_000)]
    for number in range(min(2 * _DAYS, len(urls) // SCREEN)):
        moment, seen = clock.now() - (number + 1) * 12 * clock.HOUR, chance.sample(urls, SCREEN)
        read = [url for url in seen if topic_of(url) in _LIKED]
        knowledge.give_feedback(
            [*(Feedback(url, "show", moment) for url in seen), *(Feedback(url, "finish", moment) for url in read)]
        )
