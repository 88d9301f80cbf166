"""The client for R4's own server: the stages' calls in bulk, and the calls that commands and pages make."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from r4_common import keys, vectors
from r4_common.batches import batches
from r4_common.knowledge.contract import Knowledge
from r4_common.knowledge.contract_records import Row
from r4_common.preferences import PreferenceKind, Preferences
from r4_common.records import (
    Activity,
    Article,
    Candidate,
    CrawlJob,
    CrawlResult,
    Extraction,
    Feed,
    Feedback,
    Impression,
    Listed,
    Placement,
    Poll,
    RawPage,
    Reason,
    Source,
    StageReport,
    Standing,
    Status,
    SubscribedFeed,
    Subscription,
    TextToEncode,
    VectorKind,
)

_ROWS_PER_REQUEST = 1000
# JSON may need six bytes for a character; this keeps a request below the server's limit.
_CHARACTERS_PER_REQUEST = 4_000_000


class NativeKnowledge(Knowledge):
    def call(self, method: str, path: str, body: object = None, **query: str | int) -> Any:
        """A route below `/knowledge/v1`, for this reader, source and encoder."""
        return self.connection.send(
            method, f"/v1{path}", body, **{"source": self.source, "model": self.settings.model_name, **query}
        )

    def readers(self) -> list[Self]:
        return [self.as_reader(name) for name in self.call("GET", "/readers")]

    def report(self, report: StageReport) -> None:
        self.call("POST", "/reports", report)

    def configs(self, wanted: Iterable[str], scope: str | None = None) -> dict[str, str]:
        return dict(self.call("GET", "/config", scope=scope or self.source, keys=",".join(wanted)))

    def set_configs(self, values: Mapping[str, str | int], scope: str | None = None) -> None:
        self.call("PUT", "/config", {key: str(value) for key, value in values.items()}, scope=scope or self.source)

    def record_drops(self, stage: str, urls_by_cause: Mapping[str, Sequence[str]]) -> None:
        self.set_configs({keys.drops(stage): json.dumps(urls_by_cause)})

    def preferences(self) -> Preferences:
        return Preferences(**self.call("GET", "/preferences"))

    def polled_feeds(self) -> list[Feed]:
        return [Feed(**row) for row in self.call("GET", "/feeds")]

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
        rows = self.call(
            "GET", "/unpackaged", channel=self._channel, limit=limit, retention_days=self.settings.retention_days
        )
        return [article_from(row) for row in rows]

    def mark_packaged(self, articles: Iterable[Article]) -> None:
        self._send_all(
            "POST", "/packaged", ([article.feed_url, article.id] for article in articles), channel=self._channel
        )

    def prune(self) -> int:
        return int(self.call("POST", "/prune", retention_days=self.settings.retention_days))

    def texts_to_encode(self) -> list[TextToEncode]:
        return [TextToEncode(**row) for row in self.call("GET", "/unencoded")]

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
        rows = self._all("/candidates")
        return [Candidate(row["id"], article_from(row["article"]), row["prerank_score"]) for row in rows]

    def place(self, placements: Sequence[Placement]) -> None:
        # One request, so that nobody reads a list of two runs mixed.
        self.call("PUT", "/placements", list(placements))

    def crawl_jobs(self, limit: int) -> list[CrawlJob]:
        return [CrawlJob(**row) for row in self.call("GET", "/pages/due", limit=limit)]

    def save_crawled(self, results: Iterable[CrawlResult]) -> None:
        for batch in batches(results, _CHARACTERS_PER_REQUEST, lambda page: len(page.html) + 1000):
            self.call("POST", "/pages/raw", batch)

    def raw_pages(self, limit: int) -> list[RawPage]:
        return [RawPage(**row) for row in self.call("GET", "/pages/raw", limit=limit)]

    def save_extracted(self, extractions: Iterable[Extraction]) -> None:
        for batch in batches(extractions, _CHARACTERS_PER_REQUEST, lambda page: len(page.html + page.text) + 1000):
            self.call("POST", "/pages/extracted", batch)

    def impressions(self, source: str | None = None) -> list[Impression]:
        rows = self._all("/impressions", source=source or self.source)
        return [Impression(article_from(row.pop("article")), **row) for row in rows]

    def closed_urls(self) -> set[str]:
        return set(self.call("GET", "/impressions/closed"))

    def activity(self, since: int = 0) -> list[Activity]:
        return [Activity(**row) for row in self._all("/activity", since=since)]

    # Upstream's server has nothing like the calls below.

    def subscribe(self, subscriptions: Iterable[Subscription]) -> int:
        """Returns how many were new. Adding a feed again revives it if it was retired or backing off."""
        return sum(self.call("POST", "/subscriptions", batch) for batch in batches(subscriptions, _ROWS_PER_REQUEST))

    def unsubscribe(self, url: str) -> None:
        self.call("DELETE", "/subscriptions", url=url)

    def subscriptions(self) -> list[SubscribedFeed]:
        return [SubscribedFeed(Feed(**row.pop("feed")), **row) for row in self.call("GET", "/subscriptions")]

    def add_preference(self, kind: PreferenceKind, value: str) -> str:
        """Returns the value as it was stored."""
        return str(self.call("POST", f"/preferences/{kind}", value=value))

    def remove_preference(self, kind: PreferenceKind, value: str) -> None:
        self.call("DELETE", f"/preferences/{kind}", value=value)

    def give_feedback(self, feedback: Iterable[Feedback]) -> None:
        self._send_all("POST", "/feedback", feedback)

    def listed(self, limit: int) -> list[Listed]:
        """The top of the list. No showing is recorded."""
        return [listed_from(row) for row in self.call("GET", "/list", limit=limit)]

    def standing(self, url: str) -> Standing:
        return Standing(**self.call("GET", "/standing", url=url))

    def status(self) -> Status:
        status = self.call("GET", "/status")
        return Status([StageReport(**row) for row in status["stages"]], status["funnel"])

    @property
    def _channel(self) -> str:
        return f"{self.settings.own_channel.provider}/{self.settings.own_channel.feed_name}"

    def _send_all(self, method: str, path: str, rows: Iterable[object], **query: str) -> None:
        for batch in batches(rows, _ROWS_PER_REQUEST):
            self.call(method, path, batch, **query)

    def _all(self, path: str, **query: str | int) -> Iterator[Row]:
        after = 0
        while after is not None:
            page = self.call("GET", path, after=after, **query)
            yield from page["items"]
            after = page["next"]


def article_from(row: Row) -> Article:
    decoded: Row = {name: vectors.from_text(row[name]) for name in ("vector", "page_vector") if row.get(name)}
    return Article(**row | decoded)


def listed_from(row: Row) -> Listed:
    sources = [Source(**source) for source in row["other_sources"]]
    return Listed(
        article_from(row["article"]), row["feed"], row["score"], row["method"], Reason(**row["reason"]), sources
    )


def _pick(article: Article, score: float) -> Row:
    described = ("url", "title", "author", "image_url", "keywords", "language", "published_at")
    return {
        "item": {name: getattr(article, name) for name in described},
        "feed_url": article.feed_url,
        "vector": "" if article.vector is None else vectors.to_text(article.vector),
        "prerank_score": score,
    }
