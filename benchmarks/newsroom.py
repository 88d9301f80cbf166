"""Generated feeds and pages on loopback. Each topic's words come from one feed of the demo's sample."""

import random
import re
import threading
import tomllib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

from r4_common.records import FeedItem, Subscription

ITEMS_PER_FEED = 20
_SHARE_ON_THE_FEEDS_OWN_TOPIC = 0.6
_SAMPLE = tomllib.loads(files("r4_cli.demo").joinpath("sample.toml").read_text("utf-8"))
_WORDS = [
    re.findall(r"\w+", " ".join(f"{article['title']} {article['text']}" for article in feed["articles"]).lower())
    for feed in _SAMPLE["feeds"]
]
TOPICS = len(_WORDS)


def topic_of(url: str) -> int:
    return int(url.split("/")[-2])


def headline(topic: int) -> str:
    """One of the sample's, as a reader might type it for an interest."""
    return str(_SAMPLE["feeds"][topic]["articles"][0]["title"])


class Newsroom:
    """Unless `sends_etags` is set its feeds send no validators, so every poll fetches and compares them whole."""

    def __init__(self, origin: str, feeds: int, items_per_feed: int) -> None:
        self.sends_etags = False
        self.build_date = ""
        self.subscriptions = [Subscription(f"{origin}/feed/{number}") for number in range(feeds)]
        self._origin = origin
        self._listed: list[deque[FeedItem]] = [deque(maxlen=items_per_feed) for _ in range(feeds)]
        self._chance = random.Random(1)
        self._published = 0

    def publish(self, count: int, start: int, end: int) -> dict[str, list[FeedItem]]:
        """Spreads articles evenly over that time, and returns them by feed."""
        by_feed: dict[str, list[FeedItem]] = {}
        chance = self._chance
        for step in range(count):
            feed = chance.randrange(len(self._listed))
            topic = feed % TOPICS if chance.random() < _SHARE_ON_THE_FEEDS_OWN_TOPIC else chance.randrange(TOPICS)
            self._published += 1
            summary = _sentence(chance, topic, chance.randrange(15, 45))
            item = FeedItem(
                f"{self._origin}/page/{topic}/{self._published}",
                _sentence(chance, topic, 9).rstrip("."),
                summary=summary,
                content=summary,
                published_at=start + (end - start) * step // count,
            )
            self._listed[feed].appendleft(item)
            by_feed.setdefault(self.subscriptions[feed].url, []).append(item)
        return by_feed

    def urls(self, feed: int) -> list[str]:
        return [item.url for item in self._listed[feed]]

    def document(self, path: str) -> str | None:
        match path.partition("?")[0].split("/"):
            case ["", "feed", number]:
                items = (
                    f"<item><title>{item.title}</title><link>{item.url}</link><description>{item.summary}</description>"
                    f"<pubDate>{formatdate(item.published_at)}</pubDate></item>"
                    for item in self._listed[int(number)]
                )
                head = f"<title>Feed {number}</title><lastBuildDate>{self.build_date}</lastBuildDate>"
                return f"<rss version='2.0'><channel>{head}{''.join(items)}</channel></rss>"
            case ["", "page", topic, _]:
                chance = random.Random(path)
                menu = "".join(f"<li><a href='/{link}'>{_sentence(chance, 0, 3)}</a></li>" for link in range(100))
                text = "".join(f"<p>{_sentence(chance, int(topic), 60)}</p>" for _ in range(12))
                script = "var counter = 0;" * 3000
                return f"<html><body><script>{script}</script><nav>{menu}</nav><article>{text}</article></body></html>"
        return None


def _sentence(chance: random.Random, topic: int, words: int) -> str:
    return " ".join(chance.choices(_WORDS[topic], k=words)).capitalize() + "."


@contextmanager
def open_newsroom(feeds: int, items_per_feed: int = ITEMS_PER_FEED) -> Iterator[Newsroom]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            text = newsroom.document(self.path)
            etag = f'"{hash(text)}"' if newsroom.sends_etags else ""
            if etag and etag == self.headers["If-None-Match"]:
                self.send_response(304)
                self.end_headers()
                return
            self.send_response(200 if text else 404)
            if etag:
                self.send_header("ETag", etag)
            self.send_header("Content-Type", f"text/{'xml' if 'feed' in self.path else 'html'}; charset=utf-8")
            self.end_headers()
            self.wfile.write((text or "").encode())

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        newsroom = Newsroom(f"http://127.0.0.1:{server.server_port}", feeds, items_per_feed)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield newsroom
        finally:
            server.shutdown()
