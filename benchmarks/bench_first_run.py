"""A new reader's first minutes in `r4 serve`: when each better list arrives, and how much of it suits them."""

import sys
import time
from collections.abc import Iterator

from benchmarks.harness import Figure, Options
from benchmarks.live_server import serving
from benchmarks.newsroom import headline, open_newsroom, topic_of
from benchmarks.visitor import SCREEN
from r4_cli.session import open_knowledge
from r4_common import clock, keys
from r4_common.knowledge import NativeKnowledge
from r4_common.settings import Settings
from r4_embedding.encoder import load_encoder

_LIKED = 1
_LONGEST_WAIT = 1800


def measure(options: Options) -> Iterator[Figure]:
    feeds, articles = (10, 300) if options.quick else (300, 10_000)
    variables = {"R4_HOME": str(options.scratch)}
    settings = Settings.from_environment(variables)
    load_encoder(settings)
    with open_newsroom(feeds, articles) as newsroom, open_knowledge(settings=settings) as knowledge:
        published = newsroom.publish(articles, clock.now() - 20 * clock.DAY, clock.now())
        items = sorted((item for items in published.values() for item in items), key=lambda item: -item.published_at)
        newest = f"newest first: {_suited([item.url for item in items[:SCREEN]])} of {SCREEN} on the typed interest"
        knowledge.subscribe(newsroom.subscriptions)
        knowledge.add_preference("interests", headline(_LIKED))
        began = time.monotonic()
        with serving(["serve"], variables):
            for number, basis in enumerate(("the newest articles", "all articles", "their pages too")):
                _wait_for_rank(knowledge, began)
                seconds, top = time.monotonic() - began, [entry.article.url for entry in knowledge.listed(SCREEN)]
                is_useful = len(top) == SCREEN and _suited(top) >= SCREEN / 2
                yield Figure(
                    f"first run with {feeds} feeds and {articles:,} articles: a list from {basis}",
                    f"after {seconds:.0f} s; {_suited(top)} of {len(top)} on the typed interest",
                    newest,
                    "" if number else "60 s, and half of the first screen",
                    None if number else seconds <= 60 and is_useful,
                )


def _suited(urls: list[str]) -> int:
    return sum(topic_of(url) == _LIKED for url in urls)


def _wait_for_rank(knowledge: NativeKnowledge, began: float) -> None:
    before = knowledge.config(keys.revision("rank"))
    while knowledge.config(keys.revision("rank")) == before:
        if time.monotonic() - began > _LONGEST_WAIT:
            raise RuntimeError("no further list came")
        time.sleep(0.2)
    print(
        *(f"{run.stage}: {run.seconds:.1f} s, {run.summary}" for run in knowledge.status().stages),
        sep="\n",
        file=sys.stderr,
    )
