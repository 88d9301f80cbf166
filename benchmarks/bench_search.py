"""Search: the page's time from a whole `r4 serve`, and what the index costs in writing and in room.

It needs no input. With `--input mongod=PROGRAM` it runs on MongoDB too. The peer is SQLite's FTS5 on the same texts,
called directly, for the ids of its best 20.
"""

import random
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from benchmarks.archive import without_search_index
from benchmarks.harness import Figure, Options
from benchmarks.live_server import live_server, mongodb
from benchmarks.prose import Prose
from r4_cli.session import open_knowledge
from r4_common import clock, words
from r4_common.batches import batches
from r4_common.console import progress
from r4_common.records import Feed, Feedback, FeedItem, Poll, Subscription
from r4_common.settings import Settings
from r4_common.text import shortened
from r4_knowledge.opening import open_store
from r4_knowledge.storage import sqlite_path
from r4_knowledge.tables import POSTINGS, SEGMENTS, TABLES

_TARGET_MILLISECONDS = 200
_ONE_CHINESE_FEED_IN = 20
_ITEMS_PER_POLL = 5
_VERY_COMMON = ["the", "a", "of and", '"of the"', '"in the"', '"the of"', '"of the" "in a"', "what is in the end of it"]
_CHINESE = ["一", "一丁", "丁一七", "一丁 万丈"]


def measure(options: Options) -> Iterator[Figure]:
    feeds, articles = (30, 2000) if options.quick else (300, 100_000)
    prose, home = Prose(), options.scratch / "home"
    settings = Settings.from_environment({"R4_HOME": str(home)})
    with closing(sqlite3.connect(options.scratch / "peer.sqlite")) as peer:
        _fill(settings, peer, prose, feeds, articles)
        load = f"{feeds:,} feeds, {articles:,} articles, {articles // 10:,} read"
        yield from _times(f"SQLite; {load}", home, {}, prose, peer)
    yield _writing("SQLite", lambda name: {"R4_HOME": str(options.scratch / name)}, prose, articles // 20)
    if "mongod" in options.inputs:
        with mongodb(options.input("mongod"), options.scratch) as uri:
            variables = {"R4_HOME": str(home), "R4_MONGODB_URI": uri}
            _copy(settings, Settings.from_environment(variables))
            yield from _times("MongoDB", home, variables, prose, None)
            yield _writing("MongoDB", lambda name: variables | {"R4_MONGODB_URI": uri + name}, prose, articles // 20)
            yield _room_in_mongodb(uri, articles)
    yield _room_in_sqlite(settings, articles, options.scratch / "peer.sqlite")


def _poll(prose: Prose, feed: int, numbers: Sequence[int]) -> tuple[Poll, list[tuple[str, str]]]:
    """With the plain titles and texts."""
    plain = [prose.english() if (feed + 1) % _ONE_CHINESE_FEED_IN else prose.chinese() for _ in numbers]
    items = [
        FeedItem(
            f"https://site{feed}.example/{number}",
            title,
            summary=shortened(" ".join(text[:500].split()), 400),
            content="".join(f"<p>{line}</p>" for line in text.splitlines()),
            published_at=clock.now() - 50 * number,
        )
        for number, (title, text) in zip(numbers, plain, strict=True)
    ]
    return Poll(Feed(f"https://site{feed}.example/feed"), items), plain


def _fill(settings: Settings, peer: sqlite3.Connection, prose: Prose, feeds: int, articles: int) -> None:
    peer.execute("CREATE VIRTUAL TABLE texts USING fts5(title, text, content='')")
    with open_knowledge(settings=settings) as knowledge, progress("Storing feeds", feeds) as advance, peer:
        for feed in range(feeds):
            poll, plain = _poll(prose, feed, range(feed, articles, feeds))
            knowledge.subscribe([Subscription(poll.feed.url)])
            knowledge.record_polls([poll])
            knowledge.give_feedback(Feedback(item.url, "open", item.published_at) for item in (poll.items or [])[::10])
            peer.executemany("INSERT INTO texts VALUES (?, ?)", plain)
            advance(1)


def _copy(source: Settings, target: Settings) -> None:
    with open_store(source) as old, open_store(target) as new:
        for table in TABLES:
            for rows in batches(old.scan(table, {}), 1000):
                new.put(table, rows)


def _queries(prose: Prose) -> dict[str, list[str]]:
    chance = random.Random(1)
    titles = [prose.english()[0].split() for _ in range(60)]
    return {
        "one to three words": [
            " ".join(chance.sample(title[:2] + title[4:6], chance.randint(1, 3))) for title in titles
        ],
        "very common words and phrases": _VERY_COMMON * 5,
        "the commonest Chinese characters": _CHINESE * 5,
    }


def _times(
    where: str, home: Path, variables: Mapping[str, str], prose: Prose, peer: sqlite3.Connection | None
) -> Iterator[Figure]:
    with (
        live_server(home, variables) as server,
        httpx.Client(base_url=server["KNOWLEDGE_BASE_API_URL"], timeout=120, trust_env=False) as browser,
    ):

        def load(path: str, query: str) -> str:
            return browser.get(path, params={"q": query}).raise_for_status().text

        if "<mark>" not in load("/search", "the"):
            raise RuntimeError("the search page shows no match")
        queries = _queries(prose)
        works = [(f"Search for {name}", "/search", each) for name, each in queries.items()]
        works.append(("Search in History", "/history", queries["one to three words"] + _VERY_COMMON))
        for work, path, each in works:
            ours, compared = _percentile_95(partial(load, path), each), ""
            if peer and path == "/search" and all(map(str.isascii, each)):
                theirs = _percentile_95(partial(_ask_fts5, peer), each)
                compared = f"FTS5's query alone: {theirs:.0f} ms; R4's page takes {ours / theirs:.2f} times that"
            target, met = f"under {_TARGET_MILLISECONDS} ms", ours < _TARGET_MILLISECONDS
            yield Figure(f"{work}, 95th percentile; {where}", f"{ours:.0f} ms", compared, target, met)


def _ask_fts5(peer: sqlite3.Connection, query: str) -> object:
    phrases = " ".join(f'"{" ".join(phrase)}"' for phrase in words.query(query))
    return peer.execute("SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT 20", [phrases]).fetchall()


def _percentile_95(ask: Callable[[str], object], queries: Sequence[str]) -> float:
    milliseconds = []
    for query in queries:
        began = time.perf_counter()
        ask(query)
        milliseconds.append(1000 * (time.perf_counter() - began))
    return float(np.percentile(milliseconds, 95))


def _writing(store: str, variables: Callable[[str], Mapping[str, str]], prose: Prose, articles: int) -> Figure:
    polls = [
        _poll(prose, feed % 300, numbers)[0] for feed, numbers in enumerate(batches(range(articles), _ITEMS_PER_POLL))
    ]

    def milliseconds_each(name: str) -> float:
        with open_knowledge(settings=Settings.from_environment(variables(name))) as knowledge:
            began = time.perf_counter()
            knowledge.record_polls(polls)
            return 1000 * (time.perf_counter() - began) / articles

    ours = milliseconds_each("indexed")
    with without_search_index():
        bare = milliseconds_each("bare")
    work = f"Storing {articles:,} articles, {_ITEMS_PER_POLL} to a poll; {store}"
    return Figure(work, f"{ours:.2f} ms each", f"Without the index: {bare:.2f} ms")


def _room_in_sqlite(settings: Settings, articles: int, peer: Path) -> Figure:
    """It takes the index out of the store."""
    sizes = []
    with open_store(settings) as store:
        for tables in ((), (SEGMENTS, POSTINGS)):
            for table in tables:
                store.delete(table, {})
            store.compact()
            sizes.append(sqlite_path(settings).stat().st_size)
    compared = f"FTS5's: {peer.stat().st_size / articles:,.0f} bytes"
    return Figure("The index's room; SQLite", _room(sizes[0] - sizes[1], sizes[1], articles), compared)


def _room_in_mongodb(uri: str, articles: int) -> Figure:
    from pymongo import MongoClient

    with MongoClient[dict[str, int]](uri) as client:
        client.admin.command("fsync")
        sizes = {table: client.get_default_database().command("collStats", table.name)["totalSize"] for table in TABLES}
    index = sizes.pop(SEGMENTS) + sizes.pop(POSTINGS)
    return Figure("The index's room; MongoDB", _room(index, sum(sizes.values()), articles))


def _room(index: int, rest: int, articles: int) -> str:
    return f"{index / articles:,.0f} bytes an article: {index / rest:.0%} more than a store without it and vectors"
