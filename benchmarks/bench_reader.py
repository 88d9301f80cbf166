"""How long the reader's pages take over HTTP, from a whole `r4 serve`.

It needs no input. With `--input mongod=PROGRAM` it runs on MongoDB too.
"""

import html
import os
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, islice, product

import httpx
import numpy as np

from benchmarks.archive import FOLDERS, Archive, feed_url
from benchmarks.harness import R4, Figure, Options
from benchmarks.live_server import mongodb
from r4_cli.session import open_knowledge
from r4_common.batches import batches
from r4_common.records import Feedback
from r4_common.settings import Settings
from r4_common.web_records import feed_key

_TOKEN = "benchmark"
_TARGET_MILLISECONDS = 100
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
        yield _first_browse(browser)
        lists = {
            "all feeds": ["/browse?"],
            "a folder": [f"/browse?folder=Folder+{number}&" for number in range(FOLDERS)],
            "a feed": [f"/browse?feed={feed_key(feed_url(number))}&" for number in range(sizes[0])],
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


def _first_browse(browser: httpx.Client) -> Figure:
    """The page shows its progress, and reloads until the inbox is full."""
    waits, goes_on = [], True
    while goes_on:
        began = time.perf_counter()
        goes_on = "Refresh" in browser.get("/browse").raise_for_status().headers
        waits.append(time.perf_counter() - began)
    return Figure(
        "First Browse ever, which fills the inbox", f"{sum(waits):.1f} s, in steps of up to {max(waits):.1f} s"
    )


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
    with open_knowledge(settings=settings) as knowledge:
        archive, shown = Archive(knowledge, feeds), range(listed, listed + impressions)
        # Texts lie in a table of their own, and only the listed articles are opened.
        archive.publish([f"<p>{archive.text(700)}</p>" if number < listed else "" for number in range(articles)])
        ids = archive.rank([*range(listed), *shown[::4]])
        for visit in batches(shown, 1000):
            moments = [(archive.url(number), archive.now - 1200 * (number // 20)) for number in visit]
            knowledge.give_feedback(Feedback(url, "show", moment) for url, moment in moments)
            knowledge.give_feedback(Feedback(url, "open", moment + 9) for url, moment in moments[::4])
        knowledge.add_preference("muted_words", archive.words[0])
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
