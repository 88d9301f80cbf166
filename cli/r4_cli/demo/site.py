"""The sample as a small web site: one RSS feed for each source, and a page for each article."""

import re
import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.utils import formatdate
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

from r4_common import clock
from r4_common.records import Subscription


@dataclass
class Sample:
    feeds: list[Subscription] = field(default_factory=list)
    to_read: dict[str, str] = field(default_factory=dict)
    """The title of each article that the demo's reader finishes, by address."""


@contextmanager
def serving_sample() -> Iterator[Sample]:
    documents: dict[str, tuple[str, str]] = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path not in documents:
                self.send_error(404)
                return
            content_type, text = documents[self.path]
            self.send_response(200)
            self.send_header("Content-Type", f"{content_type}; charset=utf-8")
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        sample = _publish(f"http://127.0.0.1:{server.server_port}", documents)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield sample
        finally:
            server.shutdown()


def _publish(origin: str, documents: dict[str, tuple[str, str]]) -> Sample:
    sample = Sample()
    for feed in tomllib.loads(files(__package__).joinpath("sample.toml").read_text("utf-8"))["feeds"]:
        folder, items = f"/{_slug(feed['title'])}", []
        for article in feed["articles"]:
            path = f"{folder}/{_slug(article['title'])}"
            documents[path] = "text/html", _page(feed, article)
            items.append(_item(article, origin + path))
            if article.get("read"):
                sample.to_read[origin + path] = article["title"]
        channel = f"<title>{escape(feed['title'])}</title><language>{feed['language']}</language>{''.join(items)}"
        documents[f"{folder}.xml"] = "application/rss+xml", f'<rss version="2.0"><channel>{channel}</channel></rss>'
        sample.feeds.append(Subscription(f"{origin}{folder}.xml", feed["title"], feed["folder"]))
    return sample


def _slug(title: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", title.lower())[:6])


def _item(article: dict[str, Any], url: str) -> str:
    published = formatdate(clock.now() - article["hours_old"] * clock.HOUR)
    summary = article["text"].splitlines()[0]
    return (
        f"<item><title>{escape(article['title'])}</title><link>{url}</link><pubDate>{published}</pubDate>"
        f"<description>{escape(summary)}</description></item>"
    )


def _page(feed: dict[str, Any], article: dict[str, Any]) -> str:
    title = escape(article["title"])
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in article["text"].splitlines())
    return (
        f'<!doctype html><html lang="{feed["language"]}"><head><title>{title}</title></head><body>'
        f'<nav><a href="/">{escape(feed["title"])}</a></nav><article><h1>{title}</h1>{paragraphs}</article>'
        "<footer>A model-written sample. The events in it are fiction.</footer></body></html>"
    )
