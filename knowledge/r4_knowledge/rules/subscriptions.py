"""Which feeds a reader follows."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from r4_common import clock, keys
from r4_common.console import log
from r4_common.errors import NotFoundError, R4Error
from r4_common.preferences import FEED_KINDS
from r4_common.records import Feed, Followed, SubscribedFeed, Subscription
from r4_common.text import shortened
from r4_common.urls import (
    HIDDEN_LOGIN,
    feed_spelling,
    hide_logins,
    is_web_url,
    login_of,
    masked,
    shown_url,
    without_login,
)
from r4_knowledge.rules import candidates, config, logins, quota, readers, same_feeds
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, one_of
from r4_knowledge.tables import CANDIDATES, FEEDS, IMPRESSIONS, LISTINGS, PREFERENCES, SUBSCRIPTIONS

MAX_URL_LENGTH = 2048
MAX_LENGTH_OF = {"title": 200, "folder": 500}
_REMOVALS = keys.revision("removed_feeds")


def urls(scope: Scope) -> list[str]:
    return sorted(scope.store.values(SUBSCRIPTIONS, "feed_url", scope.own))


def subscribe(scope: Scope, wanted: Sequence[Subscription], polled: bool) -> int:
    """Returns how many were new. Sync polls what a reader added, and leaves a provider's feeds alone."""
    if polled:
        return sum(followed.is_new for followed in follow(scope, wanted))
    rows = {item.url: _described(item) for item in wanted}
    with scope.store.transaction():
        readers.register(scope)
        new = rows.keys() - scope.store.values(SUBSCRIPTIONS, "feed_url", scope.own | {"feed_url": one_of(rows)})
        _save(scope, rows | {url: rows[url] | {"added_at": clock.now()} for url in new})
    return len(new)


def follow(scope: Scope, wanted: Sequence[Subscription]) -> list[Followed]:
    """Another address of a followed feed adds nothing. Adding a feed again revives it, and takes a new password."""
    store = scope.store
    for item in wanted:
        if not is_web_url(item.url) or len(item.url) > MAX_URL_LENGTH:
            typed = shortened(hide_logins(item.url[:MAX_URL_LENGTH]), 200)
            raise R4Error(f"{typed!r} is not a feed's address. Give one that starts with http:// or https://.")
    with store.transaction():
        typed_logins = logins.typed_in(scope, (item.url for item in wanted))
        before = store.by(SUBSCRIPTIONS, "feed_url", scope.own, ["title", "folder", "location", "polled"])
        own_urls = [masked(item.url, scope.reader) for item in wanted]
        feeds = store.by(FEEDS, "url", {"url": one_of([*before, *own_urls])}, ["location", "failures", "succeeded_at"])
        known = same_feeds.FollowedFeeds(before, feeds)
        rows: dict[str, Row] = {}
        stored_as, login_of_feed, replaced = [], {}, {}
        for item, own in zip(wanted, own_urls, strict=True):
            location = item.location or feeds.get(own, FEEDS.columns)["location"]
            stored_as.append(url := known.find(own, location))
            if item.url in typed_logins and feed_spelling(url) == feed_spelling(own):
                login_of_feed[url] = typed_logins[item.url]
            if url not in before and url not in rows:
                known.note(url, location)
                rows[url] = _first_row(item)
                if bare := known.awaiting_login(url):
                    replaced[url] = bare
                    rows[url] |= _names(before[bare])
            elif url in before and not before[url]["polled"]:
                # The inbox counted this feed's candidates, and now counts its listings.
                rows[url] = {"polled": True, "filed": 0}
            rows[url] = rows.get(url, {}) | (_described(item) if url == own else {})
        new = rows.keys() - before.keys() - replaced.keys()
        quota.check_feeds(scope, rows.keys() - replaced.keys())
        readers.register(scope)
        renewed = logins.save(scope, login_of_feed)
        store.put(FEEDS, ({"url": url, "retired": False, "next_poll_at": 0} for url in rows))
        # Earlier releases kept the mute of a removed feed.
        _drop_preferences(scope, new)
        _save(scope, rows)
        if replaced:
            unsubscribe(scope, replaced.values())
        title_of = titles(scope, rows)
    results = []
    for url in stored_as:
        results.append(Followed(url, title_of[url], url in new, url in renewed and url not in new))
        new.discard(url)
        renewed.discard(url)
    return results


def change(scope: Scope, feed_url: str, title: str | None, folder: str | None) -> None:
    """None keeps the value. An empty title brings back the feed's own, and an empty folder is none."""
    given = {"title": title, "folder": folder}
    changes = {name: _tidy(name, value) for name, value in given.items() if value is not None}
    for name, value in changes.items():
        if len(value) > MAX_LENGTH_OF[name]:
            raise R4Error(f"A feed's {name} can have up to {MAX_LENGTH_OF[name]} characters. Shorten it.")
    if changes and not scope.store.update(SUBSCRIPTIONS, scope.own | {"feed_url": feed_url}, changes):
        raise _not_followed(feed_url)


def unsubscribe(scope: Scope, feed_urls: Iterable[str], keep_mutes: bool = False) -> None:
    """The feeds' unread articles leave the list at once."""
    removed = list(feed_urls)
    where = scope.own | {"feed_url": one_of(removed)}
    with scope.store.transaction():
        candidates.remove(scope, scope.store.values(CANDIDATES, "entry", where))
        if scope.store.delete(SUBSCRIPTIONS, where):
            config.renew(scope, _REMOVALS)
        if not keep_mutes:
            _drop_preferences(scope, removed)
        logins.note_use(scope, removed)
        _renew(scope)


def drop_if_repeated(scope: Scope, feed: Feed) -> None:
    """An address that was added without a request shows only at its first poll that it leads to a followed feed."""
    for row, twin in same_feeds.twins(scope, feed):
        theirs = scope.of(row["reader"], row["source"])
        scope.store.put(SUBSCRIPTIONS, [twin | _names(row) | _names(twin)])
        unsubscribe(theirs, [feed.url])
        log.info(
            "%s leads to %s, which %s already follows.", *map(shown_url, (feed.url, twin["feed_url"])), row["reader"]
        )


def resolve(scope: Scope, typed: str) -> str:
    """The subscribed address that a user means by a feed's address, present location, title or site."""
    subscribed = scope.store.by(SUBSCRIPTIONS, "feed_url", scope.own, ["title", "site_url"])
    text = typed.strip()
    address = text if "://" in text else f"https://{text}"
    own = without_login(address) if login_of(address) == HIDDEN_LOGIN else masked(address, scope.reader)
    if exact := next((url for url in (typed, masked(text, scope.reader)) if url in subscribed), None):
        return exact
    feeds = scope.store.by(FEEDS, "url", {"url": one_of(subscribed)}, ["location", "title", "site_url"])
    wanted = {feed_spelling(own), " ".join(text.split()).casefold()} if text else set()
    matches, on_that_site = [], []
    for url, row in subscribed.items():
        feed = feeds.get(url, FEEDS.columns)
        addresses = filter(None, (url, without_login(url), feed["location"]))
        if wanted & {*map(feed_spelling, addresses), (row["title"] or feed["title"]).casefold()}:
            matches.append(url)
        elif wanted & set(map(feed_spelling, filter(None, (row["site_url"], feed["site_url"])))):
            on_that_site.append(url)
    matches = matches or on_that_site
    if len(matches) > 1:
        raise R4Error(f"{hide_logins(typed)!r} fits {len(matches)} feeds. Give one of: {', '.join(sorted(matches))}")
    if not matches:
        raise _not_followed(typed)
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


def _not_followed(typed: str) -> NotFoundError:
    return NotFoundError(f"You follow no feed {hide_logins(typed)!r}. `r4 feeds list` shows your feeds.")


def _tidy(name: str, text: str) -> str:
    """On one line. In a folder's name, slashes part the levels."""
    line = " ".join(text.split())
    return "/".join(filter(None, map(str.strip, line.split("/")))) if name == "folder" else line


def _names(row: Row) -> Row:
    return {name: row[name] for name in MAX_LENGTH_OF if row[name]}


def _described(item: Subscription) -> Row:
    """What is too long is cut, since one feed of a list must not cost the others."""
    row = {name: _tidy(name, getattr(item, name)[:limit]) for name, limit in MAX_LENGTH_OF.items()}
    if without_login(item.title) == without_login(item.url):
        row["title"] = ""
    row["site_url"] = without_login(item.site_url)[:MAX_URL_LENGTH]
    return {name: value for name, value in row.items() if value}


def _first_row(item: Subscription) -> Row:
    found = _described(Subscription(item.url, item.feed_title))
    return found | {"polled": True, "added_at": clock.now(), "location": without_login(item.location)[:MAX_URL_LENGTH]}


def _save(scope: Scope, rows: Mapping[str, Row]) -> None:
    scope.store.put(SUBSCRIPTIONS, (scope.own | {"feed_url": url} | row for url, row in rows.items()))
    logins.note_use(scope, rows)
    _renew(scope)


def _drop_preferences(scope: Scope, feed_urls: Iterable[str]) -> None:
    if scope.store.delete(PREFERENCES, scope.own | {"kind": one_of(FEED_KINDS), "value": one_of(feed_urls)}):
        config.renew(scope, keys.PREFERENCES)


def _renew(scope: Scope) -> None:
    # A digest, so that importing the same feeds again opens no gate. Removing one and adding it back does.
    removals = config.read(scope, scope.source, [_REMOVALS]).values()
    digest = hashlib.sha256("\n".join([*urls(scope), *removals]).encode()).hexdigest()
    config.write(scope, scope.source, {keys.SUBSCRIPTIONS: digest})
