"""What sync stores: feeds' health, their items, and which of those are in a package."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import product

from r4_common import clock
from r4_common.errors import R4Error
from r4_common.records import Article, Feed, FeedItem
from r4_common.urls import has_clear_login
from r4_knowledge.rules import addressing, articles, encoding, subscriptions, supplying, versions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, one_of
from r4_knowledge.tables import FEEDS, LISTINGS, SUBSCRIPTIONS


def polled_feeds(scope: Scope) -> list[Feed]:
    return [Feed(**row) for row in scope.store.find(FEEDS, {"url": _polled(scope)}, order=["url"])]


def addresses(scope: Scope, feed_url: str, items: Sequence[FeedItem], unchanged_urls: Sequence[str]) -> list[str]:
    with scope.store.snapshot():
        known = addressing.known_to(scope, versions.feed_supplier(feed_url))
        return addressing.addresses(scope, items, known, unchanged_urls)


def add_items(scope: Scope, feed_url: str, items: Sequence[FeedItem]) -> int:
    if has_clear_login(feed_url):
        raise R4Error("This sync began before an upgrade, and would store a feed's password. Run it again.")
    entries = dict.fromkeys(articles.entry_id(item.url) for item in items)
    with scope.store.transaction():
        new = supplying.add(scope, product([versions.feed_supplier(feed_url)], items), corrects=True)
        listed = scope.store.values(LISTINGS, "entry", {"feed_url": feed_url, "entry": one_of(entries)})
        unlisted = [entry for entry in entries if entry not in listed]
        rows = (
            {"feed_url": feed_url, "entry": entry, "number": number, "created_at": clock.now()}
            for entry, number in zip(unlisted, scope.integer_ids("listings", len(unlisted)), strict=True)
        )
        scope.store.put(LISTINGS, rows)
    return new


def save_feed(scope: Scope, feed: Feed, listed_urls: Sequence[str] | None) -> None:
    """What a feed still lists outlives retention, or the next poll would take it for new."""
    with scope.store.transaction():
        if listed_urls is not None:
            now_listed = {articles.entry_id(url) for url in listed_urls}
            before = scope.store.values(LISTINGS, "entry", {"feed_url": feed.url, "current": True})
            changes = (
                {"feed_url": feed.url, "entry": entry, "current": entry in now_listed} for entry in before ^ now_listed
            )
            scope.store.amend(LISTINGS, changes)
        if feed.location and feed.succeeded_at and scope.store.get(FEEDS, {"url": feed.url, "succeeded_at": 0}):
            subscriptions.drop_if_repeated(scope, feed)
        scope.store.amend(FEEDS, [asdict(feed)])


def unpackaged(scope: Scope, channel: str, limit: int, retention_days: int) -> list[Article]:
    """Those never packaged for this channel and encoder, then those still listed whose package has passed retention."""
    polled = {"feed_url": _polled(scope)}
    columns = ["feed_url", "entry"]
    rows = scope.store.find(
        LISTINGS, polled | {"packaged_for": Is("!=", _destination(scope, channel))}, columns, limit=limit
    )
    if not rows and retention_days:
        expired = {"current": True, "packaged_at": Is("<", clock.now() - retention_days * clock.DAY)}
        rows = scope.store.find(LISTINGS, polled | expired, columns, limit=limit)
    return [article for _, article in encoding.with_vectors(scope, rows, unnamed_too=False)]


def mark_packaged(scope: Scope, channel: str, listings: Iterable[tuple[str, str]]) -> None:
    mark = {"packaged_for": _destination(scope, channel), "packaged_at": clock.now()}
    scope.store.amend(LISTINGS, ({"feed_url": feed_url, "entry": entry} | mark for feed_url, entry in listings))


def mark_unpackaged(scope: Scope, channel: str, since: int, until: int) -> None:
    where = {"packaged_for": _destination(scope, channel), "packaged_at": Is(">=", since)}
    rows = scope.store.find(LISTINGS, where, ["feed_url", "entry", "packaged_at"])
    scope.store.amend(LISTINGS, (row | {"packaged_for": ""} for row in rows if row["packaged_at"] <= until))


def _polled(scope: Scope) -> Is:
    return one_of(scope.store.count_by(SUBSCRIPTIONS, "feed_url", {"source": scope.source, "polled": True}))


def _destination(scope: Scope, channel: str) -> str:
    return f"{channel}/{scope.model}"
