"""The client for R4's own server: the stages' calls in bulk, and the calls that commands and pages make."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, Self, TypeVar

from r4_common import keys, vectors, wire
from r4_common.batches import batches
from r4_common.knowledge.client import Client
from r4_common.knowledge.upstream_records import Row
from r4_common.preferences import Freshness, PreferenceKind, Preferences, Priority
from r4_common.records import (
    Activity,
    Article,
    Candidate,
    CrawlJob,
    CrawlResult,
    Extraction,
    Feed,
    Feedback,
    Followed,
    Impression,
    Listed,
    Login,
    Page,
    Placement,
    Poll,
    RawPage,
    StageReport,
    Standing,
    Status,
    SubscribedFeed,
    Subscription,
    TextToEncode,
    VectorKind,
)

T = TypeVar("T")

_ROWS_PER_REQUEST = 1000
# JSON may need six bytes for a character; this keeps a request below the server's limit.
_CHARACTERS_PER_REQUEST = 4_000_000


class NativeKnowledge(Client):
    _import_url = ""
    _ask_for_all: Callable[..., Any] | None = None

    def importing_from(self, url: str) -> Self:
        """A client whose writes are refused once the reader is no longer connected to that server."""
        client = copy(self)
        client._import_url = url
        return client

    def call(self, method: str, path: str, body: object = None, **query: str | int) -> Any:
        """A route below `/knowledge/v1`, for this reader, source and encoder."""
        scope = {"source": self.source, "model": self.settings.model_name}
        scope |= {"import_url": self._import_url} if self._import_url else {}
        return self.connection.send(method, f"/v1{path}", body, **{**scope, **query})

    def get(self, kind: type[T], path: str, **query: str | int) -> T:
        return wire.decode(self.call("GET", path, **query), kind)

    def readers(self) -> list[Self]:
        return [self.as_reader(name) for name in self.call("GET", "/readers")]

    def together(self, readers: Sequence[Self]) -> list[Self]:
        names, clients = [each.reader for each in readers], list(map(copy, readers))
        ask = cache(lambda path, **query: self.call("POST", f"/readers{path}", names, **query))
        for client in clients if len(clients) > 1 else ():
            client._ask_for_all = ask
        return clients

    def report(self, report: StageReport) -> None:
        self.call("POST", "/reports", report)

    def configs(self, wanted: Iterable[str], scope: str | None = None) -> dict[str, str]:
        query = {"scope": scope or self.source, "keys": ",".join(wanted)}
        if self._ask_for_all:
            return dict(self._ask_for_all("/config", **query)[self.reader])
        return dict(self.call("GET", "/config", **query))

    def set_configs(self, values: Mapping[str, str | int], scope: str | None = None) -> None:
        self.call("PUT", "/config", {key: str(value) for key, value in values.items()}, scope=scope or self.source)

    def record_drops(self, stage: str, urls_by_cause: Mapping[str, Sequence[str]]) -> None:
        self.set_configs({keys.drops(stage): json.dumps(urls_by_cause)})

    def preferences(self) -> Preferences:
        return self.get(Preferences, "/preferences")

    def polled_feeds(self) -> list[Feed]:
        return self.get(list[Feed], "/feeds")

    def addresses(self, poll: Poll) -> list[str]:
        items = [replace(item, content="", keywords=[], image_url="") for item in poll.items or []]
        body = {"items": items, "unchanged_urls": poll.unchanged_urls}
        return list(self.call("POST", "/addresses", body, feed_url=poll.feed.url)) if items else []

    def record_polls(self, polls: Iterable[Poll]) -> int:
        new, polled = 0, []
        for poll in polls:
            for items in batches(poll.items or [], _CHARACTERS_PER_REQUEST, lambda item: len(item.content) + 2000):
                new += self.call("POST", "/items", items, feed_url=poll.feed.url)
            listed = None if poll.items is None else [*(item.url for item in poll.items), *poll.unchanged_urls]
            polled.append((poll.feed, listed))
        # The validators come last: an interrupted poll fetches the feed again.
        for batch in batches(polled, _ROWS_PER_REQUEST, lambda pair: 1 + len(pair[1] or [])):
            self.call("PUT", "/feeds", batch)
        return new

    def unpackaged(self, limit: int) -> list[Article]:
        days = self.settings.retention_days
        return self.get(list[Article], "/unpackaged", channel=self._channel, limit=limit, retention_days=days)

    def mark_packaged(self, articles: Iterable[Article]) -> None:
        self._send_all(
            "POST", "/packaged", ([article.feed_url, article.id] for article in articles), channel=self._channel
        )

    def mark_unpackaged(self, since: int, until: int) -> None:
        self.call("DELETE", "/packaged", channel=self._channel, since=since, until=until)

    def prune(self) -> int:
        return int(self.call("POST", "/prune", retention_days=self.settings.retention_days))

    def texts_to_encode(self) -> list[TextToEncode]:
        return self.get(list[TextToEncode], "/unencoded")

    def has_new_text(self) -> bool:
        return self.reader in self._ask_for_all("/unencoded") if self._ask_for_all else bool(self.texts_to_encode())

    def save_vectors(self, kind: VectorKind, vector_by_url: Mapping[str, vectors.Floats]) -> None:
        for batch in batches(vector_by_url.items(), _ROWS_PER_REQUEST):
            self.call("PUT", "/vectors", {url: vectors.to_text(vector) for url, vector in batch}, kind=kind)

    def candidate_scores(self) -> dict[str, float | None]:
        return dict(self.call("GET", "/candidates/scores"))

    def add_candidates(self, scored: Iterable[tuple[Article, float]]) -> None:
        self._send_all("POST", "/candidates", (_pick(article, score) for article, score in scored))

    def rescore_candidates(self, score_by_url: Mapping[str, float]) -> None:
        for batch in batches(score_by_url.items(), 10 * _ROWS_PER_REQUEST):
            self.call("PUT", "/candidates/scores", dict(batch))

    def remove_candidates(self, urls: Iterable[str]) -> None:
        self._send_all("DELETE", "/candidates", urls)

    def candidates(self) -> list[Candidate]:
        return self._all(Page[Candidate], "/candidates")

    def swept(self) -> list[Article]:
        return self.get(list[Article], "/swept")

    def place(self, placements: Sequence[Placement], acts: int | None = None) -> None:
        # One request, so that nobody reads a list of two runs mixed.
        self.call("PUT", "/placements", list(placements), **({} if acts is None else {"acts": acts}))

    def crawl_jobs(self, limit: int) -> list[CrawlJob]:
        return self.get(list[CrawlJob], "/pages/due", limit=limit, early=int(self.settings.by_hand))

    def save_crawled(self, results: Iterable[CrawlResult]) -> None:
        for batch in batches(results, _CHARACTERS_PER_REQUEST, lambda page: len(page.html) + 1000):
            self.call("POST", "/pages/raw", batch)

    def raw_pages(self, limit: int) -> list[RawPage]:
        return self.get(list[RawPage], "/pages/raw", limit=limit)

    def save_extracted(self, extractions: Iterable[Extraction]) -> None:
        for batch in batches(extractions, _CHARACTERS_PER_REQUEST, lambda page: len(page.html + page.text) + 1000):
            self.call("POST", "/pages/extracted", batch)

    def impressions(self, source: str | None = None) -> list[Impression]:
        return self._all(Page[Impression], "/impressions", source=source or self.source)

    def latest_impressions(self, reads: int, skips: int) -> list[Impression]:
        return self._all(Page[Impression], "/impressions/latest", reads=reads, skips=skips)

    def closed_urls(self) -> set[str]:
        return set(self.call("GET", "/impressions/closed"))

    def activity(self, since: int = 0) -> list[Activity]:
        return self._all(Page[Activity], "/activity", since=since)

    # Upstream's server has nothing like the calls below.

    def subscribe(self, subscriptions: Iterable[Subscription]) -> int:
        """Returns how many were new. Adding a feed again revives it if it was retired or backing off."""
        return sum(self.call("POST", "/subscriptions", batch) for batch in batches(subscriptions, _ROWS_PER_REQUEST))

    def follow(self, subscriptions: Iterable[Subscription]) -> list[Followed]:
        """Like `subscribe`, and says what came of each."""
        answers = (self.call("PUT", "/subscriptions", batch) for batch in batches(subscriptions, _ROWS_PER_REQUEST))
        return wire.decode([followed for answer in answers for followed in answer], list[Followed])

    def feed_logins(self) -> dict[str, Login]:
        """Of all readers' polled feeds, by masked address."""
        return self.get(dict[str, Login], "/feeds/logins")

    def own_logins(self) -> dict[str, Login]:
        return self.get(dict[str, Login], "/subscriptions/logins")

    def change_subscription(self, url: str, title: str | None = None, folder: str | None = None) -> None:
        changes = {name: value for name, value in (("title", title), ("folder", folder)) if value is not None}
        self.call("PATCH", "/subscriptions", None, url=url, **changes)

    def unsubscribe(self, url: str) -> None:
        self.call("DELETE", "/subscriptions", url=url)

    def subscriptions(self) -> list[SubscribedFeed]:
        return self.get(list[SubscribedFeed], "/subscriptions")

    def add_preference(self, kind: PreferenceKind, value: str) -> str:
        """Returns the value as it was stored."""
        return str(self.call("POST", f"/preferences/{kind}", value=value))

    def remove_preference(self, kind: PreferenceKind, value: str) -> None:
        self.call("DELETE", f"/preferences/{kind}", value=value)

    def set_priority(self, feed: str, priority: Priority) -> str:
        """Returns the feed's address."""
        return str(self.call("PUT", "/preferences/priority", url=feed, value=priority))

    def set_freshness(self, freshness: Freshness) -> None:
        self.call("PUT", "/preferences/freshness", value=freshness)

    def give_feedback(self, feedback: Iterable[Feedback]) -> None:
        self._send_all("POST", "/feedback", feedback)

    def listed(self, limit: int) -> list[Listed]:
        """The top of the list. No showing is recorded."""
        return self.get(list[Listed], "/list", limit=limit)

    def standing(self, url: str) -> Standing:
        return self.get(Standing, "/standing", url=url)

    def status(self) -> Status:
        return self.get(Status, "/status")

    @property
    def _channel(self) -> str:
        return f"{self.settings.own_channel.provider}/{self.settings.own_channel.feed_name}"

    def _send_all(self, method: str, path: str, rows: Iterable[object], **query: str) -> None:
        for batch in batches(rows, _ROWS_PER_REQUEST):
            self.call(method, path, batch, **query)

    def _all(self, kind: type[Page[T]], path: str, **query: str | int) -> list[T]:
        items: list[T] = []
        after: int | None = 0
        while after is not None:
            page = self.get(kind, path, after=after, **query)
            items += page.items
            after = page.next
        return items


def _pick(article: Article, score: float) -> Row:
    described = ("url", "title", "author", "image_url", "keywords", "language", "published_at")
    return {
        "item": {name: getattr(article, name) for name in described},
        "feed_url": article.feed_url,
        "vector": "" if article.vector is None else vectors.to_text(article.vector),
        "prerank_score": score,
    }
