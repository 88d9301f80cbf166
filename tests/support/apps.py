"""Clients of the Google Reader API: a plain one, and three that send what an open app sends and keep what it keeps.

Their records demand the fields and types that each app's decoder does.
"""

import html
import re
from typing import Literal
from urllib.parse import quote, urlencode

import httpx
import msgspec
from msgspec import Struct

from r4_common import clock
from r4_common.records import Feed, FeedItem, Poll, Subscription
from r4_common.web_records import feed_key

STATE = "user/-/state/com.google/"
ALL, READ, STARRED = (STATE + name for name in ("reading-list", "read", "starred"))
PICKS, FOR_YOU = "feed/for-you", "user/-/label/For you"
LONG = "tag:google.com,2005:reader/item/"


def deliver(knowledge, site, *names, folder="", **fields):
    """A feed that lists these, newest first, an hour apart. Returns its stream's id."""
    url, now = f"https://{site}.example/feed", clock.now()
    items = [
        FeedItem(f"https://{site}.example/{name}", str(name), **{"published_at": now - 3600 * (at + 1)} | fields)
        for at, name in enumerate(names)
    ]
    knowledge.subscribe([Subscription(url, folder=folder)])
    knowledge.record_polls([Poll(Feed(url, title=site.title()), items)])
    return f"feed/{feed_key(url)}"


def taught(knowledge):
    return {
        each.article.title: "star" if each.starred_at else "open"
        for each in knowledge.impressions()
        if each.opened_at or each.starred_at
    }


class App:
    def __init__(self, server, name=None, token="any"):
        self.http = httpx.Client(transport=server.transport, base_url="http://localhost")
        login = {"Email": name or server.knowledge.settings.default_reader, "Passwd": token}
        self.http.headers["Authorization"] = f"GoogleLogin auth={self.log_in(login)}"
        self.token = self.get("token").text

    def log_in(self, login):
        lines = self.http.post("/accounts/ClientLogin", data=login).raise_for_status().text.split("\n")
        return dict(line.split("=") for line in lines if line.count("=") == 1)["Auth"]

    def get(self, path, status=200, **query):
        reply = self.http.get(f"/reader/api/0/{path}", params={"output": "json", **query})
        assert reply.status_code == status, reply.text
        return reply

    def post(self, path, status=200, **form):
        reply = self.http.post(f"/reader/api/0/{path}", data={"T": self.token, **form})
        assert reply.status_code == status, reply.text
        return reply

    def pages(self, path, **query):
        while True:
            yield (page := self.get(path, **query).json())
            if "continuation" not in page:
                return
            query["c"] = page["continuation"]

    def ids(self, s=ALL, n=1000, **query):
        return [each["id"] for page in self.pages("stream/items/ids", s=s, n=n, **query) for each in page["itemRefs"]]

    def items(self, s=ALL, n=1000, **query):
        return [item for page in self.pages(f"stream/contents/{quote(s)}", n=n, **query) for item in page["items"]]

    def titles(self, s=ALL, **query):
        return [item["title"] for item in self.items(s, **query)]

    def tag(self, stream, *titles, **tags):
        id_of = {item["title"]: item["id"] for item in self.items(stream)}
        assert self.post("edit-tag", i=[id_of[str(title)] for title in titles], **tags).text == "OK"

    def counts(self):
        return {each["id"]: each["count"] for each in self.get("unread-count").json()["unreadcounts"]}

    def folders(self):
        return {
            each["title"]: "".join(category["label"] for category in each["categories"])
            for each in self.get("subscription/list").json()["subscriptions"]
        }


class Ref(Struct):
    id: str


class Refs(Struct):
    itemRefs: list[Ref]
    continuation: str | None = None


class Link(Struct):
    href: str


class Text(Struct):
    content: str


class Category(Struct):
    id: str
    label: str


class Tag(Struct):
    id: str
    type: Literal["folder", "tag"] | None = None


class Tags(Struct):
    tags: list[Tag]


class Followed(Struct):
    id: str
    title: str
    categories: list[Category]
    url: str
    htmlUrl: str
    iconUrl: str | None = None


class Subscriptions(Struct):
    subscriptions: list[Followed]


class Added(Struct):
    numResults: int
    query: str | None = None
    streamId: str | None = None
    streamName: str | None = None
    error: str | None = None


class Origin(Struct):
    streamId: str
    title: str
    htmlUrl: str


class File(Struct):
    href: str
    type: str


class Item(Struct):
    id: str
    title: str
    published: int
    crawlTimeMsec: str
    timestampUsec: str
    summary: Text
    canonical: list[Link]
    alternate: list[Link]
    categories: list[str]
    origin: Origin
    author: str | None = None
    enclosure: list[File] | None = None


class Items(Struct):
    id: str
    updated: int
    items: list[Item]


def decoded(reply, kind):
    return msgspec.json.decode(reply.content, type=kind)


class Syncing(App):
    """Like all three apps, it fetches an item once, files it under its origin, and sorts by date."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.feeds, self.articles, self.unread, self.starred = {}, {}, set(), set()

    def shown(self, folder=None, feed=None, among=None):
        feeds = {
            id
            for id, each in self.feeds.items()
            if feed in (None, each.title) and folder in (None, *(category.label for category in each.categories))
        }
        found = [
            item
            for id, item in self.articles.items()
            if id in (self.unread if among is None else among) and item.origin.streamId in feeds
        ]
        return [self.title_of(item) for item in sorted(found, key=lambda item: -item.published)]

    def title_of(self, item):
        return item.title

    def ids_of(self, feed, *titles):
        return [
            id
            for id, item in self.articles.items()
            if self.feeds[item.origin.streamId].title == feed and item.title in titles
        ]

    def fetch_feeds(self):
        self.feeds = {each.id: each for each in decoded(self.get("subscription/list"), Subscriptions).subscriptions}

    def fetch_ids(self, **query):
        pages = (msgspec.convert(page, Refs) for page in self.pages("stream/items/ids", **query))
        return {ref.id for page in pages for ref in page.itemRefs}

    def fetch_missing(self, ids, at_once):
        missing, fetched = sorted(ids - self.articles.keys()), {}
        for start in range(0, len(missing), at_once):
            reply = self.post("stream/items/contents", output="json", i=self.sent(missing[start : start + at_once]))
            for item in decoded(reply, Items).items:
                assert re.fullmatch(f"{LONG}[0-9a-f]{{16}}", item.id)
                fetched[str(int(item.id.removeprefix(LONG), 16))] = item
        assert fetched.keys() == set(missing)
        self.articles |= fetched
        return fetched

    def sent(self, ids):
        return [f"{LONG}{int(id):016x}" for id in ids]

    def send(self, ids, **tags):
        for start in range(0, len(ids), self.tagged_at_once):
            self.post("edit-tag", i=self.sent(ids[start : start + self.tagged_at_once]), **tags)


class NetNewsWire(Syncing):
    """After ReaderAPIAccountDelegate and ReaderAPICaller."""

    tagged_at_once, since = 1000, None

    def post(self, path, status=200, **form):
        # It leaves the signs of ids unescaped.
        body = urlencode({"T": self.token, **form}, doseq=True, safe=":/,", quote_via=quote)
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.http.post(f"/reader/api/0/{path}", content=body, headers=headers).raise_for_status()

    def title_of(self, item):
        return item.title.translate(str.maketrans("＆＜＞", "&<>"))

    def sync(self):
        folders = {tag.id for tag in decoded(self.get("tag/list"), Tags).tags if "/label/" in tag.id}
        self.fetch_feeds()
        # It stops filing feeds at the first folder that the tags lack.
        assert {category.id for feed in self.feeds.values() for category in feed.categories} <= folders
        recent = self.fetch_ids(n=1000, ot=self.since or clock.now() - 91 * clock.DAY, s=ALL)
        self.since = clock.now()
        self.unread, self.starred = self.fetch_ids(n=1000, s=ALL, xt=READ), self.fetch_ids(n=1000, s=STARRED)
        self.fetch_missing(recent | self.unread | self.starred, 150)

    def add(self, url, folder, name):
        added = decoded(self.post("subscription/quickadd", quickadd=url), Added)
        self.fetch_feeds()
        self.post("subscription/edit", s=self.feeds[added.streamId].id, ac="edit", a=f"user/-/label/{folder}")
        self.post("subscription/edit", s=added.streamId, ac="edit", t=name)
        self.fetch_missing(self.fetch_ids(n=1000, ot=clock.now() - 91 * clock.DAY, s=added.streamId), 150)


class ReadYou(Syncing):
    """After GoogleReaderRssService and GoogleReaderAPI, with an account of the type Google Reader."""

    tagged_at_once, read = 500, (("s", READ),)

    def log_in(self, login):
        form = login | {"output": "json", "client": "ReadYou", "accountType": "HOSTED_OR_GOOGLE", "service": "reader"}
        return self.http.post("/accounts/ClientLogin", data=form).raise_for_status().json()["Auth"]

    def sent(self, ids):
        return ids

    def title_of(self, item):
        return html.unescape(re.sub("<[a-z/][^>]*>", "", item.title)).translate(str.maketrans("＆＜", "&<"))

    def sync(self):
        assert isinstance(self.get("user-info").json()["userName"], str)
        unread, self.starred = self.fetch_ids(s=ALL, xt=READ, n=1000), self.fetch_ids(s=STARRED, n=1000)
        read = self.fetch_ids(**dict(self.read), ot=clock.now() - 30 * clock.DAY, n=1000)
        # Missing from the unread is not enough: it must be named as read.
        self.unread = (self.unread - read) | unread
        self.fetch_feeds()
        fetched = self.fetch_missing(unread | self.starred | read, 100)
        # A foreign key of its database.
        assert {item.origin.streamId for item in fetched.values()} <= self.feeds.keys()

    def add(self, url, folder, name):
        reply = self.http.post(
            f"/reader/api/0/subscription/quickadd?output=json&quickadd={url}", data={"quickadd": url, "T": self.token}
        )
        # It has just made the folder, and so doubles the prefix.
        label = f"user/-/label/user/-/label/{folder}"
        self.post("subscription/edit", ac="edit", a=f"user/-/label/{folder}")
        self.post("subscription/edit", ac="edit", s=decoded(reply, Added).streamId, a=label, t=name)


class ReadYouAsFreshRss(ReadYou):
    read = (("s", ALL), ("it", READ))


class CapyReader(Syncing):
    """After ReaderAccountDelegate."""

    tagged_at_once = 500

    def title_of(self, item):
        return item.title.translate(str.maketrans("＆＜", "&<"))

    def sync(self):
        self.fetch_feeds()
        decoded(self.get("tag/list"), Tags)
        self.starred, self.unread = self.fetch_ids(s=STARRED, n=10_000), self.fetch_ids(s=ALL, n=10_000, xt=READ)
        # It takes the states again from each item, so they must agree with the lists.
        for id, item in self.fetch_missing(self.starred | self.unread, 250).items():
            assert (READ not in item.categories, STARRED in item.categories) == (id in self.unread, id in self.starred)

    def add(self, url, folder, name):
        added = decoded(self.post("subscription/quickadd", quickadd=url), Added)
        assert added.query
        self.post("subscription/edit", s=added.streamId, ac="edit", a=f"user/-/label/{folder}", t=name)
