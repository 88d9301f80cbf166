"""The time from an act to a list page that shows it: on SQLite, and with two servers on MongoDB, which needs `mongod`.

Articles are generated, with vectors scattered around the real encoder's vector of their topic. Each act's page is
checked, so that a quick page in the old order fails the run.
"""

import operator
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial

import httpx
import numpy as np

from benchmarks.harness import R4, Figure, Options, timed
from benchmarks.live_server import live_server, mongodb
from r4_common import clock
from r4_common.batches import batches
from r4_common.knowledge import NativeKnowledge, connect
from r4_common.records import Action, Article, Feed, Feedback, FeedItem, Poll, Subscription
from r4_common.settings import Settings
from r4_common.vectors import unit
from r4_embedding.encoder import load_encoder

_TARGET_SECONDS = 2
_FEEDS = 300
_READ_TOPICS = ("football", "elections", "banking", "software", "cinema", "medicine", "cars", "weather")
_NEW_TOPICS = ("astronomy", "beekeeping", "chess", "volcanoes", "opera")
_TOPICS = (*_READ_TOPICS, *_NEW_TOPICS)
_SCATTER = 0.05
_TITLE = re.compile(r'class="title"[^>]*>\s*(\w+ \d+)')

Page = list[str]
"""Titles, such as "chess 12"."""


def measure(options: Options) -> Iterator[Figure]:
    yield from _measure("SQLite", 1, options, {})
    with mongodb(options.input("mongod"), options.scratch) as uri:
        yield from _measure("two servers on MongoDB", 2, options, {"R4_MONGODB_URI": uri})


def _measure(label: str, count: int, options: Options, variables: Mapping[str, str]) -> Iterator[Figure]:
    listed, shown = (400, 400) if options.quick else (3000, 20_000)
    with ExitStack() as exits:
        servers = [
            exits.enter_context(live_server(options.scratch / f"{count}-{at}", variables)) for at in range(count)
        ]
        knowledge = connect(Settings.from_environment(servers[0]))
        assert isinstance(knowledge, NativeKnowledge)
        _fill(knowledge, listed, shown)
        stage = timed([*R4, "rank", "--force"], servers[0]).seconds
        # Acts go to the first server, and pages come from the last.
        browser = exits.enter_context(httpx.Client(base_url=servers[-1]["KNOWLEDGE_BASE_API_URL"], timeout=60))
        reader = _Reader(knowledge, browser)
        for topic in _NEW_TOPICS[: 1 if options.quick else None]:
            reader.try_every_act(topic)
    for act, seconds in reader.seconds.items():
        yield Figure(
            f"{act}, to the changed page; {label}; {listed:,} candidates, {shown // 4:,} reads, {shown:,} impressions",
            f"median {np.median(seconds):.2f} s, at most {max(seconds):.2f} s; {reader.missed[act]} unchanged",
            f"`r4 rank` alone {stage:.1f} s",
            f"under {_TARGET_SECONDS} s",
            max(seconds) < _TARGET_SECONDS and not reader.missed[act],
        )


class _Reader:
    def __init__(self, knowledge: NativeKnowledge, browser: httpx.Client) -> None:
        self._knowledge, self._browser = knowledge, browser
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.missed = Counter[str]()

    def try_every_act(self, topic: str) -> None:
        knowledge, before = self._knowledge, self._page()
        first, second = (_url(_TOPICS.index(topic) + len(_TOPICS) * step) for step in range(2))

        def says(url: str, action: Action) -> Callable[[], object]:
            return partial(knowledge.give_feedback, [Feedback(url, action, read_seconds=120)])

        def has_more(page: Page, earlier: Page) -> bool:
            return _count(page, topic) > _count(earlier, topic)

        def has_fewer(page: Page, earlier: Page) -> bool:
            return has_more(earlier, page)

        self._time("Adding an interest", partial(knowledge.add_preference, "interests", topic), has_more)
        self._time("Removing an interest", partial(knowledge.remove_preference, "interests", topic), has_fewer)
        acts: list[tuple[str, str, Action, int]] = [
            ("Finishing", first, "finish", 1),
            ("Marking unread", first, "unread", -1),
            ("Starring", second, "star", 1),
            ("Less like this", second, "less", -1),
        ]
        # One read among thousands need not bring its topic to the first page, but must move it the right way.
        for name, url, action, sign in acts:
            place = self._mean_place(topic)
            self._time(name, says(url, action), operator.ne)
            self.missed[name] += sign * (place - self._mean_place(topic)) <= 0

        word = before[0].split()[0]
        knowledge.add_preference("muted_words", word)
        unmute = partial(knowledge.remove_preference, "muted_words", word)
        self._time("Unmuting", unmute, lambda page, earlier: _count(page, word) > _count(earlier, word))
        feed = _feed(int((top := self._page()[0]).split()[1]))
        knowledge.unsubscribe(feed)
        self._time(
            "Undoing a feed's removal", partial(knowledge.subscribe, [Subscription(feed)]), lambda page, _: top in page
        )

    def _time(self, name: str, act: Callable[[], object], shows_it: Callable[[Page, Page], bool]) -> None:
        earlier = self._page()
        time.sleep(1)  # so that neither server is still at work on the last act
        began = time.perf_counter()
        act()
        page = self._page()
        self.seconds[name].append(time.perf_counter() - began)
        if not shows_it(page, earlier):
            self.missed[name] += 1

    def _mean_place(self, topic: str) -> float:
        time.sleep(2)  # the places past the first pages are stored later
        titles = [entry.article.title for entry in self._knowledge.listed(3000)]
        return float(np.mean([place for place, title in enumerate(titles) if title.startswith(topic)]))

    def _page(self) -> Page:
        if not (titles := _TITLE.findall(self._browser.get("/").raise_for_status().text)):
            raise RuntimeError("the list page does not show a list")
        return titles


def _count(page: Sequence[str], topic: str) -> int:
    return sum(title.startswith(topic) for title in page)


def _url(number: int) -> str:
    return f"https://site{number % _FEEDS}.example/{number}"


def _feed(number: int) -> str:
    return f"https://site{number % _FEEDS}.example/feed"


def _fill(knowledge: NativeKnowledge, listed: int, shown: int) -> None:
    """The candidates are of all topics. Of the older articles, on the topics that are read, a quarter were opened."""
    chance, now, total = random.Random(0), clock.now(), listed + shown
    words = ["".join(chance.choices("cdfghiklmopru", k=chance.randint(3, 9))) for _ in range(5000)]
    topics = [
        number % len(_TOPICS) if number < listed else chance.randrange(len(_READ_TOPICS)) for number in range(total)
    ]
    centres, noise = load_encoder(knowledge.settings).encode(_TOPICS)[topics], np.random.default_rng(0)
    vectors, page_vectors = (unit(centres + noise.normal(0, _SCATTER, centres.shape).astype(np.float32)) for _ in "ab")
    items = [
        FeedItem(
            _url(number),
            f"{_TOPICS[topic]} {number}",
            summary=" ".join(chance.choices(words, k=50)),
            keywords=chance.choices(words[:200], k=2),
            published_at=now - 60 * number,
        )
        for number, topic in enumerate(topics)
    ]
    knowledge.subscribe(Subscription(_feed(number)) for number in range(_FEEDS))
    knowledge.record_polls(Poll(Feed(_feed(number)), items[number::_FEEDS]) for number in range(_FEEDS))
    knowledge.save_vectors("feed", {item.url: vector for item, vector in zip(items, vectors, strict=True)})
    knowledge.save_vectors("page", {item.url: vector for item, vector in zip(items, page_vectors, strict=True)})
    held = (*range(listed), *range(listed, total, 4))
    knowledge.add_candidates((Article(_url(number), feed_url=_feed(number)), 0.5) for number in held)
    for visit in batches(reversed(range(listed, total)), 1000):
        moments = {_url(number): now - 60 * (number - number % 20) + 1800 for number in visit}
        knowledge.give_feedback(Feedback(url, "show", moment) for url, moment in moments.items())
        knowledge.give_feedback(Feedback(_url(at), "open", moments[_url(at)] + 9) for at in visit if at % 4 == 0)
