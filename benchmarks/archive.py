"""A reader's store, filled directly with generated feeds and articles."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from r4_common import clock, vectors
from r4_common.knowledge import NativeKnowledge
from r4_common.records import Article, Feed, FeedItem, Placement, Poll, Reason, Subscription
from r4_knowledge.rules import indexing

FOLDERS = 12


def feed_url(number: int) -> str:
    return f"https://site{number}.example/feed"


@contextmanager
def without_search_index() -> Iterator[None]:
    """For writes of this process."""
    with patch.object(indexing, "changing", lambda store, _: store.transaction()):
        yield


class Archive:
    """Articles are numbered from the newest, a minute apart, and go to the feeds in turn."""

    def __init__(self, knowledge: NativeKnowledge, feeds: int) -> None:
        self._knowledge, self._feeds, self._chance = knowledge, feeds, random.Random(0)
        self.words = ["".join(self._chance.choices("cdfghiklmopru", k=self._chance.randint(3, 9))) for _ in range(5000)]
        self.now = clock.now()

    def text(self, length: int) -> str:
        return " ".join(self._chance.choices(self.words, k=length))

    def url(self, number: int) -> str:
        return f"https://site{number % self._feeds}.example/{number}"

    def publish(self, contents: Sequence[str]) -> None:
        """One article for each. Only search reads the index, which would take most of the time."""
        urls = list(map(feed_url, range(self._feeds)))
        self._knowledge.subscribe(
            Subscription(url, self.text(2), f"Folder {at % FOLDERS}") for at, url in enumerate(urls)
        )
        polls = (
            Poll(Feed(url), [self._item(number, contents[number]) for number in range(first, len(contents), len(urls))])
            for first, url in enumerate(urls)
        )
        with without_search_index():
            self._knowledge.record_polls(polls)

    def rank(self, numbers: Sequence[int]) -> list[str]:
        """Lists these articles in a random order, and returns their ids."""
        directions = vectors.unit(np.random.default_rng(0).normal(size=(len(numbers), 384)).astype(np.float32))
        self._knowledge.add_candidates(
            (Article(self.url(number), feed_url=feed_url(number % self._feeds), vector=direction), 0.5)
            for number, direction in zip(numbers, directions, strict=True)
        )
        ids = [candidate.id for candidate in self._knowledge.candidates()]
        reason = Reason(f"Because you read “{self.text(9)}”")
        self._knowledge.place([Placement(id, self._chance.random(), "benchmark", reason) for id in ids])
        return ids

    def _item(self, number: int, content: str) -> FeedItem:
        return FeedItem(
            self.url(number),
            self.text(9),
            summary=self.text(50),
            content=content,
            image_url=f"{self.url(number)}.jpg",
            published_at=self.now - 60 * number,
            reading_seconds=180,
        )
