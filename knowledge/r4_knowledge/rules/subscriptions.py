"""Which feeds a reader follows."""

import hashlib
from collections.abc import Iterable, Sequence

from r4_common import clock, keys
from r4_common.errors import R4Error
from r4_common.records import Feed, SubscribedFeed, Subscription
from r4_common.text import shortened
from r4_common.urls import is_web_url, url_key, without_login
from r4_knowledge.rules import candidates, config, readers
from r4_knowledge.scope import NotFoundError, Scope
from r4_knowledge.store.base import Is, one_of
from r4_knowledge.tables import CANDIDATES, FEEDS, IMPRESSIONS, LISTINGS, SUBSCRIPTIONS

MAX_URL_LENGTH = 2048
MAX_POLLED_FEEDS = 20_000
_REMOVALS = keys.revision("removed_feeds")


def urls(scope: Scope) -> list[str]:
    return sorted(scope.store.values(SUBSCRIPTIONS, "feed_url", scope.own))


def subscribe(scope: Scope, wanted: Sequence[Subscription], polled: bool) -> int:
    """Returns how many were new. Sync polls what a reader added, and leaves a provider's feeds alone."""
    store = scope.store
    for item in wanted:
        if polled and (not is_web_url(item.url) or len(item.url) > MAX_URL_LENGTH):
            raise R4Error(
                f"{shortened(item.url, 200)!r} is not a feed's address. Give one that starts with http:// or https://."
            )
    by_url = {item.url: item for item in wanted}
    with store.transaction():
        readers.register(scope)
        new = by_url.keys() - store.values(SUBSCRIPTIONS, "feed_url", scope.own | {"feed_url": one_of(by_url)})
        if polled and store.count(SUBSCRIPTIONS, scope.own | {"polled": True}) + len(new) > MAX_POLLED_FEEDS:
            raise R4Error(f"A reader can follow up to {MAX_POLLED_FEEDS:,} feeds. Remove some first.")
        if polled:
            store.put(FEEDS, ({"url": url, "retired": False, "next_poll_at": 0} for url in by_url))
        rows = (
            scope.own
            | {"feed_url": url}
            | {name: value for name in ("title", "folder", "site_url") if (value := getattr(item, name))}
            | ({"polled": True} if polled else {})
            | ({"added_at": clock.now()} if url in new else {})
            for url, item in by_url.items()
        )
        store.put(SUBSCRIPTIONS, rows)
        _renew(scope)
    return len(new)


def change(scope: Scope, feed_url: str, title: str | None, folder: str | None) -> None:
    """None keeps the value. An empty title brings back the feed's own, and an empty folder is none."""
    given = {"title": title, "folder": folder}
    if changes := {name: " ".join(value.split()) for name, value in given.items() if value is not None}:
        scope.store.update(SUBSCRIPTIONS, scope.own | {"feed_url": feed_url}, changes)


def unsubscribe(scope: Scope, feed_urls: Iterable[str]) -> None:
    """The feeds' unread articles leave the list at once."""
    where = scope.own | {"feed_url": one_of(feed_urls)}
    with scope.store.transaction():
        candidates.remove(scope, scope.store.values(CANDIDATES, "entry", where))
        if scope.store.delete(SUBSCRIPTIONS, where):
            config.renew(scope, _REMOVALS)
        _renew(scope)


def resolve(scope: Scope, typed: str) -> str:
    """The subscribed address that a user means by a feed's address, present location, title or site."""
    subscribed = scope.store.by(SUBSCRIPTIONS, "feed_url", scope.own, ["title", "site_url"])
    if typed in subscribed:
        return typed
    feeds = scope.store.by(FEEDS, "url", {"url": one_of(subscribed)}, ["location", "title", "site_url"])
    wanted = {url_key(typed), url_key(f"https://{typed}"), typed.strip().casefold()} - {""}
    matches, on_that_site = [], []
    for url, row in subscribed.items():
        feed = feeds.get(url, FEEDS.columns)
        if wanted & {url_key(url), url_key(feed["location"]), (row["title"] or feed["title"]).casefold()}:
            matches.append(url)
        elif wanted & {url_key(row["site_url"]), url_key(feed["site_url"])}:
            on_that_site.append(url)
    matches = matches or on_that_site
    if len(matches) > 1:
        raise R4Error(f"{typed!r} fits {len(matches)} feeds. Give one of: {', '.join(sorted(matches))}")
    if not matches:
        raise NotFoundError(f"You follow no feed {typed!r}. `r4 feeds list` shows your feeds.")
    return str(matches[0])


def titles(scope: Scope, feed_urls: Iterable[str]) -> dict[str, str]:
    """The reader's own title for each feed, else the feed's, else its address."""
    names = {url: without_login(url) for url in feed_urls}
    titled = {"title": Is("!=", "")}
    for table, column, owner in ((FEEDS, "url", {}), (SUBSCRIPTIONS, "feed_url", scope.own)):
        rows = scope.store.find(table, owner | titled | {column: one_of(names)}, [column, "title"])
        names |= {row[column]: row["title"] for row in rows}
    return names


def with_health(scope: Scope) -> list[SubscribedFeed]:
    store = scope.store
    rows = store.by(SUBSCRIPTIONS, "feed_url", scope.own)
    feeds = store.by(FEEDS, "url", {"url": one_of(rows)})
    listed = store.count_by(LISTINGS, "feed_url", {"feed_url": one_of(rows)})
    read = store.count_by(IMPRESSIONS, "feed_url", scope.own | {"closed": True, "opened_at": Is(">", 0)})
    subscribed = []
    for url, row in rows.items():
        feed = Feed(**feeds.get(url, {"url": url}))
        feed.site_url = feed.site_url or row["site_url"]
        title = row["title"] or feed.title or without_login(url)
        subscribed.append(
            SubscribedFeed(feed, title, row["folder"], row["polled"], listed.get(url, 0), read.get(url, 0))
        )
    return sorted(subscribed, key=lambda item: (item.folder.casefold(), item.title.casefold(), item.feed.url))


def _renew(scope: Scope) -> None:
    # A digest, so that importing the same feeds again opens no gate. Removing one and adding it back does.
    removals = config.read(scope, scope.source, [_REMOVALS]).values()
    digest = hashlib.sha256("\n".join([*urls(scope), *removals]).encode()).hexdigest()
    config.write(scope, scope.source, {keys.SUBSCRIPTIONS: digest})
