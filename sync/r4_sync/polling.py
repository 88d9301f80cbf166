"""Asks feeds what is new."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from r4_common import clock
from r4_common.console import log
from r4_common.fetch.client import Fetched
from r4_common.fetch.errors import FetchError
from r4_common.fetch.guard import Guard, origin_of
from r4_common.fetch.queue import by_host
from r4_common.records import Feed, Login
from r4_common.run_reports import feed_log
from r4_common.text import counted
from r4_common.urls import has_login, with_login, without_login
from r4_sync import health
from r4_sync.discovery import FeedSource
from r4_sync.languages import assign_languages
from r4_sync.naming import Answer, date_archive
from r4_sync.parser_pool import ParserPool
from r4_sync.parsing import ParsedFeed
from r4_sync.seen import SeenItems

FEEDS_AT_ONCE = 16
FEEDS_AT_ONCE_PER_HOST = 4
_MAX_VALIDATOR_LENGTH = 500
_REMOVED = Login(problem="the feed was removed during this run")
_OFFLINE = (
    "No site on %s answers, so this machine may be offline. The next run tries %s again;"
    " `r4 feeds list` gives the causes."
)


@dataclass(frozen=True)
class Poller:
    guard: Guard
    parsers: ParserPool
    seen: SeenItems
    logins: Mapping[str, Login] = field(default_factory=dict)
    """By masked address."""
    most_items: int | None = None
    """Of a feed with more, only the newest are taken, and its next poll counts as its first."""

    def poll_all(self, feeds: Sequence[Feed], seconds: float = math.inf) -> Iterator[Answer]:
        """A feed that has not answered in time is left as it was."""
        silent = []
        for feed, outcome in by_host(feeds, _origin, self._try, FEEDS_AT_ONCE, FEEDS_AT_ONCE_PER_HOST, seconds=seconds):
            if isinstance(outcome, Answer):
                yield outcome
            elif outcome.silent_on:
                silent.append((feed, outcome))
            else:
                yield _failed(feed, outcome)
        # Only now is it known whether any other site answers.
        offline = Counter(error.silent_on for _, error in silent if self.guard.reach.is_offline(error.silent_on))
        if offline:
            log.warning(_OFFLINE, " or ".join(sorted(offline)), counted(offline.total(), "feed"))
        for feed, error in silent:
            yield _offline(feed, error) if error.silent_on in offline else _failed(feed, error)

    def _try(self, feed: Feed) -> tuple[Feed, Answer | FetchError]:
        try:
            return feed, self._poll(feed)
        except FetchError as error:
            return feed, error

    def _poll(self, feed: Feed) -> Answer:
        login = self.logins.get(feed.url, _REMOVED) if has_login(feed.url) else Login()
        if login.problem:
            # It is not held against the feed, so the first run with the key polls it.
            error = f"login unreadable: {login.problem}"
            feed_log.warning("%s: %s", without_login(feed.url), error)
            return Answer(replace(feed, checked_at=clock.now(), error=error), dropped={"failed (login unreadable)": 1})
        fetched, parsed = self._read(feed, FeedSource(with_login(feed.url, login.text), self.guard, self.parsers))
        if parsed and not self.seen.of(feed):
            date_archive(parsed.items)
        feed = health.succeeded(_with_validators(feed, fetched), clock.now())
        if parsed is None:
            return Answer(feed)
        if is_cut := self.most_items is not None and len(parsed.items) > self.most_items:
            parsed = _newest(parsed, self.most_items)
        language = assign_languages(parsed.items, parsed.language, feed.language)
        feed = replace(
            feed, title=parsed.title, site_url=parsed.site_url, description=parsed.description, language=language
        )
        if is_cut:
            feed = replace(feed, etag="", last_modified="", body_hash="", language="")
        return Answer(feed, parsed, parsed.dropped)

    def _read(self, feed: Feed, source: FeedSource) -> tuple[Fetched, ParsedFeed | None]:
        validators = {"If-None-Match": feed.etag, "If-Modified-Since": feed.last_modified}
        given = {name: value for name, value in validators.items() if value}
        fetched = source.fetch(feed.location or source.url, given)
        if not feed.body_hash:
            return source.find_feed(fetched)
        if fetched.not_modified or _digest(fetched.body) == feed.body_hash:
            return fetched, None
        # No discovery here: a page in place of a feed that has worked is an outage, and links to some other feed.
        return source.parse_or_follow(fetched, self.seen.of(feed))


def _newest(parsed: ParsedFeed, count: int | None) -> ParsedFeed:
    kept = sorted(sorted(range(len(parsed.items)), key=lambda place: -parsed.items[place].published_at)[:count])
    items, fingerprints = [parsed.items[place] for place in kept], [parsed.fingerprints[place] for place in kept]
    return replace(parsed, items=items, fingerprints=fingerprints, url_by_fingerprint={})


def _origin(feed: Feed) -> str:
    return origin_of(feed.location or feed.url)


def _failed(feed: Feed, error: FetchError) -> Answer:
    feed_log.warning("%s: %s", without_login(feed.url), error)
    return Answer(health.failed(feed, error, clock.now()), dropped={f"failed ({error.cause})": 1})


def _offline(feed: Feed, error: FetchError) -> Answer:
    return Answer(health.offline(feed, error, clock.now()), dropped={f"failed ({error.cause})": 1})


def _with_validators(feed: Feed, fetched: Fetched) -> Feed:
    location = without_login(fetched.permanent_url)
    feed = replace(feed, location="" if location == without_login(feed.url) else location)
    if fetched.not_modified:
        return feed
    etag, last_modified = (
        value if len(value := fetched.headers.get(name, "")) <= _MAX_VALIDATOR_LENGTH else ""
        for name in ("ETag", "Last-Modified")
    )
    return replace(feed, etag=etag, last_modified=last_modified, body_hash=_digest(fetched.body))


def _digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]
