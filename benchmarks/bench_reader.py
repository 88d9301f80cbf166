"""How long the reader's pages take over HTTP, from a whole `r4 serve`.

It needs no input. With `--input mongod=PROGRAM` it runs on MongoDB too.
"""

import html
import os
import random
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, islice, product

import httpx
import numpy as np

from benchmarks.harness import R4, Figure, Options
from benchmarks.live_server import mongodb
from r4_cli.session import open_knowledge
from r4_common import clock, vectors
from r4_common.batches import batches
from r4_common.records import Article, Feed, Feedback, FeedItem, Placement, Poll, Reason, Subscription
from r4_common.settings import Settings
from r4_common.web_records import feed_key

_TOKEN = "benchmark"
_TARGET_MILLISECONDS = 100
_FOLDERS = 12
_NEXT = re.compile('rel="next" href="([^"]+)"')


def measure(options: Options) -> Iterator[Figure]:
    yield from _measure("SQLite", options, {})
    if "mongod" in options.inputs:
        with mongodb(options.input("mongod"), options.scratch) as uri:
            yield from _measure("MongoDB", options, {"R4_MONGODB_URI": uri})


def _measure(store: str, options: Options, variables: dict[str, str]) -> Iterator[Figure]:
    sizes = (30, 3000, 1000, 300) if options.quick else (300, 100_000, 20_000, 3000)
    requests = 30 if options.quick else 200
    variables |= {"R4_HOME": str(options.scratch / store), "R4_TOKEN": _TOKEN}
    ids = _fill(Settings.from_environment(variables), *sizes)
    load = "{:,} feeds, {:,} articles, {:,} impressions, {:,} listed".format(*sizes)

    with _signed_in(variables) as browser:

        def figure(work: str, paths: Sequence[str], go_on: Callable[[], bool] = bool, target: bool = False) -> Figure:
            floor = _percentile_95(browser, ["/healthz"] * requests, bool)
            ours = _percentile_95(browser, paths, go_on)
            return Figure(
                f"{work}, 95th percentile",
                f"{ours:.0f} ms",
                f"`/healthz` {floor:.1f} ms",
                f"under {_TARGET_MILLISECONDS} ms" if target else "",
                ours < _TARGET_MILLISECONDS if target else None,
            )

        yield figure(f"For you; {store}, {load}", ["/"] * requests, target=True)
        began = time.perf_counter()
        browser.get("/browse").raise_for_status()
        yield Figure("First Browse ever, which fills the inbox", f"{time.perf_counter() - began:.1f} s")
        lists = {
            "all feeds": ["/browse?"],
            "a folder": [f"/browse?folder=Folder+{number}&" for number in range(_FOLDERS)],
            "a feed": [f"/browse?feed={feed_key(_feed_url(number))}&" for number in range(sizes[0])],
        }
        for (name, places), order in product(lists.items(), ("newest", "ranked")):
            firsts = [f"{place}order={order}&show={show}" for place in places[:10] for show in ("unread", "all")]
            paths = [path for first in firsts for path in _pages(browser, first, requests // len(firsts))]
            yield figure(f"Browse with its counts: {name}, {order}", paths, target=True)
        yield figure("Article page with related articles", [f"/article/{id}" for id in ids[:requests]])
        yield figure("History", ["/history"] * requests, target=True)
        yield figure("Feeds", ["/feeds"] * requests, target=True)
        environment = os.environ | variables | {"KNOWLEDGE_BASE_API_URL": str(browser.base_url)}
        with subprocess.Popen([*R4, "rank", "--force"], env=environment, stdout=subprocess.DEVNULL) as rank:
            busy = figure("List page while rank runs", ["/"], go_on=lambda: rank.poll() is None)
        if rank.returncode:
            raise RuntimeError("rank failed")
        yield busy
        yield from _marking_all(browser)


def _pages(browser: httpx.Client, first: str, count: int) -> list[str]:
    """The addresses of a list's first ten pages, over and over."""
    paths = [first]
    while len(paths) < min(count, 10) and (following := _NEXT.search(browser.get(paths[-1]).text)):
        paths.append(html.unescape(following[1]))
    return list(islice(cycle(paths), max(count, 1)))


def _marking_all(browser: httpx.Client) -> Iterator[Figure]:
    form, as_json = {"csrf": _csrf(browser.get("/browse").text)}, {"Accept": "application/json"}
    began = time.perf_counter()
    notice = browser.post("/browse/read", data=form | {"through": "0"}, headers=as_json).raise_for_status().json()
    marked = time.perf_counter()
    browser.post("/undo", data=form | {"key": notice["undo"]}, headers=as_json).raise_for_status()
    yield Figure(
        f"“{notice['message']}”, and its Undo", f"{marked - began:.1f} s, {time.perf_counter() - marked:.1f} s"
    )


def _feed_url(number: int) -> str:
    return f"https://site{number}.example/feed"


def _csrf(page: str) -> str:
    return page.partition('data-csrf="')[2].partition('"')[0]


def _percentile_95(browser: httpx.Client, paths: Sequence[str], go_on: Callable[[], bool]) -> float:
    milliseconds: list[float] = []
    while not milliseconds or go_on():
        for path in paths:
            began = time.perf_counter()
            browser.get(path).raise_for_status()
            milliseconds.append(1000 * (time.perf_counter() - began))
    return float(np.percentile(milliseconds, 95))


def _fill(settings: Settings, feeds: int, articles: int, impressions: int, listed: int) -> list[str]:
    """A quarter of the impressions were opened. Those stay among the candidates, as they do in use."""
    chance, now = random.Random(0), clock.now()
    words = ["".join(chance.choices("cdfghiklmopru", k=chance.randint(3, 9))) for _ in range(5000)]
    feed_urls = [_feed_url(number) for number in range(feeds)]

    def text(length: int) -> str:
        return " ".join(chance.choices(words, k=length))

    texts = [f"<p>{text(700)}</p>" for _ in range(100)]
    items = [
        FeedItem(
            f"https://site{number % feeds}.example/{number}",
            text(9),
            summary=text(50),
            content=chance.choice(texts),
            image_url=f"https://site{number % feeds}.example/{number}.jpg",
            published_at=now - 60 * number,
            reading_seconds=180,
        )
        for number in range(articles)
    ]
    directions = vectors.unit(np.random.default_rng(0).normal(size=(listed + impressions, 384)).astype(np.float32))
    shown = range(listed, listed + impressions)

    with open_knowledge(settings=settings) as knowledge:
        knowledge.subscribe(Subscription(url, text(2), f"Folder {at % _FOLDERS}") for at, url in enumerate(feed_urls))
        knowledge.record_polls(Poll(Feed(url), items[number::feeds]) for number, url in enumerate(feed_urls))
        knowledge.add_candidates(
            (Article(items[number].url, feed_url=feed_urls[number % feeds], vector=directions[number]), 0.5)
            for number in (*range(listed), *shown[::4])
        )
        ids = [candidate.id for candidate in knowledge.candidates()]
        reason = Reason(f"Because you read “{text(9)}”")
        knowledge.place([Placement(id, chance.random(), "benchmark", reason) for id in ids])
        for visit in batches(shown, 1000):
            moment_of = {number: now - 1200 * (number // 20) for number in visit}
            knowledge.give_feedback(Feedback(items[number].url, "show", moment_of[number]) for number in visit)
            knowledge.give_feedback(Feedback(items[number].url, "open", moment_of[number] + 9) for number in visit[::4])
        knowledge.add_preference("muted_words", words[0])
        knowledge.add_preference("muted_domains", "site1.example")
    return ids[:listed]


@contextmanager
def _signed_in(variables: dict[str, str]) -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*R4, "serve", "--port", str(port), "--no-scheduler"]
    with (
        subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as browser,
    ):
        try:
            csrf = _csrf(_sign_in_page(browser, server))
            browser.post("/sign-in", data={"csrf": csrf, "token": _TOKEN})
            if browser.get("/").text.count('<article class="entry"') != 20:
                raise RuntimeError("the list page does not show a list")
            yield browser
        finally:
            server.terminate()


def _sign_in_page(browser: httpx.Client, server: "subprocess.Popen[bytes]") -> str:
    while server.poll() is None:
        try:
            return browser.get("/sign-in").text
        except httpx.ConnectError:
            time.sleep(0.1)
    raise RuntimeError("r4 serve did not start")
