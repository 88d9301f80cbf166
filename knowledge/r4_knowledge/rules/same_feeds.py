"""Tells when two addresses are one feed: by spelling, or by where they lead."""

from collections.abc import Iterator, Mapping

from r4_common.records import Feed
from r4_common.urls import clean_url, feed_spelling, has_login, login_of, with_login, without_login
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import FEEDS, SUBSCRIPTIONS


class FollowedFeeds:
    """One reader's polled feeds, by every address that means them. All addresses are masked."""

    def __init__(self, subscribed: Mapping[str, Row], feeds: Mapping[str, Row]) -> None:
        self._subscribed = subscribed
        self._url_of: dict[str, str] = {}
        self._locked_out: dict[str, str] = {}
        polled = {url: row for url, row in subscribed.items() if row["polled"]}
        for url, row in polled.items():
            feed = feeds.get(url, FEEDS.columns)
            # Another spelling may be the very thing that mends a failing feed.
            self._url_of.setdefault(_plain(url), url)
            if not feed["failures"]:
                self.note(url, row["location"], feed["location"])
            if not has_login(url) and not feed["succeeded_at"]:
                self._locked_out[feed_spelling(url)] = url
        for url in filter(has_login, polled):
            self._url_of.setdefault(feed_spelling(without_login(url)), url)

    def note(self, url: str, *locations: str) -> None:
        for spelling in _spellings(url, *locations):
            self._url_of.setdefault(spelling, url)

    def find(self, url: str, location: str) -> str:
        """The followed address of that feed, else `url`."""
        if url in self._subscribed:
            return url
        names = (_plain(url), *_spellings(url, location))
        return next((self._url_of[name] for name in names if name in self._url_of), url)

    def awaiting_login(self, url: str) -> str:
        """The same address without a login, if that is followed and has never answered. Each is given once."""
        return self._locked_out.pop(feed_spelling(without_login(url)), "") if has_login(url) else ""


def twins(scope: Scope, feed: Feed) -> Iterator[tuple[Row, Row]]:
    """Each subscription to a redirected feed whose reader also follows the place that it leads to, with that one."""
    store, target = scope.store, _plain(feed.location).partition("://")[2]
    path, mark, query = target.partition("?")
    bare = [f"{scheme}://{path.rstrip('/')}{end}{mark}{query}" for scheme in ("http", "https") for end in ("", "/")]
    login = login_of(feed.url)
    others = {with_login(url, login) for url in (feed.location, *bare)}
    others |= {url for url in store.values(FEEDS, "url", {"location": one_of(bare)}) if login_of(url) == login}
    working = one_of(store.values(FEEDS, "url", {"url": one_of(others - {feed.url}), "failures": 0}))
    for row in store.find(SUBSCRIPTIONS, {"feed_url": feed.url, "polled": True}) if working.value else ():
        if twin := store.get(SUBSCRIPTIONS, scope.of(row["reader"], row["source"]).own | {"feed_url": working}):
            yield row, twin


def _plain(url: str) -> str:
    """Without what no server heeds."""
    return clean_url(url.partition("#")[0])


def _spellings(url: str, *locations: str) -> list[str]:
    return [feed_spelling(url), *(feed_spelling(with_login(each, login_of(url))) for each in locations if each)]
