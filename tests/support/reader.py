"""The web reader on the real knowledge application, and a client that fills in its forms."""

from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import httpx
import lxml.html
import numpy as np

from r4_common.knowledge import connect
from r4_common.records import Article, Feed, FeedItem, Placement, Poll, Reason, Subscription
from r4_knowledge.opening import open_store
from r4_reader import app as reader
from r4_reader.site import Site
from r4_server.access import is_open
from r4_server.app import knowledge_app
from r4_server.in_process import InProcessTransport
from r4_sync.discovery import discover
from r4_sync.opml import parse_opml, write_opml
from support.stocking import FEED

SERVICE_TOKEN, ANN, BOB = "the-service-token", "a" * 40, "b" * 40


@dataclass
class Server:
    app: object
    store: object
    transport: object
    knowledge: object
    step: str | None = None
    runs_asked: int = 0

    def run_now(self):
        self.runs_asked += 1

    def visitor(self, token=None):
        visitor = Visitor(transport=self.transport, base_url="http://localhost", follow_redirects=True)
        if token:
            visitor.submit("/sign-in", token=token).raise_for_status()
        return visitor


class Visitor(httpx.Client):
    def page(self, path, **query):
        return parsed(self.get(path, params=query or None).raise_for_status())

    def submit(self, path, files=None, headers=None, **fields):
        csrf = self.page("/sign-in").body.get("data-csrf")
        return self.post(path, data={"csrf": csrf, **fields}, files=files, headers=headers)

    def undo(self, reply):
        return self.submit("/undo", key=parsed(reply).xpath("//input[@name='key']/@value")[0], back="/")

    def titles(self, path="/", **query):
        return titles(self.page(path, **query))


def parsed(reply):
    return lxml.html.document_fromstring(reply.text)


def titles(page):
    return page.xpath("//a[@class='title']/text()")


def text(page, path="//main"):
    return " ".join(" ".join(element.text_content() for element in page.xpath(path)).split())


def notice(reply):
    return text(parsed(reply), "//div[contains(@class, 'notice')]/span")


# Building the routes costs more than most tests do, so an application is kept and given each test's state.
_applications = {}


@contextmanager
def reader_server(settings):
    with open_store(settings) as store:
        if (kind := is_open(settings)) not in _applications:
            _applications[kind] = knowledge_app(settings, store), None
        app, pages = _applications[kind]
        app.state.settings, app.state.store = settings, store
        with InProcessTransport(app) as inner, InProcessTransport(app) as outer:
            server = Server(app, store, outer, connect(settings, transport=inner))
            services = reader.Services(
                settings,
                server.knowledge,
                sign_in_required=not is_open(settings),
                parse_opml=parse_opml,
                write_opml=write_opml,
                discover=partial(discover, settings=settings),
                run_now=server.run_now,
                current_step=lambda: server.step,
            )
            if not pages:
                app.mount("/", pages := reader.create_app(services))
                _applications[kind] = app, pages
            pages.state.site = Site(services)
            yield server


def offer(knowledge, items, feed=FEED, title="The Paper", vectors=None, folded=None, reason="Fresh"):
    """Puts items on the list in this order, and returns their ids. `folded` maps a position to its story's."""
    knowledge.subscribe([Subscription(feed, title)])
    knowledge.record_polls([Poll(Feed(feed), items)])
    vectors = vectors or [[1, 0]] * len(items)
    knowledge.add_candidates(
        (Article(item.url, feed_url=feed, vector=np.array(vector, np.float32)), 1.0)
        for item, vector in zip(items, vectors, strict=True)
    )
    id_of = {candidate.article.url: candidate.id for candidate in knowledge.candidates()}
    ids = [id_of[item.url] for item in items]
    story = {position: ids[lead] for position, lead in (folded or {}).items()}
    knowledge.place([Placement(id, -at, "test", Reason(reason), story.get(at, "")) for at, id in enumerate(ids)])
    return ids


def stories(*names, site="paper.example"):
    return [FeedItem(f"https://{site}/{name}", str(name), content=f"<p>The text of {name}.</p>") for name in names]


def impression_of(knowledge, title):
    return next((item for item in knowledge.impressions() if item.article.title == title), None)
