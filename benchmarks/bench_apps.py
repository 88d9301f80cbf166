"""An app's first sync over HTTP, from a whole `r4 serve`. `--input mongod=PATH` adds the same on MongoDB.

The requests are NetNewsWire's, one at a time: 1,000 ids a page, and 150 items a request.
"""

import random
import time
from collections.abc import Callable, Iterator
from typing import Any

import httpx

from benchmarks.archive import Archive, feed_url
from benchmarks.harness import Figure, Options
from benchmarks.live_server import live_server, mongodb
from r4_cli.session import open_knowledge
from r4_common import clock
from r4_common.batches import batches
from r4_common.markup import safe_html
from r4_common.records import Feedback
from r4_common.settings import Settings
from r4_common.web_records import Selection
from r4_reader.client import ReaderClient

_TOKEN = "benchmark"
_TARGET_SECONDS = 30
_STATE = "user/-/state/com.google/"
_ALL, _READ = f"{_STATE}reading-list", f"{_STATE}read"
_STARRED = 200


def measure(options: Options) -> Iterator[Figure]:
    yield from _measure("SQLite", options, {})
    if program := options.inputs.get("mongod"):
        with mongodb(program, options.scratch) as uri:
            yield from _measure("MongoDB", options, {"R4_MONGODB_URI": uri})


def _measure(store: str, options: Options, variables: dict[str, str]) -> Iterator[Figure]:
    feeds, articles, unread = (30, 3000, 300) if options.quick else (300, 100_000, 10_000)
    home, variables = options.scratch / store, variables | {"R4_TOKEN": _TOKEN}
    settings = Settings.from_environment(variables | {"R4_HOME": str(home)})
    _fill(settings, feeds, articles, unread)
    with (
        live_server(home, variables) as reached,
        httpx.Client(base_url=reached["KNOWLEDGE_BASE_API_URL"], timeout=120, trust_env=False) as http,
    ):
        app = _App(http, settings.default_reader)
        seconds = _seconds(app.sync)
        if len(app.unread) < unread or not app.unread <= app.items:
            raise RuntimeError("the sync left out unread articles")
        yield Figure(
            f"{store}: first sync of {unread:,} unread, with {feeds:,} feeds and {articles:,} articles",
            f"{seconds:.1f} s, {app.received / 1e6:.0f} MB",
            target=f"under {_TARGET_SECONDS} s",
            met=seconds < _TARGET_SECONDS,
        )
        yield Figure(f"{store}: a sync that finds nothing new", f"{_seconds(lambda: app.sync(clock.now() + 1)):.2f} s")
        seconds = _seconds(lambda: app.sync(clock.now() - 90 * clock.DAY))
        yield Figure(f"{store}: all read articles too, as NetNewsWire fetches three months of them", f"{seconds:.0f} s")
        yield Figure(f"{store}: marking {unread:,} as read by their ids", f"{_seconds(app.mark_all):.1f} s")


class _App:
    def __init__(self, http: httpx.Client, name: str) -> None:
        self._http, self.received = http, 0
        self.unread: set[int] = set()
        self.items: set[int] = set()
        login = http.post("/accounts/ClientLogin", data={"Email": name, "Passwd": _TOKEN}).raise_for_status().text
        http.headers["Authorization"] = f"GoogleLogin auth={login.partition('Auth=')[2].strip()}"

    def sync(self, since: int = 0) -> None:
        self._call("GET", "tag/list")
        self._call("GET", "subscription/list")
        recent = self._ids(s=_ALL, ot=since) if since else set()
        self.unread = self._ids(s=_ALL, xt=_READ)
        for batch in batches((recent | self.unread | self._ids(s=f"{_STATE}starred")) - self.items, 150):
            items = self._call("POST", "stream/items/contents", data={"i": batch}).json()["items"]
            self.items |= {int(item["id"].rpartition("/")[2], 16) for item in items if item["summary"]["content"]}

    def mark_all(self) -> None:
        for batch in batches(self.unread, 1000):
            self._call("POST", "edit-tag", data={"i": batch, "a": _READ})

    def _ids(self, **query: str | int) -> set[int]:
        ids: set[int] = set()
        while True:
            page = self._call("GET", "stream/items/ids", params={"n": 1000, **query}).json()
            ids |= {int(ref["id"]) for ref in page["itemRefs"]}
            if "continuation" not in page:
                return ids
            query["c"] = page["continuation"]

    def _call(self, method: str, path: str, **request: Any) -> httpx.Response:
        reply = self._http.request(method, f"/reader/api/0/{path}", **request).raise_for_status()
        self.received += reply.num_bytes_downloaded
        return reply


def _seconds(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _fill(settings: Settings, feeds: int, articles: int, unread: int) -> None:
    """Each article has 700 words, ten links and a picture. The newest are unread, and 3,000 of those are ranked."""
    with open_knowledge(settings=settings) as knowledge:
        archive = Archive(knowledge, feeds)

        def paragraph() -> str:
            return f'<p>{archive.text(66)} <a href="https://other.example/{archive.text(1)}">{archive.text(4)}</a></p>'

        picture = '<img src="https://other.example/picture.jpg" alt="">'
        texts = [safe_html(picture + "".join(paragraph() for _ in range(10)), feed_url(0)) for _ in range(500)]
        archive.publish(random.Random(0).choices(texts, k=articles))
        ReaderClient(knowledge).mark_all(Selection(), "benchmark", through=0, before=archive.now - 60 * unread + 1)
        knowledge.give_feedback(Feedback(archive.url(number), "star") for number in range(articles)[-_STARRED:])
        archive.rank(range(min(3000, unread)))
